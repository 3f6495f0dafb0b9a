import { defectPrefix } from '../../../fakes/csi-driver/defects/names.js';
import type { Code } from '../../../harness/grpc/status.js';
import { check } from '../../../harness/model/outcomes.js';
import { scenario, type Need } from '../../../harness/model/scenario.js';
import type { Response, Rpc } from '../../../harness/protocol/csi.js';
import { csiSpec } from '../../../testbed/sources.js';
import type { CsiContext, CsiScenario } from '../context.js';
import {
  absentGroup,
  absentSnapshot,
  absentVolume,
  askAboutAbsent,
  type Absent,
} from '../fixtures/absent.js';
import { madeUpId } from '../fixtures/names.js';
import { Owner } from '../fixtures/owners.js';
import { requestAbout } from '../fixtures/requests.js';
import { advertises } from '../needs.js';

const FORM = 'A driver that calls a made-up ID invalid is asked again with the ID of something just deleted.';

interface Extras {
  needs?: Need<CsiContext>[];
  after?: string[];
  alsoAccepted?(t: CsiContext): Code[];
}

function unknown<Thing>(
  id: string,
  rpc: Rpc,
  absent: Absent<Thing>,
  accepted: Code[],
  requestFor: (thing: Thing, t: CsiContext) => object | Promise<object>,
  { needs = [], after, alsoAccepted }: Extras = {},
): CsiScenario {
  return scenario({
    id,
    title: `${rpc} answers ${accepted.join(' or ')} for a ${absent.noun} that does not exist`,
    source: csiSpec(accepted.includes('NOT_FOUND') ? `${rpc} Errors` : rpc),
    impact: 'spec-only',
    consequence: 'Kubernetes sends only IDs that the driver gave it, and retries whichever error it gets.',
    advice: `Answer ${accepted[0]} if there is no such ${absent.noun}.`,
    group: 'has a wrong answer for an ID that it does not know',
    about: FORM,
    needs: [advertises(rpc), ...needs],
    after,
    catches: [`${defectPrefix(rpc)}-mishandles-unknown-${absent.noun.split(' ')[0]}`],
    async run(t) {
      await askAboutAbsent(t, absent, rpc, (thing) => requestFor(thing, t), [
        ...accepted,
        ...(alsoAccepted?.(t) ?? []),
      ]);
    },
  });
}

function unknownVolume(topic: string, rpc: Rpc, accepted: Code[], more?: Extras): CsiScenario {
  return unknown(
    `csi/${topic}/unknown-volume`,
    rpc,
    absentVolume,
    accepted,
    (volume, t) => requestAbout(t, rpc, volume),
    more,
  );
}

/** Such a volume is not attached or staged either, and has no publish context. A driver may notice that first. */
const unprepared = (earlier?: Rpc): Extras => ({
  alsoAccepted({ profile }) {
    if (profile.serves('ControllerPublishVolume')) return ['FAILED_PRECONDITION', 'INVALID_ARGUMENT'];
    return earlier && profile.serves(earlier) ? ['FAILED_PRECONDITION'] : [];
  },
});

async function emptyList<Thing>(
  t: CsiContext,
  absent: Absent<Thing>,
  filter: (thing: Thing) => object,
): Promise<void> {
  const { messages } = await askAboutAbsent(t, absent, 'ListSnapshots', filter, ['OK']);
  const { length } = (messages[0] as Response<'ListSnapshots'>).entries;
  check(length === 0, `no entries for a ${absent.noun} that does not exist`, length);
}

