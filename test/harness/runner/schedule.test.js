import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { inRunOrder } from '../../../dist/harness/model/order.js';
import { blockedBy, Skip, Violation } from '../../../dist/harness/model/outcomes.js';
import { scenario } from '../../../dist/harness/model/scenario.js';
import { runScenario } from '../../../dist/harness/runner/run-scenario.js';
import { runSchedule } from '../../../dist/harness/runner/schedule.js';
import { blockedFromElsewhere } from '../../../dist/harness/runner/shards.js';

const fail = (details) => {
  throw new Violation('one thing', 'another', details);
};
const failing = () => fail();

const catalogue = (table) =>
  inRunOrder(
    Object.entries(table).map(([id, fields]) =>
      scenario({ id, title: id, catches: [], run() {}, ...fields }),
    ),
  );

/** Each scenario's status, or the scenario that blocks it, in the order of the report. */
async function outcomes(table, { jobs = 4, leftOut = [] } = {}) {
  const results = [];
  await runSchedule({
    scenarios: catalogue(table),
    session: { context: (tools) => tools },
    jobs,
    seed: 1,
    signal: new AbortController().signal,
    excluded: ({ id }) => (leftOut.includes(id) ? new Skip('deselected', 'deselected') : undefined),
    onStart() {},
    onEnd() {},
    onResult: (result) => results.push(result),
  });
  return results.map(({ id, status, blockedBy: by }) => `${id} ${by ? `blocked by ${by}` : status}`);
}

test('the order comes from phase and after, whatever the list says', () => {
  const table = {
    review: { phase: 'review' },
    destructive: { phase: 'destructive' },
    last: { phase: 'last' },
    lateAlone: { phase: 'alone', after: ['second'] },
    second: { after: ['normal'] },
    normal: {},
    alone: { phase: 'alone' },
    first: { phase: 'first' },
  };
  assert.equal(
    catalogue(table)
      .map(({ id }) => id)
      .join(' '),
    'first alone normal second lateAlone last destructive review',
  );
});

test('a misspelt dependency, a circle and a wait for a later phase are errors at load', () => {
  assert.throws(() => catalogue({ mounts: {}, b: { after: ['monuts'] } }), /'monuts'.*Did you mean 'mounts'/);
  assert.throws(() => catalogue({ a: { after: ['b'] }, b: { after: ['a'] } }), /wait for each other.*a, b/);
  assert.throws(() => catalogue({ a: { phase: 'first', after: ['b'] }, b: {} }), /later phase: a$/);
});

test('no more than the jobs run at once, and nothing beside a scenario of another phase or one that is alone', async () => {
  const running = new Set();
  const seen = [];
  const run = async ({ id }) => {
    seen.push([...running.add(id)].join('+'));
    await nextTurn();
    running.delete(id);
  };
  const phases = {
    a: 'alone',
    b: 'alone',
    c: 'normal',
    d: 'normal',
    e: 'normal',
    f: 'destructive',
    g: 'destructive',
    h: 'review',
  };
  await outcomes(Object.fromEntries(Object.entries(phases).map(([id, phase]) => [id, { phase, run }])), {
    jobs: 2,
  });
  assert.deepEqual(seen, ['a', 'b', 'c', 'c+d', 'd+e', 'f', 'f+g', 'h']);
});

test('after skips nothing, and counts two failures once', async () => {
  const table = {
    a: { run: failing },
    passes: { after: ['a'] },
    fails: { after: ['a'], run: failing },
    own: { run: failing },
  };
  assert.deepEqual(await outcomes(table), ['a fail', 'passes pass', 'fails blocked by a', 'own fail']);
  assert.equal((await outcomes(table, { leftOut: ['a'] }))[2], 'fails fail');
});

test('given excuses only its own step, also when the owner ends later', async () => {
  const table = {
    inStep: { run: ({ given }) => given('owner', failing) },
    elsewhere: { run: ({ given }) => given('owner', () => {}).then(failing) },
    owner: { run: () => nextTurn().then(failing) },
  };
  for (const jobs of [1, 4])
    assert.deepEqual(await outcomes(table, { jobs }), [
      'inStep blocked by owner',
      'elsewhere fail',
      'owner fail',
    ]);
});

