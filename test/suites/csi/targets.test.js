import assert from 'node:assert/strict';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { AccessMode } from '../../../dist/harness/protocol/csi.js';
import { reportOf, scratch, withoutNamespaces, withoutRoot } from '../../support/cli.js';
import { asOrdinaryUser } from '../../support/ordinary-user.js';
import { launchedMock, only, runningMock, tcpPortTo } from './drivers.js';

const MOUNTS = 'csi/publish/mounts';

test(
  'a driver that never mounts fails, with the evidence and a rerun command',
  { skip: withoutNamespaces },
  async () => {
    const { code, result } = await reportOf([
      'csi',
      `--only=${MOUNTS}`,
      ...launchedMock('--defect=publish-mounts-nothing'),
    ]);
    const { seen, steps, rerun } = result(MOUNTS);
    assert.deepEqual([code, seen], [1, 'no mount']);
    assert.deepEqual(
      steps.slice(-2).map(({ action }) => action),
      ['NodePublishVolume', 'read the mount table at'],
    );
    assert.match(rerun, /--only.csi\/publish\/mounts .* -- .*publish-mounts-nothing/);
  },
);

test("a running driver keeps other people's volumes, and none of ours", async (t) => {
  const driver = await runningMock(t);
  const volumeCapabilities = [
    { accessMode: { mode: AccessMode.SINGLE_NODE_WRITER }, accessType: { case: 'mount', value: {} } },
  ];
  const theirs = ['theirs-1', 'theirs-2', 'kubeproof-of-another-run'];
  for (const name of theirs) await driver.call('CreateVolume', { name, volumeCapabilities });
  const { code, ids } = await reportOf([
    'csi',
    `--endpoint=${driver.path}`,
    ...only('list-volumes', 'delete-volume'),
    '--skip=*/with-{snapshot,clone}',
  ]);
  assert.equal(code, 0);
  assert.ok(ids('pass').includes('csi/list-volumes/pages'));
  assert.deepEqual(driver.volumes(), theirs);
});

test('a driver is reached over TCP', async (t) => {
  const port = await tcpPortTo(t, await runningMock(t));
  const { ids } = await reportOf([
    'csi',
    `--endpoint=tcp://127.0.0.1:${port}`,
    ...only('create-volume/creates'),
  ]);
  assert.deepEqual(ids('pass'), ['csi/create-volume/creates']);
});

test(
  'a driver in another mount namespace is not blamed, and --node-exec reaches it',
  { skip: withoutRoot },
  async (t) => {
    const driver = await runningMock(t, [], { apart: true });
    const wanted = [
      `--endpoint=${driver.path}`,
      ...only('publish/mounts', '{data,block}/survives-teardown', 'publish/read-only-refuses-writes'),
    ];
    const unaided = await reportOf(['csi', ...wanted]);
    assert.equal(unaided.ids('pass').length, 4, JSON.stringify(unaided.report.summary));

    const idle = await runningMock(t, ['--defect=publish-mounts-nothing'], { apart: true });
    const caught = await reportOf(['csi', `--endpoint=${idle.path}`, ...only('publish/mounts')]);
    assert.deepEqual([caught.code, caught.ids('fail')], [1, [MOUNTS]]);

    const inside = await reportOf(['csi', ...wanted, `--node-exec=nsenter --mount --target ${driver.pid}`]);
    assert.equal(
      inside.ids('pass').length,
      4,
      JSON.stringify(inside.report.results.filter(({ status }) => status !== 'skip')),
    );

    const replies = await reportOf(['csi', ...wanted, ...only('publish/publishes'), '--no-data-path']);
    assert.deepEqual(replies.ids('pass'), ['csi/publish/publishes']);
  },
);

test(
  'an ordinary user gets the mount scenarios, and a remedy for the block ones',
  { skip: withoutRoot },
  async (t) => {
    const { code, result } = await reportOf(
      ['run', 'csi', ...only('{data,block}/survives-teardown')],
      asOrdinaryUser(t),
    );
    assert.equal(code, 0);
    assert.equal(result('csi/data/survives-teardown').status, 'pass');
    assert.match(result('csi/block/survives-teardown').message, /as root/);
  },
);

test('--spec hides the rules of later versions', async () => {
  const wanted = only('modify/modifies', 'create-volume/creates');
  const [old, current] = await Promise.all(
    ['v1.8.0', '1.9'].map((version) =>
      reportOf(['csi', `--spec=${version}`, ...wanted, ...launchedMock('--defect=modify-fails')]),
    ),
  );
  assert.deepEqual([old.code, old.result('csi/modify/modifies').skipReason], [0, 'not-advertised']);
  assert.deepEqual(current.ids('fail'), ['csi/modify/modifies']);
});

test("csi-sanity's command line works, in both dash forms", { skip: withoutRoot }, async (t) => {
  const driver = await runningMock(t, ['--variation=needs-secrets']);
  const sections = [
    'CreateVolume',
    'DeleteVolume',
    'ControllerPublishVolume',
    'ControllerUnpublishVolume',
    'NodeStageVolume',
    'NodePublishVolume',
  ];
  const folder = scratch(t, {
    'secrets.yaml': sections.map((name) => `${name}Secret:\n  token: mock-token-4f1c9a77\n`).join(''),
    'parameters.yaml': 'tier: fast\n',
    make: '#!/bin/sh\necho "$1" >> made; mkdir "$1"; echo "$1"\n',
    remove: '#!/bin/sh\nrmdir "$1"\n',
    check: '#!/bin/sh\necho "$1" >> checked; if [ -d "$1" ]; then echo directory; else echo not_found; fi\n',
  });
  for (const name of ['make', 'remove', 'check']) chmodSync(join(folder, name), 0o755);
  const { code, ids } = await reportOf(
    [
      'csi',
      ...`--csi.endpoint ${driver.path} -csi.secrets=secrets.yaml -csi.testvolumeparameters parameters.yaml
      --csi.mountdir=${folder}/mount -csi.stagingdir ${folder}/staging --csi.testvolumesize=1048576
      -csi.createmountpathcmd=./make --csi.createstagingpathcmd=./make -csi.createpathcmdtimeout=1m
      -csi.removemountpathcmd ./remove -csi.removestagingpathcmd ./remove --csi.checkpathcmd=./check
      --csi.testnodevolumeattachlimit=false --csi.controllerendpoint= -csi.junitfile=out.xml -ginkgo.v`.split(
        /\s+/,
      ),
      '--ginkgo.focus=should remove target path',
    ],
    { cwd: folder },
  );
  assert.deepEqual([code, ids('pass')], [0, ['csi/unpublish/removes-target']]);
  assert.equal(
    readFileSync(join(folder, 'made'), 'utf8').replace(/-kp-\w{8}-1$/gm, ''),
    `${folder}/staging\n${folder}/mount\n`,
  );
  assert.deepEqual(readdirSync(folder).toSorted(), [
    'check',
    'checked',
    'made',
    'make',
    'out.xml',
    'parameters.yaml',
    'remove',
    'secrets.yaml',
  ]);
});

test(
  'the sanity profile passes a driver that mounts nothing, as csi-sanity does',
  { skip: withoutRoot },
  async (t) => {
    const driver = await runningMock(t, ['--defect=publish-mounts-nothing']);
    const { code, ids } = await reportOf(['csi', '--endpoint', driver.path, '--profile=sanity']);
    assert.deepEqual([code, ids('fail')], [0, []]);
    assert.ok(ids('pass').includes('csi/stats/reports'));
  },
);
