// Teardown on a node that is no longer as the driver left it.
import { stat } from 'node:fs/promises';
import { join } from 'node:path/posix';
import { check, needsOption, notApplicable } from '../../../harness/model/outcomes.js';
import type { Need } from '../../../harness/model/scenario.js';
import { attachedLoopDevices } from '../../../harness/sandbox/loop-devices.js';
import { isWithin } from '../../../harness/sandbox/mount-table.js';
import type { CsiContext } from '../context.js';
import { Owner } from '../fixtures/owners.js';
import type { Publication } from '../fixtures/publication.js';
import { dataPath, section, type CsiScenario, type Rule } from '../scenario.js';
import { roundTrip } from './paths.js';

/** These scenarios change mounts behind the driver's back, which we do only in namespaces of our own. */
const sandboxed: Need<CsiContext> = ({ shared: { run } }) => {
  if (typeof run.sandbox === 'string') return undefined;
  return run.sandbox.reason === 'machine'
    ? run.sandbox
    : needsOption('a driver that kubeproof launches in its sandbox');
};

async function published(t: CsiContext, type?: 'block'): Promise<Publication> {
  await t.after(Owner.unmounted, Owner.removed, Owner.unstaged);
  const publication = await (await t.volumes.any(type)).publish();
  await publication.requireInPlace();
  return publication;
}

async function unmountAll(t: CsiContext, path: string): Promise<void> {
  for (const { target } of (await t.node.mountsAt(path, 'or below')).reverse())
    await t.node.run('umount', '-l', target);
}

async function tearsDown(publication: Publication, when: string): Promise<void> {
  await publication.unpublish(false);
  await publication.mustBeGone(when);
  await publication.volume.unstage(false);
  await publication.volume.mustBeUnstaged(when);
}

const rules: Rule[] = [
  {
    id: 'csi/teardown/doubled-mounts',
    level: 'interop',
    title: 'Teardown works where every mount shows twice',
    about: "That is so when the kubelet's folder is bind-mounted elsewhere, as for a kubelet in a container.",
    catches: ['unstage-counts-references'],
    async run(t) {
      const folder = await t.node.ownFolder();
      const [kubelet, mirror] = [join(folder, 'kubelet'), join(folder, 'mirror')];
      for (const path of [join(kubelet, 'staging'), join(kubelet, 'pod'), mirror])
        await t.node.files.makeFolder(path);
      await t.node.run('mount', '--bind', '--make-shared', kubelet, kubelet);
      await t.node.run('mount', '--bind', kubelet, mirror);
      await roundTrip(t, join(kubelet, 'staging'), join(kubelet, 'pod/mount'));
    },
  },
  {
    id: 'csi/teardown/already-unmounted',
    title: 'Teardown works when the mounts are gone and their folders are not, as after a reboot',
    catches: ['unpublish-needs-mount'],
    async run(t) {
      const publication = await published(t);
      await unmountAll(t, publication.path);
      if (publication.volume.stagingPath) await unmountAll(t, publication.volume.stagingPath);
      await tearsDown(publication, 'after the teardown of a volume whose mounts had vanished');
    },
  },
  {
    id: 'csi/teardown/target-vanished',
    title: 'Teardown works when the target path is gone',
    catches: ['unpublish-needs-target'],
    async run(t) {
      const publication = await published(t);
      await unmountAll(t, publication.path);
      await t.node.run(publication.isBlock ? 'rm' : 'rmdir', publication.path);
      await t.unlessFailed('csi/teardown/already-unmounted', () =>
        tearsDown(publication, 'after the teardown of a volume whose target had vanished'),
      );
    },
  },
  {
    id: 'csi/teardown/device-vanished',
    level: 'interop',
    title: 'A block volume is torn down and deleted when its loop device has gone',
    about:
      'It applies to a driver whose devices are loop devices over files in {dir}. No other device is touched.',
    alone: true,
    unless: Owner.detached,
    catches: ['unpublish-needs-device'],
    async run(t) {
      const publication = await published(t, 'block');
      const { rdev } = await stat(publication.path);
      const ours = attachedLoopDevices().filter(({ backingFile }) =>
        isWithin(t.shared.run.workspace, backingFile),
      );
      const numbers = await Promise.all(ours.map(async ({ device }) => (await stat(device)).rdev));
      const loop = ours[numbers.indexOf(rdev)];
      if (!loop) throw notApplicable("the device is no loop device over a file in the driver's {dir}");
      await t.node.run('losetup', '--detach', loop.device);
      await t.unlessFailed('csi/block/unpublish-removes-device', () =>
        tearsDown(publication, 'after the teardown of a volume whose device had vanished'),
      );
      await publication.volume.detach();
      await t.setUp(Owner.delete, false, () =>
        t.csi.ok(
          'DeleteVolume',
          { volumeId: publication.volume.id },
          'for a volume whose device had vanished',
        ),
      );
    },
  },
  {
    id: 'csi/teardown/publish-after-reboot',
    level: 'interop',
    title: 'Staging and publishing again bring back mounts that have vanished',
    about:
      'After a reboot an orchestrator repeats both calls. A driver that trusts its own books answers OK and mounts nothing.',
    catches: ['publish-trusts-its-books'],
    async run(t) {
      await t.after('csi/publish/mounted-once');
      const publication = await published(t);
      const { volume } = publication;
      await unmountAll(t, publication.path);
      if (volume.stagingPath) await unmountAll(t, volume.stagingPath);
      const again = async (): Promise<void> => {
        if (volume.stagingPath)
          await t.unlessFailed('csi/stage/repeated', async () =>
            t.csi.ok('NodeStageVolume', await volume.stageRequest(), 'after its mount vanished'),
          );
        await t.csi.ok('NodePublishVolume', publication.request, 'after its mount vanished');
        await publication.mustBeInPlace('after NodePublishVolume was repeated for a mount that had vanished');
      };
      await t.unlessFailed('csi/publish/repeated', () =>
        t.unlessFailed('csi/publish/existing-target', again),
      );
    },
  },
  {
    id: 'csi/teardown/releases-loop-device',
    level: 'should',
    title: 'A deleted block volume leaves no loop device',
    needs: ['DeleteVolume'],
    alone: true,
    catches: ['delete-leaks-loop-device'],
    async run(t) {
      await t.after(Owner.deleted);
      const ours = (): string[] =>
        attachedLoopDevices()
          .filter(({ backingFile }) => isWithin(t.shared.run.workspace, backingFile))
          .map(({ device }) => device);
      const before = ours();
      const added = (): string[] => ours().filter((device) => !before.includes(device));
      const { volume } = await published(t, 'block');
      if (added().length === 0)
        throw notApplicable("the device is no loop device over a file in the driver's {dir}");
      await t.unlessFailed('csi/block/unpublish-removes-device', async () => {
        await volume.delete();
        await t.eventually(async () =>
          check(added().length === 0, 'no loop device of the deleted volume', added().join(', ')),
        );
      });
    },
  },
];

export const teardownScenarios: CsiScenario[] = section(
  'NodeUnpublishVolume',
  rules.map((rule) => ({ ...rule, needs: [dataPath, sandboxed, ...(rule.needs ?? [])] })),
);