test('a plain step that has failed is not tried again, and counts once where its scenario is left out', async () => {
  let tries = 0;
  const user = { level: 'should', run: ({ given }) => given('step', () => fail({ tries: tries++ })) };
  const table = { a: user, b: user, step: { phase: 'first', run: failing } };
  assert.deepEqual(
    [await outcomes(table), tries],
    [['step fail', 'a blocked by step', 'b blocked by step'], 0],
  );
  assert.deepEqual(await outcomes(table, { leftOut: ['step'] }), ['step skip', 'a fail', 'b blocked by a']);
});

test('of two failures with one cause the earlier stays, whichever ends first', async () => {
  const run = () => fail({ cause: 'one' });
  assert.deepEqual(await outcomes({ slow: { run: () => nextTurn().then(run) }, quick: { run } }), [
    'slow fail',
    'quick blocked by slow',
  ]);
});

test('a wrong answer does not explain a crash, and a crash in clean-up counts', async () => {
  const crash = () => fail({ fatal: true });
  const table = {
    a: { run: failing },
    b: { after: ['a'], level: 'should', run: crash },
    c: { run: ({ defer }) => defer(crash) },
  };
  assert.deepEqual(await outcomes(table), ['a fail', 'b fail', 'c fail']);
});

test('a warning hides no failure', async () => {
  const table = {
    a: { level: 'should', run: failing },
    b: { level: 'should', after: ['a'], run: failing },
    c: { after: ['a'], run: failing },
  };
  assert.deepEqual(await outcomes(table), ['a warn', 'b blocked by a', 'c fail']);
});

test('a known failure in another shard hides only what it would hide in one run', () => {
  const statusBeside = (other, own) =>
    blockedFromElsewhere(
      { status: 'fail', impact: 'outage', excusedBy: ['a'], ...own },
      [{ id: 'a', skipReason: 'deselected', level: 'must', impact: 'outage', ...other }],
      () => true,
    ).status;
  assert.deepEqual(
    [
      statusBeside(),
      statusBeside({ level: 'should' }),
      statusBeside({ impact: 'spec-only' }),
      statusBeside({}, { fatal: true }),
    ],
    ['skip', 'fail', 'fail', 'fail'],
  );
});

test('a crash in clean-up leaves a loss of data standing, and our own fault there shows after a skip', async () => {
  const endsWith = async (body, cleanUp) => {
    const run = ({ defer }) => (defer(cleanUp), body());
    const [only] = catalogue({ a: { impact: 'outage', run } });
    const { signal } = new AbortController();
    return (await runScenario(only, { session: { context: (tools) => tools }, seed: 1, signal })).result;
  };
  const lost = await endsWith(
    () => fail({ cost: { impact: 'data-loss' } }),
    () => fail({ fatal: true }),
  );
  assert.deepEqual([lost.impact, lost.fatal], ['data-loss', true]);
  const skipped = await endsWith(
    () => Promise.reject(new Skip('not-applicable', 'no')),
    () => Promise.reject(new Error('ours')),
  );
  assert.equal(skipped.status, 'error');
});

test('only a scenario that failed blocks another', async () => {
  const run = () => Promise.reject(blockedBy('a'));
  assert.deepEqual(await outcomes({ a: {}, b: { run } }), ['a pass', 'b error']);
  assert.deepEqual(await outcomes({ b: { run }, a: { run: failing } }), ['b blocked by a', 'a fail']);
});

test('a disturbed scenario that did not pass runs again alone', async () => {
  let attempts = 0;
  const run = ({ disturbed }) => (disturbed(), ++attempts === 1 ? fail() : undefined);
  assert.deepEqual([await outcomes({ a: { run }, b: {} }), attempts], [['a pass', 'b pass'], 2]);
});

test('a step that is given by no scenario is an error', async () => {
  assert.deepEqual(await outcomes({ a: { run: ({ given }) => given('nobody') } }), ['a error']);
});
