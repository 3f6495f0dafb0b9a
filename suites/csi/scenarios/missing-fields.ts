// Each request is valid but for the one field, and is about a real volume where that matters.
import type { Code } from '../../../harness/grpc/status.js';
import { flagName } from '../../../harness/options/spec.js';
import type { Rpc } from '../../../harness/protocol/csi.js';
import type { CsiContext } from '../context.js';
import type { CapabilityInit } from '../fixtures/capability.js';
import { madeUpId } from '../fixtures/names.js';
import { requestAbout, volumeOrStandIn } from '../fixtures/requests.js';
import { defectPrefix, section, type CsiScenario } from '../scenario.js';

const CAPABILITY = ['volumeCapability', 'accessMode', 'accessType'];

/** Each call's topic, and its REQUIRED fields. */
const REQUIRED: [topic: string, rpc: Rpc, fields: string[]][] = [
  [
    'create-volume',
    'CreateVolume',
    ['name', 'volumeCapabilities', 'accessMode', 'accessType', 'sourceType', 'sourceId'],
  ],
  ['delete-volume', 'DeleteVolume', ['volumeId']],
  ['attach', 'ControllerPublishVolume', ['volumeId', 'nodeId', ...CAPABILITY]],
  ['detach', 'ControllerUnpublishVolume', ['volumeId']],
  ['validate', 'ValidateVolumeCapabilities', ['volumeId', 'volumeCapabilities']],
  ['get-volume', 'ControllerGetVolume', ['volumeId']],
  ['expand', 'ControllerExpandVolume', ['volumeId', 'capacityRange']],
  ['modify', 'ControllerModifyVolume', ['volumeId', 'mutableParameters']],
  ['create-snapshot', 'CreateSnapshot', ['name', 'sourceVolumeId']],
  ['delete-snapshot', 'DeleteSnapshot', ['snapshotId']],
  ['get-snapshot', 'GetSnapshot', ['snapshotId']],
  ['stage', 'NodeStageVolume', ['volumeId', 'stagingTargetPath', ...CAPABILITY]],
  ['unstage', 'NodeUnstageVolume', ['volumeId', 'stagingTargetPath']],
  ['publish', 'NodePublishVolume', ['volumeId', 'targetPath', ...CAPABILITY]],
  ['unpublish', 'NodeUnpublishVolume', ['volumeId', 'targetPath']],
  ['stats', 'NodeGetVolumeStats', ['volumeId', 'volumePath']],
  ['node-expand', 'NodeExpandVolume', ['volumeId', 'volumePath']],
  ['create-group', 'CreateVolumeGroupSnapshot', ['name', 'sourceVolumeIds']],
  ['delete-group', 'DeleteVolumeGroupSnapshot', ['groupSnapshotId']],
  ['get-group', 'GetVolumeGroupSnapshot', ['groupSnapshotId']],
  ['allocated', 'GetMetadataAllocated', ['snapshotId']],
  ['delta', 'GetMetadataDelta', ['baseSnapshotId', 'targetSnapshotId']],
  ['volume-health', 'ControllerGetVolumeHealth', ['volumeId']],
  ['node-health', 'NodeGetVolumeHealth', ['volumeId']],
];

async function validRequest(t: CsiContext, rpc: Rpc, field: string): Promise<object> {
  if (rpc === 'CreateVolume') return t.volumes.request();
  if (rpc === 'GetMetadataDelta') {
    const { snapshotId } = await t.snapshots.of(await t.volumes.any('block'));
    return { baseSnapshotId: snapshotId, targetSnapshotId: snapshotId };
  }
  if (/snapshotId$/i.test(field)) return {};
  const needsNoVolume = /volumeIds?$/i.test(field) && !/Node(Stage|Publish)/.test(rpc);
  return requestAbout(t, rpc, needsNoVolume ? t.volumes.imagined(madeUpId()) : await volumeOrStandIn(t, rpc));
}

/** Mounting is the slowest thing that most drivers do, and one that refuses here has no need of it. */
async function refusesUnpublished(t: CsiContext, rpc: Rpc, field: string): Promise<boolean> {
  if (!/^(target|volume)Path$/.test(field) || rpc === 'NodePublishVolume') return false;
  const request = await requestAbout(t, rpc, await volumeOrStandIn(t, 'ControllerGetVolume'));
  return (await t.csi.call(rpc, without(request, field))).code === 'INVALID_ARGUMENT';
}

function without(
  request: { volumeCapability?: CapabilityInit; volumeCapabilities?: CapabilityInit[] },
  field: string,
): object {
  if (field === 'sourceType') return { ...request, volumeContentSource: {} };
  if (field === 'sourceId')
    return { ...request, volumeContentSource: { type: { case: 'snapshot', value: {} } } };
  if (field !== 'accessMode' && field !== 'accessType') return { ...request, [field]: undefined };
  const strip = (capability?: CapabilityInit): CapabilityInit => ({ ...capability, [field]: undefined });
  return request.volumeCapabilities
    ? { ...request, volumeCapabilities: request.volumeCapabilities.map(strip) }
    : { ...request, volumeCapability: strip(request.volumeCapability) };
}

const wordsOf = (field: string): string => flagName(field).replaceAll('-', ' ').replace(/\bid/, 'ID');

export const missingFieldScenarios: CsiScenario[] = REQUIRED.flatMap(([topic, rpc, fields]) =>
  section(
    rpc,
    fields.map((field) => ({
      id: `csi/${topic}/missing-${flagName(field)}`,
      title: `${rpc} without its ${wordsOf(field)} is INVALID_ARGUMENT`,
      catches: [`${defectPrefix(rpc)}-mishandles-no-${flagName(field)}`],
      async run(t) {
        if (await refusesUnpublished(t, rpc, field)) return;
        const request = without(await validRequest(t, rpc, field), field);
        // To a call that checks a volume against a capability, half of one is also one that the volume lacks.
        const alsoLacking = rpc.startsWith('Node') && field.startsWith('access');
        const accepted: Code[] = alsoLacking
          ? ['INVALID_ARGUMENT', 'FAILED_PRECONDITION']
          : ['INVALID_ARGUMENT'];
        // An empty ID is also that of no source.
        if (field === 'sourceId') accepted.push('NOT_FOUND');
        const refusal = (): Promise<unknown> =>
          t.csi.expect(rpc, request, accepted, `without its ${wordsOf(field)}`);
        await (rpc === 'GetSnapshot' ? t.unlessFailed('csi/get-snapshot/empty-request', refusal) : refusal());
      },
    })),
  ),
);
