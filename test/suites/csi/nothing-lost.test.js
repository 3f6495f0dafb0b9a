// kubeproof changes, detaches and deletes only what it made.
import assert from 'node:assert/strict';
import {
  chmodSync,
  cpSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { AccessMode } from '../../../dist/harness/protocol/csi.js';
import { kubeproof, reportOf, scratch, withoutNamespaces, withoutRoot } from '../../support/cli.js';
import { asOrdinaryUser } from '../../support/ordinary-user.js';
import { launchedMock, launchedScript, only, runningMock, scripted } from './drivers.js';

const volumeCapability = {
  accessMode: { mode: AccessMode.SINGLE_NODE_WRITER },
  accessType: { case: 'mount', value: {} },
};

async function withTheirVolume(t, flags, options) {
  const driver = await runningMock(t, flags, options);
  const { messages } = await driver.call('CreateVolume', {
    name: 'theirs',
    volumeCapabilities: [volumeCapability],
  });
  return { ...driver, volumeId: messages[0].volume.volumeId, endpoint: `--endpoint=${driver.path}` };
}

describe('an ID that is said to be missing', { concurrency: 3 }, () => {
  for (const flags of [[], ['--variation=minimal']]) {
    test(`is refused if that volume exists ${flags.join()}`, async (t) => {
      const driver = await withTheirVolume(t, flags);
      const { code, stdout } = await kubeproof([
        'csi',
        driver.endpoint,
        `--missing-volume-id=${driver.volumeId}`,
        ...only('delete-volume/unknown-volume'),
      ]);
      assert.deepEqual([code, driver.volumes()], [2, ['theirs']]);
      assert.match(stdout, /--missing-volume-id: the volume vol-\w+ exists/);
    });
  }

  test('is refused if that snapshot exists', async (t) => {
    const driver = await withTheirVolume(t);
    const { snapshotId } = (
      await driver.call('CreateSnapshot', { name: 's', sourceVolumeId: driver.volumeId })
    ).messages[0].snapshot;
    const { code } = await kubeproof([
      'csi',
      driver.endpoint,
      `--missing-snapshot-id=${snapshotId}`,
      ...only('delete-snapshot/unknown-snapshot'),
    ]);
    assert.deepEqual([code, (await driver.call('GetSnapshot', { snapshotId })).code], [2, 'OK']);
  });

  test('gets no call that changes it, if the driver cannot tell', async (t) => {
    const program = scripted(`({ rpc }, next) => (rpc === 'ValidateVolumeCapabilities' ? {} : next())`);
    const driver = await withTheirVolume(t, ['--variation=minimal'], { program });
    const { result } = await reportOf([
      'csi',
      driver.endpoint,
      `--missing-volume-id=${driver.volumeId}`,
      ...only('delete-volume/unknown-volume'),
    ]);
    assert.match(result('csi/delete-volume/unknown-volume').message, /does not tell whether/);
    assert.deepEqual(driver.volumes(), ['theirs']);
  });

  test('is used if it is missing', async (t) => {
    const driver = await withTheirVolume(t);
    const { ids } = await reportOf([
      'csi',
      driver.endpoint,
      '--missing-volume-id=vol-0',
      ...only('delete-volume/unknown-volume'),
    ]);
    assert.deepEqual(ids('pass'), ['csi/delete-volume/unknown-volume']);
  });
});

describe("someone else's volume", { concurrency: 3 }, () => {
  test('stays attached', async (t) => {
    const { call, endpoint, volumeId } = await withTheirVolume(t);
    await call('ControllerPublishVolume', { volumeId, nodeId: 'node-1', volumeCapability });
    const { code, report } = await reportOf([
      'csi',
      endpoint,
      `--volume-id=${volumeId}`,
      ...only('attach/attaches', 'detach/detaches'),
    ]);
    const { status } = (await call('ControllerGetVolume', { volumeId })).messages[0];
    assert.deepEqual([code, status.publishedNodeIds], [0, ['node-1']]);
    assert.match(report.target.facts['not used'], /is attached to node-1/);
  });

  test('is not deleted when the driver gives it out as a new one', async (t) => {
    const program = scripted(
      `({ rpc, request }, next) => (rpc === 'CreateVolume' && (request.name = 'theirs'), next())`,
    );
    const driver = await runningMock(t, [], { program });
    const here = [{ segments: { 'mock.kubeproof.test/zone': 'zone-a' } }];
    await driver.call('CreateVolume', {
      name: 'theirs',
      volumeCapabilities: [volumeCapability],
      capacityRange: { requiredBytes: 2n ** 25n },
      accessibilityRequirements: { requisite: here },
    });
    const { result } = await reportOf(['csi', `--endpoint=${driver.path}`, ...only('delete-volume/deletes')]);
    assert.match(result('csi/delete-volume/deletes').message, /was there before the run/);
    assert.deepEqual(driver.volumes(), ['theirs']);
  });
});

test('the path commands get a new path, and never a folder that was there', async (t) => {
  const driver = await runningMock(t, ['--defect=publish-mounts-nothing', '--variation=no-staging']);
  const cwd = scratch(t, {
    make: '#!/bin/sh\nmkdir -p "$1"; echo "$1"\n',
    fixed: '#!/bin/sh\necho "$PWD/pods"\n',
    remove: '#!/bin/sh\nrm -rf "$1"\n',
  });
  for (const name of readdirSync(cwd)) chmodSync(join(cwd, name), 0o755);
  mkdirSync(join(cwd, 'pods'));
  writeFileSync(join(cwd, 'pods/precious'), '');
  for (const [make, wanted] of [
    ['./make', 0],
    ['./fixed', 2],
  ]) {
    const { code } = await kubeproof(
      [
        'csi',
        `--endpoint=${driver.path}`,
        `--mount-dir=${cwd}/pods`,
        `--create-mount-path-cmd=${make}`,
        '--remove-mount-path-cmd=./remove',
        ...only('publish/publishes'),
      ],
      { cwd },
    );
    assert.deepEqual([code, readdirSync(join(cwd, 'pods'))], [wanted, ['precious']]);
  }
});

test('a file at the --endpoint of a launched driver is kept', async (t) => {
  const cwd = scratch(t, { 'key.pem': 'precious' });
  const { code } = await kubeproof([
    'csi',
    `--endpoint=${cwd}/key.pem`,
    ...only('identity'),
    ...launchedMock(),
  ]);
  assert.deepEqual([code, readFileSync(join(cwd, 'key.pem'), 'utf8')], [2, 'precious']);
});

describe('requests with an empty ID or path', { concurrency: 3 }, () => {
  // Each runs once then, and sees the store as it was.
  const EMPTY = ['--jobs=1', ...only('delete-volume/missing-volume-id', 'stage/missing-staging-target-path')];

  /** Writes below an empty staging path, from `/` and from its working folder, and deletes `store/ID`. */
  const careless = (folder) => `({ rpc, request, fs }, next) => {
    if (rpc === 'NodeStageVolume' && !request.stagingTargetPath) {
      for (const path of ['${folder}/block', 'device']) fs.mkdirSync(path);
      return {};
    }
    if (rpc !== 'DeleteVolume' || request.volumeId) return next();
    fs.rmSync('${folder}/store/', { recursive: true });
    return {};
  }`;
  function withStore(t) {
    const cwd = scratch(t);
    mkdirSync(join(cwd, 'store'));
    writeFileSync(join(cwd, 'store/precious'), '');
    return {
      cwd,
      isWhole: () => assert.deepEqual(readdirSync(cwd, { recursive: true }), ['store', 'store/precious']),
    };
  }
  const seenOf = ({ report }) =>
    report.results
      .filter(({ skipReason }) => skipReason !== 'deselected')
      .map(({ seen, message }) => seen ?? message);

  test(
    "change none of this machine's files through a launched driver",
    { skip: withoutNamespaces },
    async (t) => {
      const { cwd, isWhole } = withStore(t);
      assert.deepEqual(seenOf(await reportOf(['csi', ...EMPTY, ...launchedScript(careless(cwd))], { cwd })), [
        'OK',
        'OK',
      ]);
      isWhole();
    },
  );

  test('nor for an ordinary user', { skip: withoutRoot }, async (t) => {
    const user = asOrdinaryUser(t);
    const made = await kubeproof(['-e', "console.log(require('fs').mkdtempSync('/tmp/kp-test-'))"], {
      ...user,
      program: [user.program[0]],
    });
    const cwd = made.stdout.trim();
    t.after(() => rmSync(cwd, { recursive: true }));
    await kubeproof([], { ...user, cwd, program: ['sh', '-c', 'mkdir store; touch store/precious'] });
    const run = await reportOf(
      ['csi', ...EMPTY, '--', user.program[0], ...scripted(careless(cwd)).slice(1), '--state={dir}'],
      { ...user, cwd },
    );
    assert.deepEqual(seenOf(run), ['OK', 'OK']);
    assert.deepEqual(readdirSync(cwd, { recursive: true }), ['store', 'store/precious']);
  });

  test('reach a launched driver at a socket that the user chose', { skip: withoutNamespaces }, async (t) => {
    const socket = join(scratch(t), 'csi.sock');
    const { ids } = await reportOf(['csi', `--endpoint=${socket}`, ...EMPTY, ...launchedMock()]);
    assert.deepEqual(
      [
        ids('pass').length,
        readdirSync(join(socket, '..')).filter((name) =>
          lstatSync(join(socket, '..', name)).isSymbolicLink(),
        ),
      ],
      [2, []],
    );
  });

  test('are not sent to a launched driver outside the sandbox, by any scenario', async (t) => {
    const { cwd, isWhole } = withStore(t);
    const run = await reportOf(
      [
        'csi',
        '--no-sandbox',
        '--no-data-path',
        '--disposable-backend',
        ...only('delete-volume/missing-volume-id'),
        ...launchedScript(careless(cwd)),
      ],
      { cwd },
    );
    assert.match(seenOf(run)[0], /in its sandbox/);
    isWhole();
  });

  test('delete on a running driver only with --disposable-backend, or the sanity profile', async (t) => {
    const driver = await runningMock(t);
    const statusWith = async (...flags) =>
      (
        await reportOf([
          'csi',
          `--endpoint=${driver.path}`,
          ...flags,
          ...only('{delete,get}-volume/missing-volume-id'),
        ])
      ).result('csi/delete-volume/missing-volume-id').status;
    assert.deepEqual(
      [await statusWith(), await statusWith('--disposable-backend'), await statusWith('--profile=sanity')],
      ['skip', 'pass', 'pass'],
    );
  });

  test(
    'do not delete on a launched driver that lists volumes of others',
    { skip: withoutNamespaces },
    async (t) => {
      const driver = await withTheirVolume(t);
      const state = scratch(t);
      cpSync(join(driver.folder, 'state'), state, { recursive: true });
      const { result } = await reportOf([
        'csi',
        ...EMPTY,
        ...launchedMock().map((word) => word.replace('{dir}', state)),
      ]);
      assert.match(result('csi/delete-volume/missing-volume-id').message, /--disposable-backend/);
      assert.equal(result('csi/stage/missing-staging-target-path').status, 'pass');
    },
  );
});
