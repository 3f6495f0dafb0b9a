// What is left when all other scenarios have cleaned up. What a failed one left is that one's to report.
import { blockedBy, notAdvertised, Violation } from '../../../harness/model/outcomes.js';
import { scenario, type Scenario, type ScenarioDefinition } from '../../../harness/model/scenario.js';
import { loopDevicesOnDisks } from '../../../harness/sandbox/loop-devices.js';
import { isWithin } from '../../../harness/sandbox/mount-table.js';
import { pollUntil } from '../../../harness/support/wait.js';
import { sidecarIn } from '../../../testbed/cluster/observer.js';
import { stepsOf } from '../../../testbed/cluster/timeline.js';
import { csiSpec, kubernetesDocs } from '../../../testbed/sources.js';
import { lagMs, listVolumes } from '../backend.js';
import type { Context } from '../context.js';
import { Fixture, LEFTOVERS_TAG } from '../fixture.js';
import { REGISTERS } from '../for-each.js';
import { describeObject, namesOf, type Ledger, type Volume } from '../ledger.js';
import { persistentVolumes } from '../sources.js';
import { podWithClaim } from '../steps.js';
import { TestPod } from '../test-pod.js';
import { LEAKS_VOLUME } from './provisioning.js';

/** A sidecar ends when its driver has, or when it has lost its lease. */
const FOLLOWS_ANOTHER = /Lost connection|stopped leading/i;

const lastUses = new WeakMap<Ledger, Promise<void>>();

/** One more pod, so that there is something to judge however few scenarios were selected. */
async function useOnce(context: Context): Promise<void> {
  const all = [...context.subjects.classes, ...context.subjects.inline];
  const subject = all.find(({ brokenBy }) => !brokenBy);
  const brokenBy =
    all.find((one) => one.brokenBy && one.driver === subject?.driver)?.brokenBy ?? all[0]?.brokenBy;
  if (!subject || (brokenBy && !subject.storageClass))
    throw brokenBy ? blockedBy(brokenBy) : notAdvertised('a way to get a volume');
  const fixture = new Fixture(context, subject, LEFTOVERS_TAG);
  try {
    await (subject.storageClass
      ? podWithClaim(fixture)
      : TestPod.start(fixture, { mounts: { data: { source: 'inline' } } }));
  } catch (error) {
    fixture.owner.hasFailed = true;
    // The others have left enough to judge.
    if (!(error instanceof Violation) || context.ledger.podUids.size === 1) throw error;
  } finally {
    await fixture.end();
  }
  await context.ledger.awaitQuiet(context);
}

async function afterAll(context: Context): Promise<void> {
  await context.given(REGISTERS);
  if (!lastUses.has(context.ledger)) lastUses.set(context.ledger, useOnce(context));
  await lastUses.get(context.ledger);
}

/** The volumes that Kubernetes takes for deleted. */
function deletedVolumes({ ledger, deployment }: Context): Volume[] {
  const all = [...ledger.volumes.values()];
  const kept = all.filter(
    ({ name, owner }) => owner.hasFailed || deployment.observer.objects.PersistentVolume.has(name),
  );
  return all.filter(({ handle }) => !kept.some((volume) => volume.handle === handle));
}

const objectsLeft = ({ ledger }: Context, ...kinds: string[]): string[] =>
  ledger
    .remaining(({ hasFailed }) => !hasFailed)
    .filter(({ kind }) => kinds.includes(kind))
    .map(describeObject);

async function listed(context: Context): Promise<{ handle: string; nodes: string[] }[]> {
  const lists = await Promise.all(
    [...context.drivers.values()].map((driver) => listVolumes(context, driver)),
  );
  const deleted = deletedVolumes(context).map(({ handle }) => handle);
  return lists
    .flatMap((entries) => entries ?? [])
    .map(({ volume, status }) => ({ handle: volume?.volumeId ?? '', nodes: status?.publishedNodeIds ?? [] }))
    .filter(({ handle }) => deleted.includes(handle));
}

interface Leftover extends Omit<ScenarioDefinition<Context>, 'run'> {
  what: string;
  find(context: Context): Promise<string[]> | string[];
}

const nothingLeft = ({ what, find, ...definition }: Leftover): Scenario<Context> =>
  scenario({
    ...definition,
    phase: 'review',
    async run(context) {
      await afterAll(context);
      let left: string[] = [];
      const polling = {
        timeoutMs: lagMs(context),
        signal: context.signal,
        fastestMs: 250,
        slowestMs: 1000,
      };
      if (await pollUntil(async () => (left = await find(context)).length === 0, polling))
        return `after ${context.ledger.podUids.size} pods`;
      const volumes = [...context.ledger.volumes.values()].filter((volume) =>
        namesOf(volume).some((name) => left[0]!.includes(name)),
      );
      const entries = context.deployment.observer.timeline.about([
        ...volumes.flatMap(namesOf),
        ...(left[0]!.match(/[a-z-]+-\d{4}\b/) ?? []),
      ]);
      throw new Violation(
        `no ${what} to be left`,
        left.length > 1 ? `${left[0]}, and ${left.length - 1} more` : left[0]!,
        {
          steps: stepsOf(entries, entries[0]?.at ?? 0),
          findings: left.slice(1).map((message) => ({ message })),
        },
      );
    },
  });

