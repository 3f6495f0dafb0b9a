// Every call that changes something: repeated, and raced against itself.
import { defectPrefix } from '../../../fakes/csi-driver/defects/names.js';
import { check } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Response, Rpc } from '../../../harness/protocol/csi.js';
import { allEnded } from '../../../harness/support/pool.js';
import { csiSpec } from '../../../testbed/sources.js';
import { describeAnswer, stepOf, TRANSIENT, type AnswerTo } from '../client/exchange.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { Owner } from '../fixtures/owners.js';
import {
  groupFacts,
  mustAgree,
  snapshotFacts,
  sorted,
  volumeFacts,
  type Facts,
} from '../fixtures/replies.js';
import { requestAbout, volumeReadyFor } from '../fixtures/requests.js';
import { membersOf } from '../fixtures/snapshots.js';
import { mustNotStack } from '../fixtures/stacked-mounts.js';
import { atTheRightMoment } from '../fixtures/timing.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises } from '../needs.js';

const RACERS = 4;

interface Mutation<Name extends Rpc = Rpc> {
  topic: string;
  rpc: Name;
  /** Where the specification says that it is idempotent. */
  line: number;

  /** The first of these owns the call itself. */
  owners: [string, ...string[]];
  request?(t: CsiContext): Promise<object>;
  /** What every reply has to agree on. */
  outcome?(reply: Response<Name>): Facts;
  /** The field with the path that the call mounts or unmounts, and how many mounts belong there. */
  mounts?: ['stagingTargetPath' | 'targetPath', 0 | 1];
  catchesRepeat?: string[];
}

const mutation = <Name extends Rpc>(entry: Mutation<Name>): Mutation => entry as unknown as Mutation;

const MUTATIONS: Mutation[] = [
  mutation({
    topic: 'create-volume',
    rpc: 'CreateVolume',
    line: 777,
    owners: [Owner.create],
    request: (t) => t.volumes.request(),
    outcome: ({ volume }) => volumeFacts(volume),
    catchesRepeat: ['create-makes-second-volume', 'repeated-create-omits-topology'],
  }),
  mutation({ topic: 'delete-volume', rpc: 'DeleteVolume', line: 1274, owners: [Owner.delete] }),
  mutation({
    topic: 'attach',
    rpc: 'ControllerPublishVolume',
    line: 1318,
    owners: [Owner.attach, Owner.detach],
    outcome: ({ publishContext }) => ({ publish_context: JSON.stringify(sorted(publishContext)) }),
    catchesRepeat: ['attach-changes-context'],
  }),
  mutation({ topic: 'detach', rpc: 'ControllerUnpublishVolume', line: 1401, owners: [Owner.detach] }),
  mutation({
    topic: 'create-snapshot',
    rpc: 'CreateSnapshot',
    line: 1898,
    owners: [Owner.snapshot],
    outcome: ({ snapshot }) => snapshotFacts(snapshot),
    catchesRepeat: ['repeated-snapshot-omits-size'],
  }),
  mutation({
    topic: 'delete-snapshot',
    rpc: 'DeleteSnapshot',
    line: 2046,
    owners: [Owner.deleteSnapshot],
    request: async (t) => ({ snapshotId: (await t.snapshots.of(await t.volumes.any())).snapshotId }),
  }),
  mutation({
    topic: 'expand',
    rpc: 'ControllerExpandVolume',
    line: 2204,
    owners: [Owner.expand],
    async request(t) {
      await t.volumes.requirePossible('expand');
      return (await t.volumes.to('expand')).expandRequest();
    },
    outcome: ({ capacityBytes }) => ({ capacity_bytes: String(capacityBytes) }),
    catchesRepeat: ['expand-adds-up'],
  }),
  mutation({
    topic: 'modify',
    rpc: 'ControllerModifyVolume',
    line: 1675,
    owners: [Owner.modify],
    async request(t) {
      await t.volumes.requirePossible('modify');
      return (await t.volumes.to('modify')).modifyRequest();
    },
  }),
  mutation({
    topic: 'stage',
    rpc: 'NodeStageVolume',
    line: 2324,
    owners: [Owner.stage],
    mounts: ['stagingTargetPath', 1],
    catchesRepeat: ['stage-mounts-again'],
  }),
  mutation({
    topic: 'unstage',
    rpc: 'NodeUnstageVolume',
    line: 2406,
    owners: [Owner.unstage, Owner.unstaged],
    mounts: ['stagingTargetPath', 0],
  }),
  mutation({
    topic: 'publish',
    rpc: 'NodePublishVolume',
    line: 2457,
    owners: [Owner.publish, 'csi/publish/mounted-once'],
    mounts: ['targetPath', 1],
    catchesRepeat: ['publish-mounts-again'],
  }),
  mutation({
    topic: 'unpublish',
    rpc: 'NodeUnpublishVolume',
    line: 2584,
    owners: [Owner.unpublish, Owner.unmounted],
    mounts: ['targetPath', 0],
  }),
  mutation({
    topic: 'node-expand',
    rpc: 'NodeExpandVolume',
    line: 2855,
    owners: [Owner.nodeExpand],
    async request(t) {
      const volume = await t.volumes.to('expand');
      await volume.expand();
      const publication = await volume.publish();
      await publication.expand();
      return publication.expandRequest;
    },
  }),
  mutation({
    topic: 'create-group',
    rpc: 'CreateVolumeGroupSnapshot',
    line: 2988,
    owners: [Owner.group],
    async request(t) {
      const sources = [await t.volumes.shared(), await t.volumes.shared()];
      await t.snapshots.groupOf(sources);
      return t.snapshots.groupRequest(sources);
    },
    outcome: ({ groupSnapshot }) => groupFacts(groupSnapshot),
    catchesRepeat: ['repeated-group-omits-members'],
  }),
  mutation({
    topic: 'delete-group',
    rpc: 'DeleteVolumeGroupSnapshot',
    line: 3090,
    owners: [Owner.deleteGroup],
    request: async (t) => membersOf(await t.snapshots.groupOf([await t.volumes.shared()])),
  }),
];

