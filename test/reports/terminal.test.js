import assert from 'node:assert/strict';
import { test } from 'node:test';
import { replay } from '../../dist/reports/formats.js';
import { terminalReporter } from '../../dist/reports/terminal.js';
import { everyStatus, forAnyText, rated, render, reportSaying, reportWith } from './support.js';

function shown(report, { isTTY = false, live = false, env = {}, verbose, columns = 40 } = {}) {
  let text = '';
  replay(
    report,
    terminalReporter({ isTTY, columns, write: (part) => (text += part) }, { live, env, verbose }),
  );
  return text;
}

const report = reportWith(everyStatus());
const ACTIVE = /[^\P{Cc}\n]|\p{Bidi_Control}|\p{Cs}/u;

void test('colour is for terminals, and the environment has the last word', () => {
  const coloured = (options) => shown(report, options).includes('\x1b[31mFAIL');
  assert.equal(coloured({ isTTY: true }), true);
  assert.equal(coloured({ env: { FORCE_COLOR: '1' } }), true);
  assert.equal(coloured({}), false);
  for (const env of [{ NO_COLOR: '1' }, { TERM: 'dumb' }, { FORCE_COLOR: '0' }])
    assert.equal(coloured({ isTTY: true, env }), false);
});

void test('only a live terminal gets a progress line', () => {
  assert.ok(shown(report, { isTTY: true, live: true }).includes('[3/6]'));
  assert.doesNotMatch(shown(report, { isTTY: true, live: true, env: { TERM: 'dumb' } }), ACTIVE);
  assert.doesNotMatch(shown(report), /\[3\/6]/);
});

void test('the failures come worst first, then what was not checked, and the verdict last', () => {
  const paragraphs = shown(report).trimEnd().split('\n\n');
  assert.match(
    paragraphs[2],
    /^FAIL \[not rated] csi\/a\/fails[^]*panic[^]*rerun: kubeproof csi --only csi\/a\/fails$/,
  );
  assert.match(paragraphs[3], /^WARN \[not rated] csi\/a\/warns/);
  assert.equal(paragraphs[5], 'Not checked:\n    1  this machine lacks loop devices');
  assert.match(
    paragraphs.at(-1),
    /\nnonconformant: 1 passed, 1 failed, 1 warned, 1 known, 2 skipped in 1\.2 s$/,
  );
});

void test('a run with many failures fits 120 lines, and names the data faults on its first screen', () => {
  const evidence = {
    message: 'a long answer '.repeat(100),
    steps: Array.from({ length: 30 }, (_, atMs) => ({ atMs, action: 'Call', input: 'x'.repeat(500) })),
    log: Array.from({ length: 40 }, (_, n) => `line ${n}`),
  };
  const counts = { 'spec-only': 200, misreport: 4, leak: 2, outage: 12, 'data-loss': 5 };
  const many = reportWith(
    Object.entries(counts).flatMap(([impact, length]) =>
      Array.from({ length }, (_, n) => rated(`csi/${impact}/${n}`, 'fail', impact, evidence)),
    ),
  );
  const text = shown(many, { columns: 120 });
  const lines = text.trimEnd().split('\n');
  assert.ok(lines.length <= 120, `${lines.length} lines`);
  assert.deepEqual(
    lines.filter((line) => line.length > 120),
    [],
  );
  assert.equal(
    new Set(
      lines
        .slice(0, 24)
        .join()
        .match(/csi\/data-loss\/\d/g),
    ).size,
    5,
  );
  assert.deepEqual([text.match(/change: /g).length, text.match(/again csi\/data-loss/g).length], [23, 5]);
  const all = shown(many, { verbose: true });
  assert.deepEqual(
    [/\+0ms Call/g, /line 0\n/g, /rerun: /g].map((part) => all.match(part).length),
    [223, 223, 223],
  );
});

void test('a spec-only failure that is alone, as in its rerun, is not folded', () => {
  assert.match(
    shown(reportWith([rated('csi/a/odd', 'fail', 'spec-only')])),
    /seen: the message of csi\/a\/odd/,
  );
});

void test('no text can act on a terminal, in any format', () => {
  forAnyText((text) => {
    const saying = reportSaying(text);
    for (const verbose of [false, true]) assert.doesNotMatch(shown(saying, { verbose }), ACTIVE);
    for (const format of ['tap', 'junit', 'json', 'html', 'markdown'])
      assert.doesNotMatch(render(format, saying), ACTIVE);
    assert.equal(JSON.parse(render('json', saying)).results[0].message, text);
  });
});
