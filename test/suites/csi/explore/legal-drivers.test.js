// What the fixed scenarios allow a driver, a sequence allows it too.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { AccessMode } from '../../../../dist/harness/protocol/csi.js';
import { reportOf, scratch, withoutRoot } from '../../../support/cli.js';
import { launchedMock, launchedScript, runningMock } from '../drivers.js';
import { launchedFuseDriver, withoutBindfs } from '../fuse-driver.js';
import { step } from './sequences.js';

const create = step('create', 'A');

function replay(t, steps, ...words) {
  const cwd = scratch(t, { 'steps.json': JSON.stringify({ format: 2, kind: 'csi-sequence', steps }) });
  return reportOf(['csi', '--strict', '--replay=steps.json', ...words], { cwd });
}

function inContainer(propagation, ...flags) {
  return ['--', 'unshare', '--mount', `--propagation=${propagation}`, ...launchedMock(...flags).slice(1)];
}

/** A volume on a running mock: the flags that lend it to kubeproof, and where its data is. */
async function usersVolume(t, type, ...mockFlags) {
  const driver = await runningMock(t, mockFlags);
  const capability = {
    accessMode: { mode: AccessMode.SINGLE_NODE_WRITER },
    accessType: { case: type, value: {} },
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
    `--access-type=${type}`,
  ];
  return { flags, data: join(driver.folder, 'state/data', volumeId) };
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
    const steps = [
      create,
      step('write', 'A'),
      step('unpublish', 'A'),
      step('publish', 'A', { readonly: true }),
      step('read', 'A'),
    ];
    const { code, ids } = await replay(t, steps, ...inContainer('unchanged'));
    assert.deepEqual([code, ids('pass').includes('csi/explore/mounts-match')], [0, true]);
  },
);

test('so does one whose container has been replaced', { skip: withoutRoot }, async (t) => {
  const readonly = step('publish', 'A', { readonly: true });
  const steps = [create, readonly, { do: 'restart' }, step('read', 'A')];
  for (const driver of [inContainer('unchanged'), ['--fresh-root', ...launchedMock()]]) {
    const { code, ids } = await replay(t, steps, ...driver);
    assert.deepEqual([code, ids('pass').includes('csi/explore/mounts-match')], [0, true]);
  }
  const ignoresIt = inContainer('unchanged', '--defect=publish-ignores-readonly');
  const { ids } = await replay(t, [create, { do: 'restart' }, readonly, step('read', 'A')], ...ignoresIt);
  assert.deepEqual(ids('fail'), ['csi/explore/mounts-match']);
});

test('a driver whose mounts would go with it is not killed', { skip: withoutRoot }, async (t) => {
  const steps = [create, step('publish', 'A'), { do: 'restart' }];
  const { code, ids, report } = await replay(t, steps, ...inContainer('private'));
  assert.deepEqual([code, ids('fail')], [2, []]);
  assert.match(report.results[0].message, /whose mounts propagate/);
});

test('a larger volume is larger than the file system needs', { skip: withoutRoot }, async (t) => {
  const steps = [step('create', 'A', { larger: true }), step('write', 'A'), step('read', 'A')];
  const { code, ids } = await replay(t, steps, ...launchedMock('--variation=large-file-system'));
  assert.deepEqual([code, ids('pass').includes('csi/explore/keeps-data')], [0, true]);
});

test(
  'a FUSE mount need not outlive a kill in a call that builds on it',
  { skip: withoutBindfs },
  async (t) => {
    const fault = { kind: 'kill' };
    const steps = [
      create,
      step('publish', 'A', { fault }),
      step('write', 'A'),
      step('stage', 'A', { fault }),
      step('expand', 'A'),
      step('expand-on-node', 'A', { fault }),
      { do: 'restart' },
      step('read', 'A'),
    ];
    const { code, ids } = await replay(t, steps, '--replay-runs=1', ...launchedFuseDriver());
    assert.deepEqual([code, ids('fail'), ids('pass').includes('csi/explore/keeps-data')], [0, [], true]);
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

test("each new volume's parameters have its own name", async (t) => {
  const comparesNames = `({ rpc, request, mock }, next) => {
    const isOther = rpc === 'CreateVolume' && request.parameters['csi.storage.k8s.io/pv/name'] !== request.name;
    mock.refuse(isOther, 'INTERNAL', 'pv/name is not the name');
    return next();
  }`;
  const steps = [create, step('clone', 'B', { source: 'A' })];
  const { code, ids } = await replay(
    t,
    steps,
    '--extra-create-metadata',
    '--no-data-path',
    ...launchedScript(comparesNames),
  );
  assert.deepEqual([code, ids('pass').includes('csi/explore/calls-succeed')], [0, true]);
});

// So a saved replay of a copy that sees later writes can show that its bug is gone.
test('a copy that is found empty, as its source was, is whole', { skip: withoutRoot }, async (t) => {
  const steps = [create, step('clone', 'B', { source: 'A' }), step('write', 'A'), step('read', 'B')];
  const { result } = await replay(t, steps, ...launchedMock());
  assert.equal(result('csi/explore/copies-are-whole').status, 'pass');
});

test(
  "a write that gets through a read-only publication is taken out of a user's volume",
  { skip: withoutRoot },
  async (t) => {
    const { flags, data } = await usersVolume(t, 'mount', '--defect=publish-ignores-readonly');
    const steps = [create, step('publish', 'A', { readonly: true }), step('read', 'A')];
    const { ids } = await replay(t, steps, ...flags);
    assert.deepEqual([ids('fail'), readdirSync(data)], [['csi/explore/mounts-match'], []]);
  },
);

test("a user's block volume is never written to", { skip: withoutRoot }, async (t) => {
  const { flags, data } = await usersVolume(t, 'block');
  const { ids, report } = await replay(t, [create, step('write', 'A')], ...flags);
  assert.ok(readFileSync(data).every((byte) => byte === 0));
  assert.deepEqual([ids('fail'), ids('error')], [[], []]);
  assert.match(report.results[0].message, /never written to/);
});
