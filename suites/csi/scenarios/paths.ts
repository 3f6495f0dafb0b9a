// The paths that real orchestrators send.
import { join } from 'node:path/posix';
import { check, notApplicable } from '../../../harness/model/outcomes.js';
import { scenario, type Need } from '../../../harness/model/scenario.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { asKubernetes } from '../fixtures/kubernetes.js';
import { MOUNT_STEPS } from '../fixtures/owners.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises, dataPath, since } from '../needs.js';

const LONGEST_NAME = 200;

/** Takes a volume through stage, publish, a repeat, unpublish and unstage, at these paths or else at its own. */
async function roundTrip(
  t: CsiContext,
  volume: TestVolume,
  paths?: [staging: string, target: string],
): Promise<void> {
  const sees = !t.node.whyMountsAreHidden;
  await volume.stage(paths ? { stagingTargetPath: paths[0] } : {});
  const publication = await volume.publish(paths ? { targetPath: paths[1] } : {});
  if (sees) await publication.mustBeInPlace();
  const count = async (): Promise<number> => (sees ? (await t.node.mountsAt(publication.path)).length : 0);
  const before = await count();
  await t.given('csi/publish/repeated', async () => {
    await t.csi.ok('NodePublishVolume', publication.request, 'when it is repeated');
    const after = await count();
    check(after === before, `${before} mount(s) at the path after a repeat`, after);
  });
  await publication.unpublish(false);
  if (sees) await publication.mustBeUnmounted('after NodeUnpublishVolume');
  await volume.unstage(false);
  if (sees) await volume.mustBeUnstaged('after NodeUnstageVolume');
}

/** `below` gives the rest of each path, from the folder that it starts in. */
async function roundTripBelow(t: CsiContext, below: (folder: string) => string): Promise<void> {
  const [staging, target] = [await t.node.ownFolder(), await t.node.ownFolder()].map((folder) =>
    join(folder, below(folder)),
  ) as [string, string];
  await t.node.files.makeFolder(staging);
  await t.node.files.makeFolder(join(target, '..'));
  await roundTrip(t, await t.volumes.any(), [staging, target]);
}

/** The same in a kubelet's folder of the scenario's own. */
export async function roundTripIn(t: CsiContext, folder: string): Promise<void> {
  const volume = await t.volumes.any();
  if (asKubernetes(t.settings)) return roundTrip(t, Object.assign(volume, { kubeletFolder: folder }));
  for (const name of ['staging', 'pod']) await t.node.files.makeFolder(join(folder, name));
  return roundTrip(t, volume, [join(folder, 'staging'), join(folder, 'pod/mount')]);
}

const withShortPaths: Need<CsiContext> = ({ settings }) =>
  asKubernetes(settings) ? notApplicable("in this profile, every path is as long as a kubelet's") : undefined;

const ofLength =
  (bytes: number) =>
  (folder: string): string =>
    Array.from({ length: Math.max(1, bytes - Buffer.byteLength(folder) - 1) }, (_, index) =>
      index % LONGEST_NAME === 100 ? '/' : 'p',
    )
      .join('')
      .replace(/\/$/, 'p');

const SHORT = 'csi/paths/128-bytes';
const KUBELET = 'csi/paths/kubelet-length';

