// Defects of CreateVolume.
import { randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { create } from '@bufbuild/protobuf';
import { AccessMode, type ReceivedRequest } from '../../../harness/protocol/csi.js';
import { CapacityRangeSchema } from '../../../harness/protocol/generated/csi_pb.js';
import { isBlock, LARGEST_VOLUME, MIB, requiredBytesOf } from '../services/capabilities.js';
import { findByName } from '../store.js';
import { ZONE_KEY, ZONES } from '../variations.js';
import { after, around, before, crash, fails, instead, linger, under, type Defects } from './defect.js';

type Create = ReceivedRequest<'CreateVolume'>;

const setRange = (request: Pick<Create, 'capacityRange'>, requiredBytes: number): unknown =>
  (request.capacityRange = create(CapacityRangeSchema, { requiredBytes: BigInt(requiredBytes) }));
const takenNames = new Set<string>();
const lockedNames = new Set<string>();
const namesUnderWay = new Set<string>();
const idsByName = new Map<string, string>();

let creating: Promise<unknown> | undefined;
let creatingName = '';

export const creationDefects: Defects = {
  'create-fails': fails('CreateVolume', 'fails every CreateVolume'),
  'create-gives-no-id': after(
    'CreateVolume',
    'gives a volume without an ID',
    ({ volume }) => (volume!.volumeId = ''),
  ),
  'create-hangs': around('CreateVolume', 'never answers CreateVolume', () => new Promise(() => {})),
  'create-crashes': before('CreateVolume', 'crashes on CreateVolume', crash),
  'create-answers-garbage': around(
    'CreateVolume',
    'answers CreateVolume with bytes that are no message',
    () => Uint8Array.of(0x0a, 0xff, 0x01),
  ),
  'create-fails-on-block': fails(
    'CreateVolume',
    'answers UNKNOWN to a request for a block volume',
    ({ volumeCapabilities }) => volumeCapabilities.some(isBlock),
    'UNKNOWN',
  ),
  'odd-name-wrecks-state': before(
    'CreateVolume',
    'makes no more volumes after one with a space in its name',
    ({ name }, mock) => {
      const marker = `${mock.store.file}.wrecked`;
      mock.refuse(existsSync(marker), 'INTERNAL', 'the list of volumes cannot be parsed');
      if (name.includes(' ')) writeFileSync(marker, '');
    },
  ),
  'create-makes-second-volume': before(
    'CreateVolume',
    'makes a new volume for every call',
    (request) => (request.name &&= randomUUID()),
  ),
  'create-needs-capacity': fails(
    'CreateVolume',
    'refuses a request without a capacity range',
    ({ capacityRange }) => !capacityRange,
    'INVALID_ARGUMENT',
  ),
  'create-rounds-down': before(
    'CreateVolume',
    'rounds a size down to whole MiB',
    (request) =>
      requiredBytesOf(request) % MIB > 0 &&
      !request.capacityRange?.limitBytes &&
      setRange(request, requiredBytesOf(request) - (requiredBytesOf(request) % MIB)),
  ),
  'create-ignores-impossible-range': before(
    'CreateVolume',
    'drops a limit that is below the required size',
    (request) =>
      (request.capacityRange?.limitBytes ?? 0n) > 0n &&
      requiredBytesOf(request) > request.capacityRange!.limitBytes &&
      setRange(request, requiredBytesOf(request)),
  ),
  'create-accepts-negative-size': before(
    'CreateVolume',
    'takes a negative size for none',
    (request) => requiredBytesOf(request) < 0 && setRange(request, 0),
  ),
  'create-caps-size': before(
    'CreateVolume',
    'quietly makes its largest volume when asked for more',
    (request) => requiredBytesOf(request) > LARGEST_VOLUME && setRange(request, LARGEST_VOLUME),
  ),
  'create-refuses-old-mode': fails(
    'CreateVolume',
    'refuses SINGLE_NODE_WRITER',
    ({ volumeCapabilities: [first] }) => first?.accessMode?.mode === AccessMode.SINGLE_NODE_WRITER,
    'INVALID_ARGUMENT',
  ),
  'create-drops-second-access-type': before(
    'CreateVolume',
    'makes a volume of the first access type when asked for both',
    ({ volumeCapabilities: all }) => all[1] && isBlock(all[0]) !== isBlock(all[1]) && all.pop(),
  ),
  'create-wants-equal-size': fails(
    'CreateVolume',
    'takes any limit for a conflict',
    ({ name, capacityRange }, { store }) => capacityRange?.limitBytes && findByName(store.volumes, name),
    'ALREADY_EXISTS',
  ),
  'create-refuses-mutable-parameters': fails(
    'CreateVolume',
    'refuses mutable parameters at creation',
    ({ mutableParameters }) => Object.keys(mutableParameters).length,
    'INVALID_ARGUMENT',
  ),
  'create-ignores-source': under(
    'minimal',
    before(
      'CreateVolume',
      'makes an empty volume for a source that it does not support',
      (request) =>
        request.volumeContentSource?.type.case === 'volume' && (request.volumeContentSource = undefined),
    ),
  ),
  'failed-create-keeps-name': around(
    'CreateVolume',
    'keeps the name of a volume whose source was missing',
    (request, next, mock) => {
      mock.refuse(
        takenNames.has(request.name) && !request.volumeContentSource,
        'ALREADY_EXISTS',
        'the name is taken',
      );
      return next().catch((error: unknown) => {
        if (request.volumeContentSource) takenNames.add(request.name);
        throw error;
      });
    },
  ),
  'create-returns-deleted-volume': after(
    'CreateVolume',
    "gives a deleted volume's ID for its name",
    ({ volume }, { name }) => {
      volume!.volumeId = idsByName.get(name) ?? volume!.volumeId;
      idsByName.set(name, volume!.volumeId);
    },
  ),
  'concurrent-creates-share-an-id': around(
    'CreateVolume',
    'gives one volume to five or more concurrent creations',
    async ({ name }, next) => {
      namesUnderWay.add(name);
      if (namesUnderWay.size > 4 && creating && name !== creatingName)
        return creating.finally(() => namesUnderWay.delete(name));
      creatingName = name;
      return (creating = linger()
        .then(next)
        .finally(() => namesUnderWay.delete(name)));
    },
  ),
  'cancelled-create-blocks-name': around(
    'CreateVolume',
    'keeps a lock on the name of a cancelled creation',
    async ({ name }, next, mock, signal) => {
      await linger(150);
      if (signal.aborted) lockedNames.add(name);
      mock.refuse(lockedNames.has(name), 'INTERNAL', 'the name is locked');
      return next();
    },
  ),
  'context-is-too-large': after(
    'ControllerPublishVolume',
    'has a publish context of 5 KiB',
    (reply) => (reply.publishContext.padding = 'x'.repeat(5120)),
  ),

  'create-misplaces-volume': after(
    'CreateVolume',
    'puts every volume in its second zone',
    ({ volume }, _, { store }) => {
      store.volumes.get(volume!.volumeId)!.zone = undefined;
      volume!.accessibleTopology = [{ $typeName: 'csi.v1.Topology', segments: { [ZONE_KEY]: ZONES[1] } }];
    },
  ),
  'create-ignores-requisite': instead(
    'CreateVolume',
    'RESOURCE_EXHAUSTED',
    'falls back to a zone that is not requisite',
    (_, request, next) => {
      request.accessibilityRequirements = undefined;
      return next();
    },
  ),
  'create-ignores-preferred': before(
    'CreateVolume',
    'takes the first requisite zone',
    ({ accessibilityRequirements }) => accessibilityRequirements?.preferred.splice(0),
  ),
  'create-needs-requisite': fails(
    'CreateVolume',
    'insists on a requisite topology',
    ({ accessibilityRequirements }) => !accessibilityRequirements?.requisite.length,
    'INVALID_ARGUMENT',
  ),
};
