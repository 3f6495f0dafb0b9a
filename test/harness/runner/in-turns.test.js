import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inTurns } from '../../../dist/harness/runner/in-turns.js';

test("a target's events wait for all targets before it, and then pass at once", () => {
  const seen = [];
  const [first, second, third] = inTurns(3, (event) => seen.push(event));
  third.report('3a');
  third.end();
  second.report('2a');
  first.report('1a');
  assert.deepEqual(seen, ['1a']);
  first.end();
  second.report('2b');
  assert.deepEqual(seen, ['1a', '2a', '2b']);
  second.end();
  assert.deepEqual(seen, ['1a', '2a', '2b', '3a']);
});
