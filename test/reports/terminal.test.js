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

void test('no text can act on a terminal, in any format', () => {
  forAnyText((text) => {
    const saying = reportSaying(text);
    assert.doesNotMatch(shown(saying), ACTIVE);
    for (const format of ['tap', 'junit', 'json', 'html', 'markdown'])
      assert.doesNotMatch(render(format, saying), ACTIVE);
    assert.equal(JSON.parse(render('json', saying)).results[0].message, text);
  });
});
