import { check, machineLacks, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Rpc } from '../../../harness/protocol/csi.js';
import { csiSpec, kubernetesDocs } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import type { AccessType } from '../fixtures/capability.js';
import { asKubernetes } from '../fixtures/kubernetes.js';
import { Owner } from '../fixtures/owners.js';
import type { Publication } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';

const MOUNT_GROUP = '4242';

/** Publishes with other options than the plain ones. A driver may refuse an option that it does not know. */
async function publishedWith(
  t: CsiContext,
  wanted: { mountFlags?: string[]; mountGroup?: string },
): Promise<Publication> {
  // A StorageClass's options may be needed to mount at all. Those that would undo ours are left out.
  const usual = (t.settings.inputs.mountFlags ?? []).filter(
    (option) => !/^(rw|exec|suid|(rel|strict)?atime)$/.test(option),
  );
  const usage = wanted.mountFlags
    ? { ...wanted, mountFlags: [...new Set([...usual, ...wanted.mountFlags])] }
    : wanted;

  await t.given(Owner.publish);
  let volume = await t.volumes.shared('mount');
  if (usage.mountFlags?.includes('ro')) await volume.fill('original');
  else if (usage.mountFlags) volume = await t.volumes.supporting({ ...usage, type: 'mount' });
  volume.usage = { ...volume.usage, ...usage };
  // A group that the class names may rightly win over the pod's.
  if (wanted.mountGroup)
    volume.usage.mountFlags = volume.usage.mountFlags?.filter((option) => !option.startsWith('gid='));

  await volume.attach();
  const request = await volume.publishRequest();
  const steps: [Rpc, object][] = [['NodePublishVolume', request]];
  if (t.profile.serves('NodeStageVolume')) steps.unshift(['NodeStageVolume', await volume.stageRequest()]);
  for (const [rpc, body] of steps) {
    const { code, message } = await t.csi.expect(
      rpc,
      body,
      usage.mountFlags ? ['OK', 'INVALID_ARGUMENT', 'FAILED_PRECONDITION'] : ['OK'],
    );
    if (code !== 'OK') throw notApplicable(`the driver refuses these mount flags: ${message}`);
  }
  const publication = volume.publishedBy(request);
  await publication.requireInPlace();
  return publication;
}

function readOnly(type: AccessType): CsiScenario {
  return scenario({
    id: `csi/${type === 'mount' ? 'publish' : 'block'}/read-only-refuses-writes`,
    title: `A ${type} volume published read-only refuses writes, and can be read`,
    source: csiSpec('NodePublishVolume', 2537),
    impact: 'data-loss',
    consequence:
      'A pod that asked for a read-only volume can overwrite it, unless the container runtime stops it.',
    advice:
      type === 'mount'
        ? 'Mount the target read-only if the request says readonly.'
        : 'Publish a read-only device, since a read-only bind mount stops no write to one.',
    needs: [advertises('NodePublishVolume'), dataPath],
    catches: [type === 'mount' ? 'publish-ignores-readonly' : 'block-ignores-readonly'],
    async run(t) {
      const volume = await t.volumes.any(type);
      if (!volume.request) await (await volume.publish()).unpublish();
      const writable = !volume.isReadOnly;
      if (writable) await volume.fill('original');
      await volume.stage();
      const request = { ...(await volume.publishRequest()), readonly: true };
      // Some drivers say that they cannot do this for a device, which is better than pretending.
      const { code, message } = await t.csi.expect(
        'NodePublishVolume',
        request,
        type === 'block' ? ['OK', 'INVALID_ARGUMENT', 'FAILED_PRECONDITION'] : ['OK'],
        'with readonly',
      );
      if (code !== 'OK') throw notApplicable(`the driver refuses read-only block volumes: ${message}`);
      const publication = volume.publishedBy(request);
      await publication.mustRefuseWrites('on a volume that is published read-only');
      if (writable) await publication.mustHold('original', 'that is published read-only');
    },
  });
}

