// When a wait gives up, and what it then says.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CannotRun, Violation } from '../../../dist/harness/model/outcomes.js';
import { Fixture } from '../../../dist/suites/cluster/fixture.js';
import { Timeline } from '../../../dist/testbed/cluster/timeline.js';

/** Waits for a pod that never starts, while the driver gives these answers, one for each second. */
function waitAfter(outcomes, settings) {
  const timeline = new Timeline();
  const deployment = { observer: { timeline }, controlPlane: { expectRunning() {} }, nodes: [] };
  const context = { id: 'cluster/a/b', deployment, ledger: { volumes: new Map() }, timeoutMs: 20 };
  const fixture = new Fixture({ ...context, ...settings }, {});
  fixture.names.add('pod');
  const waiting = fixture.until('a pod', () => false, { seen: () => 'none', calls: /^NodePublish/ });
  // A whole number, or the difference of two times may round to just below the patience.
  const start = Math.ceil(performance.now());
  for (const [index, outcome] of outcomes.entries()) {
    const isTrouble = outcome !== 'OK';
    const at = start + (isTrouble ? index * 1000 : 0);
    timeline.add({ kind: 'call', action: 'NodePublishVolume', about: 'pod', at, outcome, isTrouble });
  }
  return waiting.catch((error) => error);
}

const thrice = (outcome) => [outcome, outcome, outcome];

test('a refusal that outlasts the patience ends a wait before its deadline', async () => {
  const error = await waitAfter(thrice('INTERNAL: no'), { patienceMs: 2000, timeoutMs: 60_000 });
  assert.ok(error instanceof Violation);
  assert.equal(error.seen, 'none, since the driver keeps refusing NodePublishVolume: INTERNAL: no');
});

for (const [what, [outcomes, patienceMs = 1000]] of Object.entries({
  'is within the patience': [thrice('INTERNAL: no'), 3000],
  'came only twice': [['INTERNAL: no', 'INTERNAL: no']],
  'tells of progress': [['INTERNAL: 10%', 'INTERNAL: 20%', 'INTERNAL: 30%']],
  'means that the call is under way': [thrice('ABORTED: pending')],
  'was followed by a success': [[...thrice('INTERNAL: no'), 'OK', 'INTERNAL: no']],
}))
  test(`a refusal that ${what} is waited out`, async () => {
    const error = await waitAfter(outcomes, { patienceMs });
    assert.ok(error instanceof Violation);
    assert.match(error.expected, /^a pod within 20 ?ms$/);
  });

test('a deadline is never taken for a defect of the mock', async () => {
  assert.ok((await waitAfter([], { isMock: true })) instanceof CannotRun);
});

test('a timeline that is followed gives what is new, and what a new name reveals', () => {
  const [timeline, names] = [new Timeline(), new Set(['claim'])];
  const follow = timeline.follow(names, 0);
  const actions = () => follow().map(({ action }) => action);
  timeline.add({ action: 'a', about: 'volume' });
  timeline.add({ action: 'b', about: 'claim' });
  assert.deepEqual(actions(), ['b']);
  timeline.add({ action: 'c' });
  assert.deepEqual(actions(), ['b', 'c']);
  names.add('volume');
  assert.deepEqual(actions(), ['a', 'b', 'c']);
});
