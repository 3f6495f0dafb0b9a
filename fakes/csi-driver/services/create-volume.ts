import { isDeepStrictEqual } from 'node:util';
import { ControllerCapability, type ReceivedRequest } from '../../../harness/protocol/csi.js';
import type { Handlers, Mock } from '../mock.js';
import { findByName, type VolumeRecord } from '../store.js';
import { ZONE_KEY, ZONES } from '../variations.js';
import { isBlock, LARGEST_VOLUME, MIB, rangeOf, roundUp, supports } from './capabilities.js';
import { hasTopology } from './identity.js';
import { isUploaded, volumeMessage } from './messages.js';
import { checkMutableParameters } from './volumes.js';

type Request = ReceivedRequest<'CreateVolume'>;

const DEFAULT_SIZE = 8 * MIB;

function sourceOf({ volumeContentSource }: Request): VolumeRecord['source'] {
  const type = volumeContentSource?.type;
  if (type?.case === 'snapshot') return { kind: 'snapshot', id: type.value.snapshotId };
  return type?.case === 'volume' ? { kind: 'volume', id: type.value.volumeId } : undefined;
}

/** The zones that the request allows, best first. */
function allowedZones({ accessibilityRequirements: wanted }: Request): string[] {
  const { preferred = [], requisite = [] } = wanted ?? {};
  const named = [...preferred, ...requisite].map(({ segments }) => segments[ZONE_KEY] ?? '');
  return [...named, ...(requisite.length > 0 ? [] : ZONES)].filter((zone) =>
    ZONES.some((known) => known === zone),
  );
}

function validate(mock: Mock, request: Request): void {
  const capabilities = request.volumeCapabilities;
  const kind = { block: isBlock(capabilities[0]) };
  const unsupported = capabilities.findIndex((capability) => !supports(mock, capability, kind));
  const overlookedBy =
    unsupported === 0 ? 'create-accepts-any-capability' : 'create-checks-first-capability-only';
  const unknownMode = (capabilities[unsupported]?.accessMode?.mode ?? 0) > 50;
  mock.refuse(
    unsupported >= 0,
    'INVALID_ARGUMENT',
    'a capability is not supported',
    unknownMode ? overlookedBy : undefined,
  );
  mock.refuse(
    mock.is('particular') && request.accessibilityRequirements?.preferred.length === 0,
    'INVALID_ARGUMENT',
    'no topology is preferred',
  );
  const { least, most } = rangeOf(request.capacityRange);
  mock.refuse(least < 0 || most < 0, 'INVALID_ARGUMENT', 'a size is negative');
  mock.refuse(least > most, 'INVALID_ARGUMENT', 'the required size is above the limit');
  checkMutableParameters(mock, request.mutableParameters, 'create-accepts-any-mutable-parameter');
  const clones = mock.features.controller.includes(ControllerCapability.CLONE_VOLUME);
  mock.refuse(
    sourceOf(request)?.kind === 'volume' && !clones,
    'INVALID_ARGUMENT',
    'this driver does not clone',
  );
}

function checkCompatible(mock: Mock, volume: VolumeRecord, request: Request): void {
  const { least, most } = rangeOf(request.capacityRange);
  const sized = !mock.is('shared-filesystem');
  const conflicts = [
    [sized && volume.size < least, 'a smaller size', 'create-ignores-size-conflict'],
    [sized && volume.size > most, 'a larger size', 'create-ignores-limit-conflict'],
    [
      volume.block !== isBlock(request.volumeCapabilities[0]),
      'another access type',
      'create-ignores-capability-conflict',
    ],
    [
      !isDeepStrictEqual(volume.parameters, { ...request.parameters }),
      'other parameters',
      'create-ignores-parameter-conflict',
    ],
    [
      !isDeepStrictEqual(volume.source, sourceOf(request)),
      'another source',
      'create-ignores-source-conflict',
    ],
    [
      volume.zone && !allowedZones(request).includes(volume.zone),
      'another zone',
      'create-ignores-topology-conflict',
    ],
  ] as const;
  for (const [differs, what, defect] of conflicts)
    mock.refuse(differs, 'ALREADY_EXISTS', `the volume exists with ${what}`, defect);
}

function originOf(
  mock: Mock,
  source: VolumeRecord['source'],
): { id: string; size: number; block: boolean } | undefined {
  if (source?.kind !== 'snapshot') return source && mock.volume(source.id);
  const snapshot = mock.snapshot(source.id);
  mock.refuse(!isUploaded(mock, snapshot), 'INTERNAL', 'the snapshot is not ready');
  return snapshot;
}

function chooseSize(mock: Mock, request: Request, sourceSize?: number): number {
  const { least, most } = rangeOf(request.capacityRange);
  const floor = mock.has('restore-accepts-smaller-size') ? 0 : (sourceSize ?? 0);
  const size = roundUp(mock, Math.max(least, floor) || Math.min(DEFAULT_SIZE, most));
  mock.refuse(
    size > most,
    'OUT_OF_RANGE',
    `the volume would need ${size} bytes`,
    sourceSize ? undefined : 'create-rounds-past-limit',
  );
  mock.refuse(size > LARGEST_VOLUME, 'OUT_OF_RANGE', `the largest volume has ${LARGEST_VOLUME} bytes`);
  mock.refuse(
    mock.is('cautious') && size > (sourceSize ?? size),
    'OUT_OF_RANGE',
    'a copy has the size of its source',
  );
  return size;
}

async function provision(mock: Mock, request: Request): Promise<VolumeRecord> {
  const source = sourceOf(request);
  const origin = originOf(mock, source);
  const block = isBlock(request.volumeCapabilities[0]);
  mock.refuse(origin && origin.block !== block, 'INVALID_ARGUMENT', 'the source has another access type');
  const size = chooseSize(mock, request, origin?.size);
  const [zone] = hasTopology(mock) ? allowedZones(request) : [];
  mock.refuse(hasTopology(mock) && !zone, 'RESOURCE_EXHAUSTED', 'no requisite zone has storage');

  const id = mock.idFor('vol', request.name);
  const realSize = origin && mock.has('restore-keeps-source-size') ? origin.size : size;
  await mock.gap('create-volume-races');
  await mock.disk.allocate(id, block, mock.has('volume-is-smaller-than-reported') ? realSize / 16 : realSize);
  if (origin) mock.disk.copy(origin.id, id, block, realSize);
  const parameters = { ...request.parameters };
  const volume = {
    id,
    name: request.name,
    size,
    block,
    parameters,
    zone,
    source,
    attachments: new Map(),
    publications: new Map(),
  };
  mock.store.volumes.set(id, volume);
  mock.store.save();
  return volume;
}

export const createVolumeHandlers: Handlers = {
  async CreateVolume(request, mock) {
    validate(mock, request);
    const existing = findByName(mock.store.volumes, request.name);
    if (existing) checkCompatible(mock, existing, request);
    return { volume: volumeMessage(mock, existing ?? (await provision(mock, request))) };
  },
};
