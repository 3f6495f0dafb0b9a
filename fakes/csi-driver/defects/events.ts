// Defects that only an event of a node's life shows: a dead mount, a new container, a reboot, an outage, an upgrade.
import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { attachedLoopDevices } from '../../../harness/sandbox/loop-devices.js';
import { isWithin, mountsAt } from '../../../harness/sandbox/mount-table.js';
import { orUndefined } from '../../../harness/support/or-undefined.js';
import { tool } from '../../tool.js';
import { subjectOf } from '../guards.js';
import type { Mock } from '../mock.js';
import { bind, isDead, isMounted, unmount } from '../mounter.js';
import { stagedDevice } from '../services/staging.js';
import { findByName } from '../store.js';
import { wipe } from './data.js';
import {
  after,
  around,
  before,
  fails,
  instead,
  pretends,
  under,
  type Defect,
  type Defects,
} from './defect.js';

const bindsStage = (about: string, when: (path: string) => boolean): Defect =>
  after('NodePublishVolume', about, async (_, { volumeId, stagingTargetPath, targetPath }, mock) => {
    if (mock.volume(volumeId).block || !stagingTargetPath || !when(stagingTargetPath)) return;
    await unmount(targetPath);
    await tool('mount', '--no-mtab', '--no-canonicalize', '--bind', stagingTargetPath, targetPath);
  });

const wipesWhenBusy = (rpc: 'NodeUnpublishVolume' | 'NodeUnstageVolume', what: string): Defect =>
  around(rpc, `removes a busy ${what} recursively`, ({ volumeId }, next, mock) =>
    next().catch((error: unknown) => {
      if (String(error).includes('busy')) wipe(mock, volumeId);
      throw error;
    }),
  );

/** It unmounts in the plain way, which fails while a process has the mount open. */
const unmountsDeadStage = (about: string, whenBusy?: () => object): Defect =>
  around('NodeStageVolume', about, ({ stagingTargetPath: path }, next) =>
    isDead(path) ? unmount(path).then(next, whenBusy) : next(),
  );

const deadMounts: Defects = {
  'unpublish-stats-dead-mount': fails('NodeUnpublishVolume', 'cannot stat a dead target', ({ targetPath }) =>
    isDead(targetPath),
  ),
  'unpublish-overlooks-dead-mount': before(
    'NodeUnpublishVolume',
    'takes a dead target for none',
    ({ volumeId, targetPath }, mock) =>
      isDead(targetPath) && mock.volume(volumeId).publications.delete(targetPath),
  ),
  'unstage-stats-dead-mount': fails(
    'NodeUnstageVolume',
    'cannot stat a dead staging path',
    ({ stagingTargetPath }) => isDead(stagingTargetPath),
  ),
  'stage-trusts-dead-mount': pretends(
    'NodeStageVolume',
    'takes a dead mount for staged',
    ({ stagingTargetPath }) => isDead(stagingTargetPath),
  ),
  'publish-trusts-dead-mount': pretends(
    'NodePublishVolume',
    'takes a dead mount for published',
    ({ targetPath }) => isDead(targetPath),
  ),
  'publish-fails-on-dead-mount': fails(
    'NodePublishVolume',
    'cannot publish over a dead mount',
    ({ targetPath }) => isDead(targetPath),
  ),
  'unpublish-stats-stale-mount': fails(
    'NodeUnpublishVolume',
    'cannot stat a stale target',
    ({ targetPath }) => isDead(targetPath, /ESTALE/),
  ),
  'unstage-stats-failed-disk': fails(
    'NodeUnstageVolume',
    'cannot stat a staging path whose disk has failed',
    ({ stagingTargetPath }) => isDead(stagingTargetPath, /EIO/),
  ),
  'publish-trusts-stale-mount': pretends(
    'NodePublishVolume',
    'takes a stale mount for published',
    ({ targetPath }) => isDead(targetPath, /ESTALE/),
  ),
  'stats-block-all-calls': before(
    'NodeGetVolumeStats',
    'lets no other call through while it looks at a mount',
    ({ volumePath }) => isDead(volumePath),
  ),
  'publish-binds-dead-stage': bindsStage('binds a staging mount that has died', isDead),
  'publish-binds-empty-stage': bindsStage(
    'binds a staging folder that has no mount',
    (path) => !isMounted(path),
  ),
  'publish-binds-empty-staged-file': under(
    'block-only',
    after('NodePublishVolume', 'binds a staged file that has no device on it', async (_, request) => {
      const staged = stagedDevice(request.stagingTargetPath);
      if (!existsSync(staged) || isMounted(staged)) return;
      await unmount(request.targetPath);
      await bind(staged, request.targetPath);
    }),
  ),
  'stage-ignores-busy-dead-mount': unmountsDeadStage(
    'takes a dead mount that it cannot unmount for staged',
    () => ({}),
  ),
  'stage-fails-on-busy-dead-mount': unmountsDeadStage('cannot unmount a dead mount that is open'),
  'busy-target-is-wiped': wipesWhenBusy('NodeUnpublishVolume', 'target'),
  'busy-stage-is-wiped': wipesWhenBusy('NodeUnstageVolume', 'staging path'),
};