async function prepare(t: CsiContext, { rpc, owners, request }: Mutation): Promise<[object, TestVolume?]> {
  await t.given(owners[0]);
  if (request) return [await request(t)];
  const volume = await volumeReadyFor(t, rpc);
  return [await requestAbout(t, rpc, volume), volume];
}

async function countMounts(t: CsiContext, { mounts }: Mutation, request: object): Promise<number> {
  if (!mounts || t.node.whyMountsAreHidden) return 0;
  return (await t.node.mountsAt((request as Record<string, string>)[mounts[0]]!)).length;
}

function checkAgreement({ rpc, outcome }: Mutation, replies: Response<Rpc>[]): void {
  const [first = {}, ...later] = replies.map((reply) => outcome?.(reply) ?? {});
  for (const other of later) mustAgree(first, other, `from each ${rpc}`);
}

function repeated(entry: Mutation): CsiScenario {
  const { topic, rpc, line, owners, mounts, catchesRepeat = [] } = entry;
  return scenario({
    id: `csi/${topic}/repeated`,
    title: `${rpc} sent again succeeds, with the same outcome`,
    source: csiSpec(rpc, line),
    impact: 'outage',
    consequence:
      'Kubernetes repeats calls even when nothing went wrong, and the volume then gets stuck or exists twice.',
    advice: `Check whether ${rpc} is already done, and then answer as you did the first time.`,
    needs: [advertises(rpc)],
    catches: [`${defectPrefix(rpc)}-fails-when-repeated`, ...catchesRepeat],
    async run(t) {
      const [request, volume] = await prepare(t, entry);
      const replies = [await t.given(owners[0], () => t.csi.ok(rpc, request))];
      const before = await countMounts(t, entry, request);
      for (const when of ['when it is repeated', 'when it is repeated again'])
        replies.push(await t.csi.ok(rpc, request, when));
      checkAgreement(entry, replies);
      if (mounts?.[1] === 1) await mustNotStack(t, volume!, request, before, `after a repeated ${rpc}`);
    },
  });
}

export function race(t: CsiContext, rpc: Rpc, request: object): Promise<AnswerTo<Rpc>[]> {
  return allEnded(Array.from({ length: RACERS }, () => t.csi.once(rpc, request)));
}

/** Keeps, for csi/concurrency/graceful, an answer that neither succeeds nor asks for a retry. */
export function noteWrongRaceAnswer(
  t: CsiContext,
  rpc: Rpc,
  request: object,
  answers: AnswerTo<Rpc>[],
): void {
  // A backend may limit how many calls it takes at once.
  const reply = answers.find(({ code }) => !/^(OK|RESOURCE_EXHAUSTED)$/.test(code) && !TRANSIENT.has(code));
  if (!reply) return;
  const step = stepOf({ rpc, request, scenario: t.id, reply });
  t.shared.audit.note('race-code', rpc, () => ({
    message: `${rpc}: ${describeAnswer(reply)}`,
    scenarios: [t.id],
    step,
  }));
}

function raced(entry: Mutation): CsiScenario {
  const { topic, rpc, owners, mounts } = entry;
  return scenario({
    id: `csi/${topic}/raced`,
    title: `${RACERS} identical ${rpc} calls at once have the same effect as a single one`,
    level: 'should',
    source: csiSpec('Concurrency', 458),
    impact: rpc.startsWith('Create') || mounts?.[1] ? 'leak' : 'outage',
    consequence:
      'A retry that overtakes a slow call leaves a second volume, snapshot or mount, or a broken record.',
    advice: 'Hold a lock for each name or ID, and answer ABORTED while it is taken.',
    group: "lets equal calls at once get in each other's way",
    about:
      'Any of the calls may be refused. The retry after them has to succeed, and to agree with those that did.',
    needs: [advertises(rpc)],
    after: owners,
    // A driver that dies of this race would do so in every other, and it has to be known of which.
    phase: rpc === 'CreateVolume' ? 'alone' : 'normal',
    catches: [`${defectPrefix(rpc)}-races`, ...(topic === 'publish' ? ['stacked-publishes-are-wiped'] : [])],
    run: atTheRightMoment(async (t) => {
      const [request, volume] = await prepare(t, entry);
      const answers = await race(t, rpc, request);
      const afterRace = async (): Promise<void> => {
        const retry = await t.csi.ok(rpc, request, 'after concurrent calls');
        checkAgreement(entry, [...answers.flatMap(({ messages }) => messages), retry]);
        const when = `after concurrent ${rpc} calls`;
        if (mounts?.[1] === 1) return mustNotStack(t, volume!, request, 1, when);
        const count = await countMounts(t, entry, request);
        check(count === 0, `no mount at the path ${when}`, count);
      };
      await t.given(`csi/${topic}/repeated`, afterRace);
      noteWrongRaceAnswer(t, rpc, request, answers);
    }),
  });
}

export const idempotencyScenarios: CsiScenario[] = MUTATIONS.flatMap((entry) => [
  repeated(entry),
  raced(entry),
]);
