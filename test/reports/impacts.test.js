import assert from 'node:assert/strict';
import { test } from 'node:test';
import { formatReport } from '../../dist/library/report.js';
import { entriesOf } from '../../dist/reports/failures.js';
import { headline } from '../../dist/reports/headline.js';
import { everyImpact, rated, render, reportWith, result } from './support.js';

const report = reportWith(everyImpact());
const passing = [rated('data', 'pass', 'data-loss'), rated('pod', 'pass', 'outage')];
const skipped = (impact, skipReason) => rated('other', 'skip', impact, { skipReason });

void test('entries come worst first, and a group has its worst impact and all that it blocks', () => {
  const entries = entriesOf(report);
  assert.deepEqual(
    entries.map(({ results }) => results.map(({ id }) => id.slice(6)).join('+')),
    ['errs', 'loses', 'warns', 'leaks+misreports', 'unrated', 'pedantic', 'crashes', 'is-known'],
  );
  const { title, worst, blocked } = entries[3];
  assert.deepEqual([title, worst.impact, blocked.length], ['Takes any size, in 2 calls', 'leak', 1]);
});

void test('a group joins neither two targets, nor a known failure and a new one', () => {
  const member = (id, status, target) => rated(id, status, 'leak', { group: 'leaks', target });
  const results = [member('a', 'fail', 'one'), member('b', 'known', 'one'), member('a', 'fail', 'two')];
  const targets = ['one', 'two'].map((label) => ({ label, suite: 'csi' }));
  assert.equal(entriesOf(reportWith(results, { targets })).length, 3);
});

void test('every format has the counts, and then the failures in that order', () => {
  const counts = {
    text: /data-loss +2 [^]*leak +1 [^]*misreport +1 [^]*not rated +1 [^]*spec-only +2\n/,
    junit: /"impact.data-loss" value="2"[^]*"impact.unrated" value="1"\/>\n.*"impact.spec-only" value="2"/,
    html: />2 data-loss<.*>1 leak<.*>1 misreport<.*>1 not rated<.*>2 spec-only</,
  };
  for (const format of ['text', 'markdown', 'html', 'tap', 'junit']) {
    const text = formatReport(report, format);
    const found = (counts[format] ?? /2 data-loss, 1 leak, 1 misreport, 1 not rated, 2 spec-only/).exec(text);
    assert.ok(found, format);
    const rest = text.slice(found.index + found[0].length).replace(/^ +error .*/, '');
    const places = [
      'message of csi/d/errs',
      'cost of csi/c/loses',
      'advice for csi/c/loses',
      'advice for csi/c/warns',
      'advice for csi/b/leaks',
      'message of csi/a/unrated',
      'csi/a/crashes',
      'csi/a/is-known',
    ].map((words) => rest.indexOf(words));
    assert.ok(
      places.every((place, index) => place > (places[index - 1] ?? -1)),
      `${format}: ${places.join()}`,
    );
    assert.doesNotMatch(text, /cost of csi\/d\/errs/);
  }
});

void test('JSON counts new failures before the results, which keep their order', () => {
  const saved = JSON.parse(render('json', report));
  assert.deepEqual(saved.impacts, {
    'data-loss': 2,
    exposure: 0,
    outage: 0,
    leak: 1,
    misreport: 1,
    unrated: 1,
    'spec-only': 2,
  });
  assert.ok(Object.keys(saved).indexOf('impacts') < Object.keys(saved).indexOf('results'));
  assert.deepEqual(saved.results, everyImpact());
});

void test('the first sentence claims only what was checked', () => {
  const partly = 'no pod was stranded, and the checks for data loss ran only in part';
  const cases = [
    [[], 'no data was lost, and no pod was stranded'],
    [
      [skipped('data-loss', 'not-advertised'), skipped('spec-only', 'deselected')],
      'no data was lost, and no pod was stranded',
    ],
    [[rated('odd', 'fail', 'spec-only', { fatal: true })], 'no data was lost, and no pod was stranded'],
    [[rated('size', 'fail', 'misreport', { fatal: true })], 'a pod can be stranded, and no data was lost'],
    [[rated('old', 'known', 'data-loss')], 'data can be lost, and no pod was stranded'],
    [
      [rated('key', 'warn', 'exposure')],
      'data or secrets can be exposed, no data was lost, and no pod was stranded',
    ],
    [[rated('ours', 'error', 'data-loss')], partly],
    ...['machine', 'blocked', 'deselected', 'needs-option', 'interrupted'].map((why) => [
      [skipped('data-loss', why)],
      partly,
    ]),
    [[result('own', 'fail')], 'failures that are not rated may mean data loss or stranded pods'],
  ];
  for (const [more, answer] of cases)
    assert.equal(/^With this target, (.*)\.$/.exec(headline(reportWith(passing.concat(more))))[1], answer);
  assert.match(
    headline(reportWith([passing[1], skipped('data-loss', 'machine')])),
    /nothing was checked for data loss\.$/,
  );
  assert.match(headline(reportWith([])), /nothing was checked for data loss or stranded pods/);
  assert.match(headline(reportWith([result('old', 'pass')])), /not rated/);
  assert.equal(
    headline(reportWith([passing[1]], { target: { profile: 'kubernetes' } })),
    'With this target under the profile kubernetes, no pod was stranded.',
  );
});

void test('the headline does not count a target whose scenarios were all left out', () => {
  const targets = ['ran', 'left out', 'never started'].map((label) => ({ label, suite: 'csi' }));
  const results = [
    { ...passing[0], target: 'ran' },
    { ...skipped('outage', 'deselected'), target: 'left out' },
  ];
  assert.match(headline(reportWith(results, { targets })), /^With these 2 targets/);
});

void test('a problem of the run takes the all-clear away', () => {
  const saying = (exitCode) =>
    headline(reportWith(passing, { problems: [{ message: 'it died', exitCode, target: 'csi' }] }));
  assert.match(saying(1), /a pod can be stranded/);
  assert.match(saying(2), /^With this target, the checks for data loss or stranded pods ran only in part/);
});

void test('only --verbose lists passes, and unfolds spec-only and known failures', () => {
  for (const format of ['text', 'markdown']) {
    const [plain, verbose] = [false, true].map((wanted) => formatReport(report, format, { verbose: wanted }));
    assert.match(plain, /crashed or hung in:? `?csi\/a\/crashes/);
    for (const words of [
      'csi/a/passes',
      'csi/b/is-blocked',
      'again csi/a/pedantic',
      'again csi/a/is-known',
      'again csi/b/misreports',
    ])
      assert.deepEqual(
        [plain.includes(words), verbose.includes(words)],
        [false, true],
        `${format}: ${words}`,
      );
  }
});