/** A file of the container's own, which a new container lacks. */
const inContainer = (volumeId: string): string => join(tmpdir(), `kp-mock-${volumeId}`);

/** Staging leaves a file in the container, which unstaging removes. */
const needsContainerFile = (rpc: 'NodeUnstageVolume' | 'NodeExpandVolume', about: string): Defect => ({
  about,
  async layer({ rpc: called, request, mock }, next) {
    const { volumeId } = request as { volumeId: string };
    const volume = mock.store.volumes.get(volumeId);
    if (called === rpc && volume?.staged && !volume.block && !existsSync(inContainer(volumeId))) {
      mock.refuse(rpc === 'NodeExpandVolume', 'INTERNAL', 'there is no device node for the volume');
      volume.staged = undefined;
    }
    const reply = await next();
    if (called === 'NodeStageVolume') writeFileSync(inContainer(volumeId), '');
    if (called === 'NodeUnstageVolume') rmSync(inContainer(volumeId), { force: true });
    return reply;
  },
});

const newContainers: Defects = {
  'unstage-needs-container-file': needsContainerFile(
    'NodeUnstageVolume',
    'answers OK and unstages nothing without a file that staging wrote in its container',
  ),
  'node-expand-needs-container-file': needsContainerFile(
    'NodeExpandVolume',
    'cannot expand without a device node that staging made in its container',
  ),
  'data-stays-in-node-cache': around(
    ['NodeStageVolume', 'NodeUnstageVolume', 'CreateSnapshot', 'CreateVolumeGroupSnapshot', 'CreateVolume'],
    'keeps what was written in a cache in its container, until the backend needs it',
    async (request, next, mock) => {
      const flush = (id: string): void => {
        if (existsSync(inContainer(id))) execFileSync('cp', ['-aT', inContainer(id), mock.disk.path(id)]);
        rmSync(inContainer(id), { recursive: true, force: true });
      };
      if (!('stagingTargetPath' in request)) for (const id of mock.store.volumes.keys()) flush(id);
      const volume = 'volumeId' in request ? mock.store.volumes.get(request.volumeId) : undefined;
      const wasStaged = volume?.staged !== undefined;
      if (volume) flush(volume.id);
      const reply = await next();
      if (!volume || volume.block || !wasStaged || volume.staged) return reply;
      execFileSync('cp', ['-aT', mock.disk.path(volume.id), inContainer(volume.id)]);
      wipe(mock, volume.id);
      return reply;
    },
  ),
};

const noteOf = (mock: Mock, volumeId: string): string => `${mock.store.file}.${volumeId}`;

/** The loop device that a published volume had. It is never one of another run, which the defect must not touch. */
function rememberedDevice(mock: Mock, volumeId: string): string | undefined {
  const device = orUndefined(() => readFileSync(noteOf(mock, volumeId), 'utf8'));
  const workspace = dirname(dirname(mock.store.file));
  return attachedLoopDevices().find((loop) => loop.device === device && isWithin(workspace, loop.backingFile))
    ?.device;
}

function remembersDevice(
  about: string,
  use: (device: string, targetPath: string, isPublish: boolean) => unknown,
): Defect {
  return around(['NodePublishVolume', 'NodeUnpublishVolume'], about, async (request, next, mock) => {
    const { volumeId, targetPath } = request;
    const isPublish = 'readonly' in request;
    const stale = isMounted(targetPath) ? undefined : rememberedDevice(mock, volumeId);
    const wasPublished = mock.store.volumes.get(volumeId)?.publications.has(targetPath);
    const reply = await next();
    if (stale && wasPublished) await use(stale, targetPath, isPublish);
    if (!isPublish || !mock.volume(volumeId).block) return reply;
    const { rdev } = statSync(targetPath);
    const loop = attachedLoopDevices().find(({ device }) => statSync(device).rdev === rdev);
    writeFileSync(noteOf(mock, volumeId), loop?.device ?? '');
    return reply;
  });
}

/** It lives as a FUSE daemon does, apart from the driver, and ends by itself in case nothing else ends it. */
const startHelper = (): number => {
  const helper = spawn('sleep', ['120'], { detached: true, stdio: 'ignore' });
  helper.unref();
  return helper.pid!;
};