/** Kubernetes knows only real IDs, but the volume may be deleted on the backend while a pod still has it. */
const vanished = (topic: string, rpc: Rpc): CsiScenario =>
  scenario({
    id: `csi/${topic}/vanished-volume`,
    title: `${rpc} is OK for a volume that no longer exists`,
    level: 'should',
    source: csiSpec('ControllerUnpublishVolume', 1403),
    impact: 'outage',
    consequence: 'If a volume is deleted on the backend, Kubernetes retries its teardown for ever.',
    advice: 'Answer OK if there is nothing left to undo.',
    group: 'cannot tear down a volume that has vanished',
    about: 'The specification allows NOT_FOUND too, but Kubernetes takes every error for a failure.',
    needs: [advertises(rpc, 'DeleteVolume')],
    after: [`csi/${topic}/repeated`, ...(topic === 'unpublish' ? ['csi/unpublish/not-published'] : [])],
    catches: [`${defectPrefix(rpc)}-misses-vanished-volume`],
    async run(t) {
      const request = await requestAbout(t, rpc, await absentVolume.deleted(t));
      await t.csi.ok(rpc, request, 'for a volume that has vanished');
    },
  });

export const unknownIdScenarios: CsiScenario[] = [
  vanished('detach', 'ControllerUnpublishVolume'),
  vanished('unstage', 'NodeUnstageVolume'),
  vanished('unpublish', 'NodeUnpublishVolume'),

  unknownVolume('delete-volume', 'DeleteVolume', ['OK']),
  unknownVolume('attach', 'ControllerPublishVolume', ['NOT_FOUND']),
  unknownVolume('detach', 'ControllerUnpublishVolume', ['OK', 'NOT_FOUND']),
  unknownVolume('validate', 'ValidateVolumeCapabilities', ['NOT_FOUND']),
  unknownVolume('get-volume', 'ControllerGetVolume', ['NOT_FOUND']),
  unknownVolume('expand', 'ControllerExpandVolume', ['NOT_FOUND']),
  unknownVolume('modify', 'ControllerModifyVolume', ['NOT_FOUND'], {
    // Parameters that the driver refuses would hide the answer.
    needs: [
      async (t) => {
        await t.volumes.requirePossible('modify');
        return undefined;
      },
    ],
  }),
  unknownVolume('stage', 'NodeStageVolume', ['NOT_FOUND'], unprepared()),
  unknownVolume('unstage', 'NodeUnstageVolume', ['OK', 'NOT_FOUND']),
  unknownVolume('publish', 'NodePublishVolume', ['NOT_FOUND'], unprepared('NodeStageVolume')),
  unknownVolume('unpublish', 'NodeUnpublishVolume', ['OK', 'NOT_FOUND']),
  unknownVolume('stats', 'NodeGetVolumeStats', ['NOT_FOUND']),
  unknownVolume('node-expand', 'NodeExpandVolume', ['NOT_FOUND']),
  unknown(
    'csi/clone/unknown-source',
    'CreateVolume',
    absentVolume,
    ['NOT_FOUND'],
    (source, { volumes }) =>
      volumes.request({ volumeContentSource: volumes.copyRequest(source).volumeContentSource }),
    { needs: [advertises('controller CLONE_VOLUME')], after: [Owner.clone] },
  ),
  unknown(
    'csi/restore/unknown-source',
    'CreateVolume',
    absentSnapshot,
    ['NOT_FOUND'],
    (snapshotId, { volumes }) =>
      volumes.request({ volumeContentSource: { type: { case: 'snapshot', value: { snapshotId } } } }),
    { needs: [advertises('CreateSnapshot')], after: [Owner.restore] },
  ),
  unknown('csi/delete-snapshot/unknown-snapshot', 'DeleteSnapshot', absentSnapshot, ['OK'], (snapshotId) => ({
    snapshotId,
  })),
  unknown(
    'csi/get-snapshot/unknown-snapshot',
    'GetSnapshot',
    absentSnapshot,
    ['NOT_FOUND'],
    (snapshotId) => ({ snapshotId }),
  ),
  unknown(
    'csi/allocated/unknown-snapshot',
    'GetMetadataAllocated',
    absentSnapshot,
    ['NOT_FOUND'],
    (snapshotId) => ({ snapshotId }),
  ),
  unknown(
    'csi/delta/unknown-snapshot',
    'GetMetadataDelta',
    absentSnapshot,
    ['NOT_FOUND'],
    async (baseSnapshotId, t) => ({
      baseSnapshotId,
      targetSnapshotId: (await t.snapshots.of(await t.volumes.any('block'))).snapshotId,
    }),
  ),
  unknown(
    'csi/delete-group/unknown-group',
    'DeleteVolumeGroupSnapshot',
    absentGroup,
    ['OK'],
    (members) => members,
  ),
  unknown(
    'csi/get-group/unknown-group',
    'GetVolumeGroupSnapshot',
    absentGroup,
    ['NOT_FOUND'],
    (members) => members,
  ),

  scenario({
    id: 'csi/list-snapshots/unknown-snapshot',
    title: 'ListSnapshots with a filter for a snapshot that does not exist gives an empty list',
    source: csiSpec('ListSnapshots', 2085),
    impact: 'spec-only',
    consequence: 'The snapshotter treats an error and an empty list alike.',
    advice: 'Answer OK with no entries.',
    group: 'has a wrong answer for an ID that it does not know',
    about: FORM,
    needs: [advertises('ListSnapshots')],
    catches: ['list-snapshots-mishandles-unknown-snapshot'],
    run: (t) => emptyList(t, absentSnapshot, (snapshotId) => ({ snapshotId })),
  }),
  scenario({
    id: 'csi/list-snapshots/unknown-volume',
    title: 'ListSnapshots with a filter for a volume that does not exist gives an empty list',
    source: csiSpec('ListSnapshots', 2085),
    impact: 'spec-only',
    consequence: 'Kubernetes filters snapshots only by their ID.',
    advice: 'Answer OK with no entries.',
    group: 'has a wrong answer for an ID that it does not know',
    about: FORM,
    needs: [advertises('ListSnapshots')],
    catches: ['list-snapshots-mishandles-unknown-volume'],
    run: (t) => emptyList(t, absentVolume, ({ id }) => ({ sourceVolumeId: id })),
  }),

  scenario({
    id: 'csi/create-snapshot/unknown-volume',
    title: 'No snapshot is made of a volume that does not exist',
    source: csiSpec('CreateSnapshot', 1930),
    impact: 'spec-only',
    consequence: 'Kubernetes takes snapshots only of volumes that the driver gave it.',
    advice: 'Answer NOT_FOUND if there is no such volume.',
    group: 'has a wrong answer for an ID that it does not know',
    about: 'The specification names no code for this, so any error will do.',
    needs: [advertises('CreateSnapshot')],
    catches: ['snapshot-of-nothing', 'snapshot-of-nothing-is-pending'],
    async run({ csi, snapshots, settings }) {
      await csi.fails(
        'CreateSnapshot',
        snapshots.request({ id: settings.missingVolumeId ?? madeUpId() }),
        'for a volume that does not exist',
      );
    },
  }),

  scenario({
    id: 'csi/attach/unknown-node',
    title: 'ControllerPublishVolume answers NOT_FOUND for a node that does not exist',
    source: csiSpec('ControllerPublishVolume', 1386),
    impact: 'spec-only',
    consequence: 'Kubernetes attaches only to node IDs that the driver gave it.',
    advice: 'Answer NOT_FOUND if there is no such node.',
    group: 'has a wrong answer for an ID that it does not know',
    about: 'Without --missing-node-id the ID is made up, so INVALID_ARGUMENT is accepted too.',
    needs: [advertises('ControllerPublishVolume')],
    catches: ['attach-accepts-unknown-node'],
    async run({ csi, volumes, settings: { missingNodeId } }) {
      const request = {
        ...(await (await volumes.any()).attachRequest()),
        nodeId: missingNodeId ?? madeUpId(),
      };
      await csi.expect(
        'ControllerPublishVolume',
        request,
        missingNodeId ? ['NOT_FOUND'] : ['NOT_FOUND', 'INVALID_ARGUMENT'],
        'for a node that does not exist',
      );
    },
  }),
];