export const publishingScenarios: CsiScenario[] = [
  readOnly('mount'),
  readOnly('block'),
  scenario({
    id: 'csi/publish/conflicting-readonly',
    title: 'Publishing again at the same path with the other readonly flag is ALREADY_EXISTS',
    source: csiSpec('NodePublishVolume', 2567),
    impact: 'spec-only',
    consequence: "A pod's volume keeps its readonly flag.",
    advice: 'Answer ALREADY_EXISTS if the mount has the other flag.',
    group: 'accepts a request that conflicts with an earlier one',
    needs: [advertises('NodePublishVolume')],
    catches: ['publish-ignores-readonly-conflict'],
    async run({ csi, volumes }) {
      const { request, volume } = await (await volumes.any()).publish();
      await csi.expect(
        'NodePublishVolume',
        { ...request, readonly: !request.readonly },
        volume.isReadOnly ? ['ALREADY_EXISTS', 'INVALID_ARGUMENT'] : ['ALREADY_EXISTS'],
        'for the same path and the other readonly flag',
      );
    },
  }),
  scenario({
    id: 'csi/publish/existing-target',
    title: 'An empty folder at the target path is mounted over',
    level: 'interop',
    source: csiSpec('NodePublishVolume'),
    impact: 'data-loss',
    consequence: 'After a reboot the pod writes to a folder of the node, or does not start.',
    advice: 'Look at the mount table, and not at whether the target exists.',
    about: 'It is there after a reboot, and kubelets before 1.20 always make it.',
    needs: [advertises('NodePublishVolume'), dataPath],
    after: [Owner.mounted],
    catches: ['publish-takes-folder-for-mount'],
    async run(t) {
      const volume = await t.volumes.any('mount');
      await volume.stage();
      const request = await volume.publishRequest();
      await t.node.files.makeFolder(request.targetPath!);
      await (await volume.publish(request)).mustBeInPlace('after NodePublishVolume on an empty folder');
    },
  }),
  scenario({
    id: 'csi/publish/mount-flags',
    title: 'Mount flags take effect, or are refused',
    level: 'interop',
    source: kubernetesDocs('Mount options', 'concepts/storage/persistent-volumes/#mount-options'),
    impact: 'exposure',
    consequence: 'Options of a StorageClass such as noexec, nosuid or ro have no effect, and nobody is told.',
    advice: 'Pass mount_flags to the mount, or refuse them.',
    needs: [advertises('NodePublishVolume'), dataPath],
    catches: ['publish-ignores-mount-flags', 'remount-drops-mount-flags'],
    async run(t) {
      // In a user namespace, no driver may change the atime flags of a bind mount.
      const mountFlags = ['noexec', t.shared.run.sandbox === 'user' ? 'nosuid' : 'noatime'];
      const { path, volume } = await publishedWith(t, { mountFlags });
      const options = await t.node.optionsAt(path);
      const staged = volume.stagingPath ? await t.node.optionsAt(volume.stagingPath) : [];
      const hasFlags = (list: string[]): boolean => mountFlags.every((flag) => list.includes(flag));
      const [expected, seen] = [`a mount with ${mountFlags.join(' and ')}`, [...new Set(options)].join(',')];
      check(hasFlags([...options, ...staged]), expected, seen);
      await (
        await publishedWith(t, { mountFlags: ['ro'] })
      ).mustRefuseWrites("on a volume with the mount flag 'ro'");
      if (hasFlags(options) || asKubernetes(t.settings)) return;
      throw new Violation(expected, seen, {
        cost: {
          impact: 'spec-only',
          consequence:
            "A remount in the driver's container does not reach the pod, which gets the staging mount's flags.",
          advice: 'Give mount_flags to the bind mount too.',
        },
      });
    },
  }),
  scenario({
    id: 'csi/publish/file-system-type',
    title: 'The volume has the file system that was asked for',
    source: csiSpec('NodePublishVolume', 2532),
    impact: 'spec-only',
    consequence: 'The provisioner may send a default type to any driver, and nothing reads the type back.',
    advice: 'Make the file system that fs_type names, or refuse it.',
    needs: [advertises('NodePublishVolume'), dataPath],
    catches: ['publish-ignores-fs-type'],
    async run({ settings: { fsType }, volumes, node }) {
      if (!fsType) throw notApplicable('no --fs-type is given');
      const publication = await (await volumes.any('mount')).publish();
      await publication.requireInPlace();
      const found = (await node.mountsAt(publication.path)).at(-1)?.fsType ?? '';
      // The kernel's names differ a little: nfs4 for nfs, ext4 for ext3, fuse.NAME.
      const family = (name: string): string => name.replace(/^fuse\.|\d$/g, '');
      check(family(found) === family(fsType), `a mount of type ${fsType}`, found);
    },
  }),
  scenario({
    id: 'csi/publish/mount-group',
    title: 'With VOLUME_MOUNT_GROUP, the mount or its new files belong to that group',
    source: csiSpec('CreateVolume', 941),
    impact: 'outage',
    consequence: 'The kubelet leaves fsGroup to the driver, so a pod that is not root cannot write.',
    advice: 'Apply volume_mount_group, or stop advertising VOLUME_MOUNT_GROUP.',
    needs: [
      advertises('NodePublishVolume', 'node VOLUME_MOUNT_GROUP'),
      dataPath,
      ({ shared }) =>
        shared.run.sandbox === 'user'
          ? machineLacks('groups in its user namespace', 'run as root')
          : undefined,
    ],
    catches: ['publish-ignores-mount-group'],
    async run(t) {
      const { path } = await publishedWith(t, { mountGroup: MOUNT_GROUP });
      const options = (await t.node.mountsAt(path)).flatMap((mount) => mount.options);
      await t.given(Owner.kept('mount'), () =>
        t.node.access('write to', path, (files) => files.write(`${path}/new`, Buffer.from('new'))),
      );
      const groups = (await t.node.run('stat', '-c', '%g', path, `${path}/new`)).trim().split('\n');
      check(
        groups.includes(MOUNT_GROUP) || options.includes(`gid=${MOUNT_GROUP}`),
        `the group ${MOUNT_GROUP} in the mount's options, on its root or on a new file`,
        `the groups ${groups.join(' and ')}`,
      );
    },
  }),

  scenario({
    id: 'csi/unpublish/not-published',
    title: 'Unpublishing at a path where nothing is published is OK, and leaves the publication elsewhere',
    source: csiSpec('NodeUnpublishVolume', 2584),
    impact: 'outage',
    consequence: 'A pod whose publish was cut short stays Terminating, or another pod loses its mount.',
    advice: 'Answer OK if nothing is at the target path, and touch no other path.',
    needs: [advertises('NodeUnpublishVolume')],
    after: [Owner.unpublish],
    catches: ['unpublish-ignores-path'],
    async run(t) {
      const publication = await (await t.volumes.any()).publish();
      if (!t.node.whyMountsAreHidden) await publication.requireInPlace();
      const request = { ...publication.unpublishRequest, targetPath: await publication.volume.newTarget() };
      await t.given('csi/unpublish/repeated', () =>
        t.csi.ok('NodeUnpublishVolume', request, 'for a path where the volume is not published'),
      );
      if (!t.node.whyMountsAreHidden)
        await publication.mustBeInPlace('after NodeUnpublishVolume for another path');
    },
  }),

  scenario({
    id: 'csi/unstage/not-staged',
    title: 'Unstaging at a path where the volume is not staged is OK, and leaves it staged elsewhere',
    source: csiSpec('NodeUnstageVolume', 2407),
    impact: 'spec-only',
    consequence: 'The kubelet has one staging path for each volume.',
    advice: 'Answer OK if nothing is at the staging path, and touch no other path.',
    needs: [advertises('NodeUnstageVolume')],
    after: [Owner.unstage, Owner.publish],
    catches: ['unstage-ignores-path'],
    async run(t) {
      const volume = await t.volumes.any();
      await volume.stage();
      const request = { volumeId: volume.id, stagingTargetPath: await t.node.stagingFolder() };
      await t.given('csi/unstage/repeated', () =>
        t.csi.ok('NodeUnstageVolume', request, 'for a path where the volume is not staged'),
      );
      await volume.publish({});
    },
  }),
];
