import assert from 'node:assert/strict';
import { test } from 'node:test';
import { replay } from '../../dist/reports/formats.js';
import { terminalReporter } from '../../dist/reports/terminal.js';
import { everyStatus, forAnyText, render, reportSaying, reportWith } from './support.js';

function shown(report, { isTTY = false, live = false, env = {} } = {}) {
  let text = '';
  replay(report, terminalReporter({ isTTY, columns: 40, write: (part) => (text += part) }, { live, env }));
  return text;
}

const report = reportWith(everyStatus());
const ACTIVE = /[^\P{Cc}\n]|\p{Bidi_Control}|\p{Cs}/u;

void test('colour is for terminals, and the environment has the last word', () => {
  const coloured = (options) => shown(report, options).includes('\x1b[31mfail');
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

void test('failures come last, each with its rerun, before the verdict', () => {
  const paragraphs = shown(report).trimEnd().split('\n\n');
  assert.match(paragraphs.at(-3), /^WARN csi\/a\/warns/);
  assert.match(paragraphs.at(-2), /^FAIL csi\/a\/fails[^]*rerun: kubeproof csi --only csi\/a\/fails$/);
  assert.equal(paragraphs.at(-1), 'nonconformant: 1 passed, 1 failed, 1 warned, 1 known, 2 skipped in 1.2 s');
});

void test('many failures are cut short, keep their reruns, and end in an index', () => {
  const [failure] = everyStatus().filter(({ status }) => status === 'fail');
  const steps = Array.from({ length: 9 }, (_, atMs) => ({ atMs, action: 'Call', input: 'x'.repeat(500) }));
  const failing = (count) =>
    shown(
      reportWith(
        Array.from({ length: count }, (_, n) => ({
          ...failure,
          id: `csi/a/${n}`,
          steps,
          rerun: `again ${n}`,
        })),
      ),
    );
  assert.match(failing(5), /panic: no disk/);
  assert.doesNotMatch(failing(5), /at a glance/);
  const many = failing(50);
  assert.equal(new Set(many.match(/rerun: again \d+/g)).size, 50);
  assert.ok(many.length < failing(5).length + 10_000);
  const index = many.trimEnd().split('\n\n').at(-3).split('\n');
  assert.deepEqual([index.length, index[50]], [51, '  fail  csi/a/49  The rule of csi/a/fails']);
});

void test('no text can act on a terminal, in any format', () => {
  forAnyText((text) => {
    const saying = reportSaying(text);
    assert.doesNotMatch(shown(saying), ACTIVE);
    for (const format of ['tap', 'junit', 'json', 'html', 'markdown'])
      assert.doesNotMatch(render(format, saying), ACTIVE);
    assert.equal(JSON.parse(render('json', saying)).results[0].message, text);
  });
});
