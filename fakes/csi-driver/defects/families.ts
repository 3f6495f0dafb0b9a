// Defects that exist for many calls alike.
import { isDeepStrictEqual } from 'node:util';
import { flagName } from '../../../harness/options/spec.js';
import type { Response, Rpc } from '../../../harness/protocol/csi.js';
import { subjectOf } from '../guards.js';
import type { Mock } from '../mock.js';
import { dig, lacks, REQUIRED_FIELDS } from '../required-fields.js';
import { after, around, before, crash, fails, instead, linger, type Defect, type Defects } from './defect.js';
import { defectPrefix } from './names.js';

const named = (rpc: Rpc, family: string, defect: Defect): [string, Defect] => [
  `${defectPrefix(rpc)}-${family}`,
  { ...defect, family },
];

const missingFields = (Object.entries(REQUIRED_FIELDS) as [Rpc, string[]][]).flatMap(([rpc, fields]) =>
  fields.map((field) =>
    named(
      rpc,
      `mishandles-no-${flagName(field)}`,
      fails(rpc, `answers INTERNAL to ${rpc} without its ${field}`, (request) => lacks(request, field)),
    ),
  ),
);

const SOURCE = 'volumeContentSource.type.value';
const NAMING_AN_ID: [table: 'volumes' | 'snapshots' | 'groups', field: string, rpcs: Rpc[]][] = [
  [
    'volumes',
    'volumeId',
    [
      'DeleteVolume',
      'ControllerPublishVolume',
      'ControllerUnpublishVolume',
      'ValidateVolumeCapabilities',
      'ControllerGetVolume',
      'ControllerExpandVolume',
      'ControllerModifyVolume',
      'NodeStageVolume',
      'NodeUnstageVolume',
      'NodePublishVolume',
      'NodeUnpublishVolume',
      'NodeGetVolumeStats',
      'NodeExpandVolume',
    ],
  ],
  ['volumes', 'sourceVolumeId', ['ListSnapshots']],
  ['volumes', `${SOURCE}.volumeId`, ['CreateVolume']],
  ['snapshots', `${SOURCE}.snapshotId`, ['CreateVolume']],
  ['snapshots', 'snapshotId', ['DeleteSnapshot', 'GetSnapshot', 'ListSnapshots', 'GetMetadataAllocated']],
  ['snapshots', 'baseSnapshotId', ['GetMetadataDelta']],
  ['groups', 'groupSnapshotId', ['DeleteVolumeGroupSnapshot', 'GetVolumeGroupSnapshot']],
];

const unknownIds = NAMING_AN_ID.flatMap(([table, field, rpcs]) =>
  rpcs.map((rpc) => {
    const neverMade = (request: unknown, mock: Mock): boolean => {
      const id = dig(request, ...field.split('.'));
      return (
        typeof id === 'string' && id !== '' && !mock.store[table].has(id) && !/^(vol|snap|group)-/.test(id)
      );
    };
    return named(
      rpc,
      `mishandles-unknown-${table.slice(0, -1)}`,
      fails(rpc, `answers INTERNAL to ${rpc} for an ID that it never gave`, neverMade),
    );
  }),
);

const RACING_IN_HANDLER: Rpc[] = [
  'CreateVolume',
  'CreateSnapshot',
  'CreateVolumeGroupSnapshot',
  'NodeStageVolume',
  'NodePublishVolume',
];
const OTHER_MUTATIONS: Rpc[] = [
  'DeleteVolume',
  'ControllerPublishVolume',
  'ControllerUnpublishVolume',
  'DeleteSnapshot',
  'ControllerExpandVolume',
  'ControllerModifyVolume',
  'NodeUnstageVolume',
  'NodeUnpublishVolume',
  'NodeExpandVolume',
  'DeleteVolumeGroupSnapshot',
];

export function failsWhenRepeated(rpc: Rpc, applies: (request: unknown) => unknown = () => true): Defect {
  const lastDone = new Map<string | undefined, unknown>();
  return {
    about: `answers INTERNAL to a ${rpc} that it has just done`,
    async layer(call, next) {
      const [subject, sent] = [subjectOf(call), [call.rpc, call.request]];
      const repeated =
        call.rpc === rpc && applies(call.request) && isDeepStrictEqual(lastDone.get(subject), sent);
      call.mock.refuse(repeated, 'INTERNAL', 'that is already done');
      const reply = await next();
      if (call.rpc === 'DeleteVolume')
        lastDone.forEach(
          (_, key) =>
            key?.startsWith('CreateVolume') &&
            dig(lastDone.get(`made ${key}`), 'volume', 'volumeId') === subject &&
            lastDone.delete(key),
        );
      if (subject) lastDone.set(subject, sent).set(`made ${subject}`, reply);
      return reply;
    },
  };
}

/** Calls that overlap leave the books in a state that fails the next one. */
function corruptedByRace(rpc: Rpc): Defect {
  const pending = new Map<string | undefined, number>();
  const corrupted = new Set<string | undefined>();
  return {
    about: `fails the ${rpc} that follows concurrent ones`,
    async layer(call, next) {
      if (call.rpc !== rpc) return next();
      const subject = subjectOf(call);
      const others = pending.get(subject) ?? 0;
      call.mock.refuse(others === 0 && corrupted.delete(subject), 'INTERNAL', 'the record is corrupt');
      if (others > 0) corrupted.add(subject);
      call.mock.refuse(others > 0, 'ABORTED', 'another operation is pending');
      pending.set(subject, 1);
      await linger();
      return next().finally(() => pending.delete(subject));
    },
  };
}