export const pathScenarios: CsiScenario[] = [
  scenario({
    id: SHORT,
    title: 'Paths of 128 bytes work',
    source: csiSpec('NodePublishVolume', 2509),
    impact: 'outage',
    consequence: "No pod starts, since a kubelet's paths are longer than that.",
    advice: 'Accept paths as long as the system allows.',
    needs: [advertises('NodePublishVolume'), withShortPaths],
    after: MOUNT_STEPS,
    catches: ['paths-end-at-100-bytes'],
    run: (t) => roundTripBelow(t, ofLength(128)),
  }),
  scenario({
    id: KUBELET,
    title: "Paths of 300 bytes work, as a kubelet's can be that long",
    level: 'interop',
    source: csiSpec('NodePublishVolume', 2508),
    impact: 'outage',
    consequence: "A pod does not start if the names of its volume or of the kubelet's folder are long.",
    advice: 'Accept paths as long as the system allows.',
    needs: [advertises('NodePublishVolume'), withShortPaths],
    after: [SHORT, ...MOUNT_STEPS],
    catches: ['paths-end-at-128-bytes'],
    run: (t) => roundTripBelow(t, ofLength(300)),
  }),
  scenario({
    id: 'csi/paths/very-long',
    title: 'Paths of 1,000 bytes work',
    level: 'should',
    source: csiSpec('NodePublishVolume', 2508),
    impact: 'spec-only',
    consequence: "A kubelet's paths are much shorter.",
    advice: 'Accept paths as long as the system allows.',
    group: 'cannot take every path that is allowed',
    needs: [since('1.4'), advertises('NodePublishVolume')],
    after: [SHORT, KUBELET, ...MOUNT_STEPS],
    catches: ['paths-end-at-512-bytes'],
    run: (t) => roundTripBelow(t, ofLength(1000)),
  }),
  scenario({
    id: 'csi/paths/with-spaces',
    title: 'Paths with spaces work',
    source: csiSpec('NodePublishVolume', 2513),
    impact: 'spec-only',
    consequence: "A kubelet's paths have no spaces.",
    advice: 'Unescape the paths of the mount table before you compare them.',
    group: 'cannot take every path that is allowed',
    about: 'The mount table writes a space as \\040, which trips a driver that compares it as it stands.',
    needs: [advertises('NodePublishVolume')],
    after: MOUNT_STEPS,
    catches: ['unpublish-misreads-spaces'],
    run: (t) => roundTripBelow(t, () => 'my pods/volume 1'),
  }),
  scenario({
    id: 'csi/paths/non-ascii',
    title: 'Paths outside ASCII, and with the punctuation of a kubelet, work',
    source: csiSpec('NodePublishVolume', 2513),
    impact: 'spec-only',
    consequence: "A kubelet's paths are in ASCII.",
    advice: 'Treat a path as bytes.',
    group: 'cannot take every path that is allowed',
    needs: [advertises('NodePublishVolume')],
    after: MOUNT_STEPS,
    catches: ['paths-must-be-ascii'],
    run: (t) => roundTripBelow(t, () => 'kubernetes.io~csi/données@卷,a=b+c'),
  }),
  scenario({
    id: 'csi/paths/nearly-equal',
    title: 'Two volumes do not affect each other when one path is a prefix of the other',
    source: csiSpec('NodeUnpublishVolume', 2577),
    impact: 'spec-only',
    consequence: "None of a kubelet's paths starts with another.",
    advice: 'Compare whole paths.',
    needs: [advertises('NodePublishVolume'), dataPath],
    after: MOUNT_STEPS,
    catches: ['unpublish-matches-prefix'],
    async run(t) {
      const longer = await (await t.volumes.any()).publish({ targetPath: await t.node.target('volume-10') });
      const shorter = await (await t.volumes.any()).publish({ targetPath: await t.node.target('volume-1') });
      await shorter.mustBeInPlace('while another volume is at a longer path that starts with it');
      await shorter.unpublish(false);
      await shorter.mustBeUnmounted('after NodeUnpublishVolume');
      await longer.mustBeInPlace('after a volume at a shorter path was unpublished');
    },
  }),
  scenario({
    id: 'csi/paths/symlinked-folder',
    title: "Paths work where the kubelet's folder is a symbolic link",
    level: 'interop',
    source: csiSpec('NodePublishVolume'),
    impact: 'outage',
    consequence:
      'On a node whose kubelet folder is a link, mounts stack up or stay, and pods stay Terminating.',
    advice: 'Resolve a path before you look for it in the mount table.',
    about: 'The mount table then shows other paths than the requests do.',
    needs: [advertises('NodePublishVolume'), dataPath],
    after: MOUNT_STEPS,
    catches: ['unpublish-misses-symlinked-mount'],
    async run(t) {
      const folder = await t.node.ownFolder();
      await t.node.files.makeFolder(join(folder, 'real'));
      await t.node.run('ln', '-s', 'real', join(folder, 'kubelet'));
      await roundTripIn(t, join(folder, 'kubelet'));
    },
  }),
];