const reboots: Defects = {
  'publish-remembers-loop-device': remembersDevice(
    'publishes the loop device whose number it has noted',
    async (device, targetPath, isPublish) => {
      if (!isPublish) return;
      await unmount(targetPath);
      await bind(device, targetPath);
    },
  ),
  'unpublish-detaches-remembered-device': remembersDevice(
    'detaches the loop device whose number it has noted',
    (device, _, isPublish) => isPublish || tool('losetup', '--detach', device),
  ),
  'stage-needs-helper-process': before(
    'NodeStageVolume',
    'starts its helper only once, and fails when that is gone',
    (_, mock) => {
      const note = noteOf(mock, 'helper');
      if (!existsSync(note)) writeFileSync(note, String(startHelper()));
      const command = orUndefined(() => readFileSync(`/proc/${readFileSync(note, 'utf8')}/cmdline`, 'utf8'));
      if (!command) rmSync(note);
      mock.refuse(!command, 'INTERNAL', 'the mount helper does not answer');
    },
  ),
  'stage-leaves-helper': after('NodeStageVolume', 'leaves a process for each staging', startHelper),
  'stage-leaves-private-mount': after(
    'NodeStageVolume',
    'leaves a mount of its own for each volume',
    async (_, { volumeId }, mock) => {
      const folder = noteOf(mock, volumeId);
      mkdirSync(folder, { recursive: true });
      if (mountsAt(folder).length === 0) await bind(folder, folder);
    },
  ),
};

const formats = (block: boolean, what: string): Defect =>
  before(
    'NodeStageVolume',
    `takes a volume that it cannot read for blank, and formats it (${what})`,
    ({ volumeId }, mock) =>
      mock.isBackendOut && mock.volume(volumeId).block === block && wipe(mock, volumeId),
  );

const locked = new Set<string | undefined>();
let isConnected = true;

const outages: Defects = {
  'outage-formats-files': formats(false, 'files'),
  'outage-formats-device': formats(true, 'device'),
  'outage-keeps-lock': {
    about: 'keeps the lock of an attachment that the backend has failed',
    layer(call, next) {
      if (call.rpc !== 'ControllerPublishVolume') return next();
      call.mock.refuse(locked.has(subjectOf(call)), 'INTERNAL', 'the volume is locked');
      if (call.mock.isBackendOut) locked.add(subjectOf(call));
      return next();
    },
  },
  'failed-repeat-deletes-volume': instead(
    'CreateVolume',
    'INTERNAL',
    'rolls a failed repeat back by deleting the volume that was there',
    (error, { name }, _, { store }) => {
      store.volumes.delete(findByName(store.volumes, name)?.id ?? '');
      throw error;
    },
  ),
  'outage-passes-for-deleted': instead(
    'DeleteVolume',
    'INTERNAL',
    'takes a volume that it cannot look up for deleted',
    () => ({}),
  ),
  'connects-only-at-start': {
    ...fails('CreateVolume', 'connects to its backend only when it starts', () => !isConnected),
    atStart: (mock) => (isConnected = !mock.isBackendOut),
  },
};

function keepsFirstSecrets(rpc: 'CreateVolume' | 'NodeStageVolume'): Defect {
  let first: Record<string, string> | undefined;
  const about = 'goes on using the first secrets that it got';
  return under(
    'needs-secrets',
    before(rpc, about, (request) => (request.secrets = first ??= request.secrets)),
  );
}

/** It takes the volumes that it has made no note of for those of an earlier release. */
const onEarlierVolumes = (
  rpc: 'NodeUnpublishVolume' | 'NodeStageVolume',
  about: string,
  act: (mock: Mock, volumeId: string) => void,
): Defect => ({
  about,
  async layer({ rpc: called, request, mock }, next) {
    const { volumeId, name } = request as { volumeId: string; name: string };
    const volume = called === rpc ? mock.store.volumes.get(volumeId) : undefined;
    const noteFor = (text: string): string => noteOf(mock, createHash('sha256').update(text).digest('hex'));
    if (called === 'CreateVolume') writeFileSync(noteFor(name), '');
    if (volume && !existsSync(noteFor(volume.name))) act(mock, volumeId);
    return next();
  },
});

const upgrades: Defects = {
  'create-keeps-first-secrets': keepsFirstSecrets('CreateVolume'),
  'stage-keeps-first-secrets': keepsFirstSecrets('NodeStageVolume'),
  'unpublish-needs-record-of-this-release': onEarlierVolumes(
    'NodeUnpublishVolume',
    'cannot unpublish a volume of an earlier release',
    (mock) => mock.refuse(true, 'INTERNAL', "the volume's record has no layout version"),
  ),
  'volumes-move-in-this-release': onEarlierVolumes(
    'NodeStageVolume',
    "makes a new, empty folder for an earlier release's volume",
    wipe,
  ),
};

export const eventDefects: Defects = {
  ...deadMounts,
  ...Object.fromEntries(
    Object.entries(newContainers).map(([name, defect]) => [name, under('in-new-containers', defect)]),
  ),
  ...reboots,
  ...outages,
  ...upgrades,
};