const mutations = [
  ...[...RACING_IN_HANDLER, ...OTHER_MUTATIONS].map((rpc) =>
    named(rpc, 'fails-when-repeated', failsWhenRepeated(rpc)),
  ),
  ...OTHER_MUTATIONS.map((rpc) => named(rpc, 'races', corruptedByRace(rpc))),
];

const paging = (['ListVolumes', 'ListSnapshots', 'ControllerListVolumeHealth'] as const).flatMap((rpc) => [
  named(
    rpc,
    'ignores-max-entries',
    before(
      rpc,
      `gives all entries of ${rpc} at once`,
      (request) => (request.maxEntries = Math.min(request.maxEntries, 0)),
    ),
  ),
  named(
    rpc,
    'gives-no-token',
    after(rpc, `cuts ${rpc} short without a token`, (reply) => (reply.nextToken = '')),
  ),
  named(
    rpc,
    'skips-an-entry',
    after(
      rpc,
      `drops the first entry of each later page of ${rpc}`,
      (reply, { startingToken }) => startingToken && reply.entries.shift(),
    ),
  ),
  named(
    rpc,
    'accepts-any-token',
    instead(rpc, 'ABORTED', `takes any token of ${rpc} for the end`, () => ({})),
  ),
  named(
    rpc,
    'crashes-on-token-zero',
    before(rpc, `crashes on the token 0 of ${rpc}`, ({ startingToken }) => startingToken === '0' && crash()),
  ),
  named(
    rpc,
    'accepts-negative-max-entries',
    before(
      rpc,
      `takes a negative max_entries of ${rpc} for none`,
      (request) => (request.maxEntries = Math.max(request.maxEntries, 0)),
    ),
  ),
]);

const metadata = (['GetMetadataAllocated', 'GetMetadataDelta'] as const).flatMap((rpc) => {
  const changed = (about: string, change: (batches: Response<typeof rpc>[]) => unknown): Defect =>
    around(rpc, about, async (_, next) => {
      const batches = (await next()) as unknown as Response<typeof rpc>[];
      change(batches);
      return batches;
    });
  const snapshotOf = (request: unknown, mock: Mock): { volumeId: string } | undefined =>
    mock.store.snapshots.get(String(dig(request, 'snapshotId') ?? dig(request, 'targetSnapshotId')));
  return [
    named(
      rpc,
      'misses-the-last-block',
      changed(`leaves the last block out of ${rpc}`, (batches) => batches.at(-1)?.blockMetadata.pop()),
    ),
    named(
      rpc,
      'is-out-of-order',
      changed(`sends the ranges of ${rpc} backwards`, (batches) => batches.reverse()),
    ),
    named(
      rpc,
      'ignores-max-results',
      before(
        rpc,
        `ignores max_results of ${rpc}`,
        (request) => (request.maxResults = Math.min(request.maxResults, 0)),
      ),
    ),
    named(
      rpc,
      'ignores-offset',
      before(
        rpc,
        `starts ${rpc} at 0 for an offset within a block`,
        (request) => request.startingOffset % 4096n > 0n && (request.startingOffset = 0n),
      ),
    ),
    named(
      rpc,
      'accepts-any-offset',
      instead(rpc, 'OUT_OF_RANGE', `answers OK to ${rpc} outside the volume`, () => []),
    ),
    named(
      rpc,
      'crashes-on-negative-max-results',
      before(
        rpc,
        `crashes on a negative max_results of ${rpc}`,
        ({ maxResults }) => maxResults < 0 && crash(),
      ),
    ),
    named(
      rpc,
      'loops-on-negative-max-results',
      around(
        rpc,
        `sends one empty batch after another for a negative max_results of ${rpc}`,
        ({ maxResults }, next) => (maxResults < 0 ? Array.from({ length: 20_000 }, () => ({})) : next()),
      ),
    ),
    named(
      rpc,
      'hangs-on-negative-max-results',
      before(
        rpc,
        `never ends ${rpc} for a negative max_results`,
        ({ maxResults }) => maxResults < 0 && new Promise(() => {}),
      ),
    ),
    named(
      rpc,
      'needs-the-volume',
      before(rpc, `looks up the snapshot's volume for ${rpc}`, (request, mock) =>
        [snapshotOf(request, mock) ?? []].flat().map(({ volumeId }) => mock.volume(volumeId)),
      ),
    ),
  ];
});

const BROKEN_NAMES: Record<string, RegExp> = {
  longest: /^.{101,}$/,
  'non-ascii': /[^\s -~]/,
  'with-spaces': /\s/,
  'with-punctuation': /[/']/,
};

const names = (
  [
    ['volume', 'CreateVolume'],
    ['snapshot', 'CreateSnapshot'],
  ] as const
).flatMap(([noun, rpc]): [string, Defect][] => [
  ...Object.entries(BROKEN_NAMES).map(([kind, pattern]): [string, Defect] => [
    `${noun}-name-${kind}-breaks`,
    fails(
      rpc,
      `refuses ${noun} names that match ${pattern}`,
      ({ name }) => pattern.test(name),
      'INVALID_ARGUMENT',
    ),
  ]),
  [
    `${noun}-name-nearly-equal-breaks`,
    before(
      rpc,
      `ignores the case of ${noun} names`,
      (request) => (request.name = request.name.toLowerCase()),
    ),
  ],
]);

export const familyDefects: Defects = Object.fromEntries([
  ...missingFields,
  ...unknownIds,
  ...mutations,
  ...paging,
  ...metadata,
  ...names,
]);
