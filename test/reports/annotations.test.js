import assert from 'node:assert/strict';
import { test } from 'node:test';
import { renderAnnotations } from '../../dist/reports/annotations.js';
import { printable } from '../../dist/reports/text.js';
import { everyImpact, forAnyText, rated, reportSaying, reportWith } from './support.js';

/** Reads the commands as GitHub's runner does. */
function annotationsOf(report, locate = (file) => file) {
  const decoded = (text) => text.replace(/%(25|0A|0D|3A|2C)/g, decodeURIComponent);
  return renderAnnotations(report, locate)
    .split(/[\r\n]/)
    .slice(0, -1)
    .map((line) => {
      const [, level, pairs, message] = /^::(error|warning) (.*?)::(.*)$/s.exec(line);
      const properties = pairs.split(',').map((pair) => /^(\w+)=(.*)$/s.exec(pair).slice(1).map(decoded));
      return { level, ...Object.fromEntries(properties), message: decoded(message) };
    });
}

test('the worst come first, and a known failure gets none', () => {
  const all = annotationsOf(reportWith(everyImpact()));
  assert.deepEqual(
    all.map(({ level, title }) => `${level} | ${title}`),
    [
      'error | error: csi/d/errs',
      'error | fail, data-loss: csi/c/loses',
      'error | fail, leak: csi/b/leaks',
      'error | fail, not rated: csi/a/unrated',
      'error | fail, spec-only: csi/a/pedantic',
      'error | fail, spec-only: csi/a/crashes',
      'warning | warn, data-loss: csi/c/warns',
    ],
  );
  assert.match(
    all[1].message,
    /^The rule of .*\nthe message of [^]*The advice for [^]*\nrerun: again csi\/c\/loses$/,
  );
});

test('the tenth names those that GitHub would not show', () => {
  const results = Array.from({ length: 12 }, (_, n) =>
    rated(`csi/a/${n}`, 'fail', n < 3 ? 'leak' : 'outage'),
  );
  const all = annotationsOf(reportWith(results));
  assert.equal(all.length, 10);
  assert.equal(all[9].title, "3 more errors: see the job's summary");
  assert.deepEqual(all[9].message.match(/csi\S+/g), ['csi/a/0', 'csi/a/1', 'csi/a/2']);
});

test('a file outside the repository gives no place', () => {
  const [, failure] = annotationsOf(reportSaying('a'), () => undefined);
  assert.deepEqual(Object.keys(failure), ['level', 'title', 'message']);
});

test("a target's text adds no command and no property", () => {
  const holds = (text) => {
    const all = annotationsOf(reportSaying(`x${text}`));
    assert.deepEqual(all.map(Object.keys), [
      ['level', 'title', 'message'],
      ['level', 'title', 'file', 'line', 'message'],
    ]);
    assert.equal(all[0].message, printable(`x${text}`).replaceAll('\n', '\\n').replaceAll('\t', ' '));
    assert.equal(all[1].file, all[0].message);
  };
  for (const text of ['\n::stop-commands::a', ',endLine=3::1', '%0A%25', '##[error]a']) holds(text);
  forAnyText(holds);
});
