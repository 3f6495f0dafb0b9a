// What the fixed scenarios allow a driver, a sequence allows it too.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { AccessMode } from '../../../../dist/harness/protocol/csi.js';
import { reportOf, scratch, withoutRoot } from '../../../support/cli.js';
import { launchedMock, launchedScript, runningMock } from '../drivers.js';
import { step } from './sequences.js';

const create = step('create', 'A');

function replay(t, steps, ...words) {
  const cwd = scratch(t, { 'steps.json': JSON.stringify({ format: 2, kind: 'csi-sequence', steps }) });
  return reportOf(['csi', '--strict', '--replay=steps.json', ...words], { cwd });
}

test('a volume may count as in use for a while after it is detached, and be listed after it is deleted', async (t) => {
  const slowToLetGo = `async ({ rpc, mock }, next) => {
    const isSoonAfter = (call) => Date.now() - globalThis[call] < 1500;
    mock.refuse(rpc === 'DeleteVolume' && isSoonAfter('ControllerUnpublishVolume'), 'FAILED_PRECONDITION', 'in use');
    if (rpc === 'ListVolumes' && isSoonAfter('DeleteVolume') && globalThis.list) return globalThis.list;
    const reply = await next();
    if (rpc === 'ListVolumes' && reply.entries.length > 0) globalThis.list = reply;
    if (rpc !== 'DeleteVolume' || globalThis.list) globalThis[rpc] = Date.now();
    return reply;
  }`;
  const steps = [create, step('attach', 'A'), { do: 'list' }, step('delete', 'A'), { do: 'list' }];
  const { code, ids } = await replay(
    t,
    steps,
    '--timeout=15s',
    '--no-data-path',
    ...launchedScript(slowToLetGo),
  );
  assert.deepEqual([code, ids('fail'), ids('pass').includes('csi/explore/lists-agree')], [0, [], true]);
});

test('a snapshot that is not ready in time gives no verdict', async (t) => {
  const steps = [create, step('snapshot', 'A', { snapshot: 'S1' }), step('restore', 'B', { snapshot: 'S1' })];
  const driver = launchedMock('--variation=slow-snapshots');
  const { code, ids, report } = await replay(
    t,
    steps,
    '--timeout=4s',
    '--startup-timeout=1m',
    '--no-data-path',
    ...driver,
  );
  assert.deepEqual([code, ids('fail')], [2, []]);
  assert.match(report.results[0].message, /a longer --timeout/);
});

test(
  "a remount that stays in the driver's container counts as read-only",
  { skip: withoutRoot },
  async (t) => {
    const inContainer = ['--', 'unshare', '--mount', '--propagation=unchanged', ...launchedMock().slice(1)];
    const steps = [
      create,
      step('write', 'A'),
      step('unpublish', 'A'),
      step('publish', 'A', { readonly: true }),
      step('read', 'A'),
    ];
    const { code, ids } = await replay(t, steps, ...inContainer);
    assert.deepEqual([code, ids('pass').includes('csi/explore/mounts-match')], [0, true]);
  },
);

test("a call with a volume's name is for the same claim", async (t) => {
  const again = { do: 'call', rpc: 'CreateVolume', request: { name: '{A.name}' }, expect: 'OK' };
  const { code } = await replay(
    t,
    [create, again],
    '--extra-create-metadata',
    '--no-data-path',
    ...launchedMock(),
  );
  assert.equal(code, 0);
});

test("a user's block volume is never written to", { skip: withoutRoot }, async (t) => {
  const driver = await runningMock(t);
  const capability = {
    accessMode: { mode: AccessMode.SINGLE_NODE_WRITER },
    accessType: { case: 'block', value: {} },
  };
  const request = {
    name: 'theirs',
    volumeCapabilities: [capability],
    capacityRange: { requiredBytes: 2n ** 22n },
  };
  const { volumeId } = (await driver.call('CreateVolume', request)).messages[0].volume;
  const flags = [
    `--endpoint=${driver.path}`,
    `--mount-dir=${driver.folder}`,
    `--volume-id=${volumeId}`,
    '--access-type=block',
  ];
  const { ids, report } = await replay(t, [create, step('write', 'A')], ...flags);
  assert.ok(readFileSync(join(driver.folder, 'state/data', volumeId)).every((byte) => byte === 0));
  assert.deepEqual([ids('fail'), ids('error')], [[], []]);
  assert.match(report.results[0].message, /never written to/);
});
