import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { splitCommand } from '../../../../dist/harness/support/shell-words.js';
import { pollUntil } from '../../../../dist/harness/support/wait.js';
import { reportOf, scratch, startKubeproof, withoutRoot } from '../../../support/cli.js';
import { runningMock } from '../drivers.js';

const actionsOf = ({ steps }) => steps.map(({ action }) => action);

/** The built-in mock's run ends when its defects are shrunk. Without a node it mounts nothing, and is quick. */
const search = (...defects) =>
  reportOf([
    'run',
    'csi:explore',
    '--seed=1',
    '--variation=controller-only',
    ...defects.map((name) => `--defect=${name}`),
  ]);

test('exploration goes on past a failure, and shrinks each', async () => {
  const { ids, result } = await search(
    'expanded-volume-loses-its-name',
    'expanding-orphaned-restore-crashes',
  );
  assert.deepEqual(ids('fail'), ['csi/explore/stays-up', 'csi/explore/same-answer']);
  assert.deepEqual(actionsOf(result('csi/explore/same-answer')), [
    '1. create volume A',
    '2. expand A',
    '3. send the request that made A again',
  ]);
  assert.deepEqual(actionsOf(result('csi/explore/stays-up')), [
    '1. create volume A',
    '2. snapshot A as S1',
    '3. restore S1 as volume B',
    '4. delete S1',
    '5. expand B',
  ]);
  assert.match(result('csi/explore/stays-up').log.join('\n'), /panic: /);
});

test('exploration finds the call that must not be killed', async () => {
  const { result } = await search('killed-attach-tears-journal');
  const failure = result('csi/explore/stays-up');
  assert.match(failure.message, /come up again after SIGKILL.* It reproduced in \d of 5 runs/);
  assert.ok(failure.steps.length <= 8, failure.message);
  assert.match(actionsOf(failure).at(-1), /attach .*SIGKILL the driver \d+% into the call/);
});

test('a failure of a running driver is saved, and its rerun command shows it again', async (t) => {
  const driver = await runningMock(t, [
    '--variation=controller-only',
    '--defect=expanded-volume-loses-its-name',
  ]);
  const cwd = scratch(t);
  const args = [
    '--explore=2s',
    '--seed=1',
    `--endpoint=${driver.path}`,
    '--node-id=node-1',
    '--replay-dir=saved',
  ];
  const { code, result, report } = await reportOf(['csi', ...args], { cwd });
  const { message, rerun } = result('csi/explore/same-answer');
  const [, file] = /Saved as (saved\/same-answer-\w+\.json)$/.exec(message);
  assert.deepEqual([code, driver.volumes()], [1, []]);
  assert.ok(report.target.facts['steps left out'].includes('restart'));
  assert.ok(splitCommand(rerun).includes(file), rerun);
  const again = await reportOf(splitCommand(rerun).slice(1), { cwd });
  assert.deepEqual([again.code, again.ids('fail')], [1, ['csi/explore/same-answer']]);
});

test('a short exploration of unusual but legal drivers raises no alarm', { skip: withoutRoot }, async () => {
  for (const variation of ['node-only', 'read-only', 'slow-backend']) {
    const { code, ids, stderr } = await reportOf([
      'run',
      'csi:explore',
      '--strict',
      '--seed=1',
      `--variation=${variation}`,
    ]);
    assert.deepEqual([code, ids('pass').includes('csi/explore/calls-succeed')], [0, true], stderr);
  }
});

test('a defect that cannot show here is not searched for', async () => {
  const { code, result } = await search('second-snapshot-misses-writes');
  assert.deepEqual([code, result('csi/explore/copies-are-whole').status], [2, 'skip']);
});

test('a driver whose sequences cannot be finished gets no pass', async (t) => {
  const driver = await runningMock(t, ['--variation=controller-only', '--variation=needs-secrets']);
  const { code, ids, report } = await reportOf(['csi', '--explore=10m', `--endpoint=${driver.path}`]);
  assert.deepEqual([code, ids('pass')], [2, []]);
  assert.match(report.results[0].message, /--secrets/);
});

test('Ctrl-C deletes what was made, and still writes the reports', async (t) => {
  const driver = await runningMock(t, ['--variation=controller-only']);
  const cwd = scratch(t);
  const args = ['--explore=10m', `--endpoint=${driver.path}`, '--node-id=node-1', '--json=report.json'];
  const run = startKubeproof(['csi', ...args], { cwd });
  const hasSnapshot = async () => (await driver.call('ListSnapshots', {})).messages[0].entries.length > 0;
  assert.ok(await pollUntil(hasSnapshot, { timeoutMs: 60_000 }));
  run.child.kill('SIGINT');
  assert.equal((await run.ended).code, 130);
  assert.deepEqual([driver.volumes(), await hasSnapshot()], [[], false]);
  const { verdict, summary } = JSON.parse(readFileSync(join(cwd, 'report.json'), 'utf8'));
  assert.deepEqual([verdict, summary.fail, readdirSync(cwd)], ['partial', 0, ['report.json']]);
});