export const leftoverScenarios: Scenario<Context>[] = [
  nothingLeft({
    id: 'cluster/leftovers/no-mounts',
    title: 'No pod of the tests is left, and no mount of their volumes',
    what: 'pod and no mount',
    source: csiSpec('NodeUnstageVolume'),
    impact: 'leak',
    consequence: 'Mounts pile up on the nodes, and hold on to storage that is meant to be free.',
    advice: 'Undo each mount of staging and publishing, also those at paths of your own.',
    catches: ['leaves-a-mount-of-its-own'],
    find(context) {
      const pods = [...context.ledger.podUids].filter(([, owner]) => !owner.hasFailed).map(([uid]) => uid);
      const names = [...deletedVolumes(context).flatMap(namesOf), ...pods];
      const mounts = context.deployment.nodes.flatMap(({ name, machine }) =>
        machine
          .mounts()
          // What a driver keeps in its backend is for the list of volumes to show.
          .filter(
            ({ target }) =>
              !Object.keys(machine.layout.sharedFolders).some((folder) => isWithin(folder, target)),
          )
          .filter(({ target, root, source }) =>
            names.some((one) => `${target} ${root} ${source}`.includes(one)),
          )
          .map(({ target }) => `a mount at ${target} on ${name}`),
      );
      return [...objectsLeft(context, 'Pod'), ...mounts];
    },
  }),
  nothingLeft({
    id: 'cluster/leftovers/no-attachments',
    title: 'No volume of the tests is still attached',
    what: 'attachment',
    source: csiSpec('ControllerUnpublishVolume'),
    impact: 'leak',
    consequence: "Attachments pile up until the node's limit is reached.",
    advice: 'Detach in ControllerUnpublishVolume, and answer OK for a volume or a node that is gone.',
    catches: ['forgets-to-detach'],
    find: async (context) => [
      ...objectsLeft(context, 'VolumeAttachment'),
      ...(await listed(context)).flatMap(({ handle, nodes }) =>
        nodes.map((node) => `${handle} on ${node}, in ListVolumes`),
      ),
    ],
  }),
  nothingLeft({
    id: 'cluster/leftovers/no-volumes',
    title: 'No volume and no snapshot of the tests is left',
    what: 'volume and no snapshot',
    source: persistentVolumes('Delete'),
    ...LEAKS_VOLUME,
    about: 'It looks at the objects, and at ListVolumes where the driver has that.',
    catches: ['keeps-deleted-volumes'],
    find: async (context) => [
      // A pod or an attachment that is stuck keeps its volume.
      ...(objectsLeft(context, 'Pod', 'VolumeAttachment').length > 0
        ? []
        : objectsLeft(context, 'PersistentVolume', 'VolumeSnapshotContent')),
      ...(await listed(context)).map(({ handle }) => `${handle}, in ListVolumes`),
    ],
  }),
  nothingLeft({
    id: 'cluster/leftovers/no-loop-devices',
    title: 'No loop device is left on a volume of the tests',
    what: 'loop device',
    source: csiSpec('NodeUnstageVolume'),
    impact: 'leak',
    consequence: "Loop devices pile up on the nodes, and a deleted volume's room is never freed.",
    advice: 'Detach the loop device when the volume is unstaged or deleted.',
    catches: ['leaves-a-loop-device'],
    async find(context) {
      const names = deletedVolumes(context).flatMap(namesOf);
      const devices = await loopDevicesOnDisks(context.deployment.disks.map(({ device }) => device));
      return devices
        .filter(({ backingFile }) => names.some((name) => backingFile.includes(name)))
        .map(({ device, backingFile }) => `${device} on ${backingFile}`);
    },
  }),
  scenario({
    id: 'cluster/deployment/keeps-running',
    title: 'No container of the deployment crashes, or fails its liveness probe',
    source: kubernetesDocs(
      'Pod Lifecycle, Container restart policy',
      'concepts/workloads/pods/pod-lifecycle/#restart-policy',
    ),
    impact: 'outage',
    consequence: 'Each crash holds up all volumes of the node or the cluster, for longer each time.',
    advice: 'Find the cause in the log, and answer with an error in place of ending.',
    about:
      'It does not count what ends while the deployment starts or is disrupted, nor a sidecar that has lost its driver.',
    phase: 'review',
    catches: ['crashes-after-unpublishing'],
    async run(context) {
      await afterAll(context);
      const { deployment, expectedOutages } = context;
      const [crash, ...others] = deployment.observer.endings.filter(
        ({ at, isUnexpected, container }) =>
          isUnexpected &&
          !expectedOutages.some(({ from, to }) => at >= from && at <= to) &&
          !(sidecarIn(container) && container.log.tail().some((line) => FOLLOWS_ANOTHER.test(line))),
      );
      if (!crash) return;
      const [start, { label, pod, log }] = [crash.at - 3000, crash.container];
      const entries = deployment.observer.timeline
        .about([pod.name, 'Volume'], start)
        .filter(({ at }) => at <= crash.at + 100);
      throw new Violation('each container to keep running', `that ${label} ${crash.how}`, {
        steps: stepsOf(entries, start),
        log: log.tail(40),
        findings: others.map(({ container, how }) => ({ message: `${container.label} ${how}` })),
      });
    },
  }),
];
