// Snapshot metadata, against the blocks that we really wrote. A driver may report more than that, never less.
import { defectPrefix } from '../../../fakes/csi-driver/defects/names.js';
import { check, notApplicable, Violation } from '../../../harness/model/outcomes.js';
import { scenario } from '../../../harness/model/scenario.js';
import type { Response } from '../../../harness/protocol/csi.js';
import { BlockMetadataType } from '../../../harness/protocol/generated/csi_pb.js';
import { within } from '../../../harness/support/wait.js';
import { csiSpec } from '../../../testbed/sources.js';
import { wrongCode } from '../client/caller.js';
import type { AnswerTo } from '../client/exchange.js';
import type { Use } from '../client/spares.js';
import type { CsiContext, CsiScenario } from '../context.js';
import { PIECE_BYTES } from '../fixtures/test-data.js';
import type { TestVolume } from '../fixtures/volume.js';
import { advertises, dataPath } from '../needs.js';

/** A stream this much longer than the same one in other batches is endless. */
const SLACK_BYTES = 64 * 1024;
const BYTES_PER_ITEM = 1024;
/** So is one that this many others overtake, one after another. */
const OVERTAKERS = 8;
const HEAD_START_MS = 300;

type MetadataRpc = 'GetMetadataAllocated' | 'GetMetadataDelta';
type Batch = Response<MetadataRpc>;

interface Written {
  volume: TestVolume;
  request: object;
  /** Where the blocks are that the stream has to cover. */
  offsets: bigint[];
}

async function written(t: CsiContext, rpc: MetadataRpc, use: Use = 'nothing'): Promise<Written> {
  const volume = await t.volumes.to(use, 'block');
  const baseSnapshotId = rpc === 'GetMetadataDelta' ? (await t.snapshots.of(volume)).snapshotId : undefined;
  await volume.fill('written');
  const { snapshotId } = await t.snapshots.of(volume);
  const request =
    baseSnapshotId === undefined ? { snapshotId } : { baseSnapshotId, targetSnapshotId: snapshotId };
  return { volume, request, offsets: (await t.data.offsets()).map(BigInt) };
}

async function stream(t: CsiContext, rpc: MetadataRpc, request: object): Promise<Batch[]> {
  const { code, message, messages } = await t.csi.expect(
    rpc,
    request,
    rpc === 'GetMetadataDelta' ? ['OK', 'FAILED_PRECONDITION'] : ['OK'],
  );
  if (code !== 'OK') throw notApplicable(`changed blocks are not tracked: ${message}`);
  return messages;
}

const rangesOf = (batches: Batch[]): { start: bigint; end: bigint }[] =>
  batches.flatMap(({ blockMetadata }) =>
    blockMetadata.map(({ byteOffset, sizeBytes }) => ({ start: byteOffset, end: byteOffset + sizeBytes })),
  );

function mustCover(batches: Batch[], offsets: bigint[]): void {
  const ranges = rangesOf(batches).sort((a, b) => Number(a.start - b.start));
  for (const offset of offsets) {
    const reached = ranges.reduce(
      (position, { start, end }) => (start <= position && end > position ? end : position),
      offset,
    );
    check(
      reached >= offset + BigInt(PIECE_BYTES),
      `ranges that cover the ${PIECE_BYTES} bytes written at ${offset}`,
      `none at ${reached}`,
    );
  }
}

/** Such a stream may never end. We measure it against sound ones, so as not to sit out the whole deadline. */
async function withNegativeMaxResults(
  t: CsiContext,
  rpc: MetadataRpc,
  request: object,
  whole: Batch[],
): Promise<AnswerTo<MetadataRpc>> {
  const mostBytes = SLACK_BYTES + (whole.length + rangesOf(whole).length) * BYTES_PER_ITEM;
  const cancellation = new AbortController();
  const state = { ended: false };
  const call = t.csi
    .call(rpc, { ...request, maxResults: -1 }, ['OK'], { mostBytes, signal: cancellation.signal })
    .finally(() => (state.ended = true));
  try {
    await within(call, { timeoutMs: HEAD_START_MS, signal: t.signal });
    for (let count = 0; count < OVERTAKERS && !state.ended; count++)
      await stream(t, rpc, { ...request, maxResults: 1 });
  } finally {
    const seen = `none, while ${OVERTAKERS} later streams of the same data came and ended`;
    cancellation.abort(new Violation(`an end to ${rpc} for a negative max_results`, seen));
    await call.catch(() => {});
  }
  return call;
}

function rulesOf(topic: string, rpc: MetadataRpc): CsiScenario[] {
  const prefix = defectPrefix(rpc);
  const covers = `csi/${topic}/covers-writes`;
  return [
    scenario({
      id: covers,
      title: `${rpc} covers every block that was written`,
      source: csiSpec(rpc),
      impact: 'data-loss',
      consequence: 'A backup leaves out blocks that were written, and restores a damaged volume.',
      advice: 'Report every block that may have been written.',
      needs: [advertises(rpc, 'CreateSnapshot'), dataPath],
      catches: [`${prefix}-misses-the-last-block`],
      async run(t) {
        const { request, offsets } = await written(t, rpc);
        mustCover(await stream(t, rpc, request), offsets);
      },
    }),
    scenario({
      id: `csi/${topic}/well-formed`,
      title:
        'Block ranges ascend without overlap, keep one block_metadata_type and max_results, and come with the capacity',
      source: csiSpec('Metadata Format'),
      impact: 'data-loss',
      consequence: 'A backup program that trusts the order and the sizes copies the wrong blocks.',
      advice:
        'Send the ranges in ascending order, with one block_metadata_type, and at most max_results in a message.',
      needs: [advertises(rpc, 'CreateSnapshot'), dataPath],
      catches: [`${prefix}-is-out-of-order`, `${prefix}-ignores-max-results`],
      async run(t) {
        const { volume, request } = await written(t, rpc);
        const batches = await t.given(covers, () => stream(t, rpc, { ...request, maxResults: 2 }));
        const ranges = rangesOf(batches);
        for (const { blockMetadata, blockMetadataType, volumeCapacityBytes } of batches) {
          check(blockMetadata.length <= 2, 'at most 2 ranges in a message', blockMetadata.length);
          check(
            blockMetadataType === batches[0]?.blockMetadataType,
            'one block_metadata_type throughout',
            'that it changes',
          );
          const sizeFits =
            volume.info.capacityBytes === 0n
              ? volumeCapacityBytes === batches[0].volumeCapacityBytes
              : volumeCapacityBytes === volume.size;
          check(sizeFits, `a volume_capacity_bytes of ${volume.size} throughout`, volumeCapacityBytes);
        }
        ranges.forEach(({ start }, index) =>
          check(
            start >= (ranges[index - 1]?.end ?? 0n),
            `a range that starts at ${ranges[index - 1]?.end} or later`,
            `one at ${start}`,
          ),
        );
        const sizes = new Set(ranges.map(({ start, end }) => end - start));
        check(
          batches[0]?.blockMetadataType !== BlockMetadataType.FIXED_LENGTH || sizes.size <= 1,
          'ranges of one size, as FIXED_LENGTH says',
          [...sizes].join(', '),
        );
      },
    }),
    scenario({
      id: `csi/${topic}/starting-offset`,
      title: 'With a starting_offset, all ranges that end after it are given, and no others',
      source: csiSpec('Metadata Format'),
      impact: 'data-loss',
      consequence: 'A backup that goes on after a broken stream leaves out blocks, or never ends.',
      advice: 'Start with the range that holds starting_offset.',
      needs: [advertises(rpc, 'CreateSnapshot'), dataPath],
      catches: [`${prefix}-ignores-offset`],
      async run(t) {
        const { request, offsets } = await written(t, rpc);
        const startingOffset = offsets[1]! + 1n;
        const batches = await t.given(covers, () => stream(t, rpc, { ...request, startingOffset }));
        const early = rangesOf(batches).find(({ end }) => end <= startingOffset);
        check(!early, `no range that ends before ${startingOffset}`, `one that ends at ${early?.end}`);
        await t.given(covers, async () => mustCover(batches, offsets.slice(2)));
        check(
          rangesOf(batches).some(({ start, end }) => start <= startingOffset && startingOffset < end),
          `the range that holds ${startingOffset}`,
          'none',
        );
      },
    }),
    scenario({
      id: `csi/${topic}/offset-out-of-range`,
      title: 'An offset that is negative or past the volume is OUT_OF_RANGE',
      source: csiSpec(`${rpc} Errors`),
      impact: 'spec-only',
      consequence: 'A backup program asks only for offsets that the driver has given it.',
      advice: 'Answer OUT_OF_RANGE to an offset outside the volume.',
      group: 'accepts an offset outside the volume',
      needs: [advertises(rpc, 'CreateSnapshot'), dataPath],
      catches: [`${prefix}-accepts-any-offset`],
      async run(t) {
        const { volume, request } = await written(t, rpc);
        await t.given(covers, () => stream(t, rpc, request));
        for (const startingOffset of [-1n, 2n * volume.size])
          await t.csi.expect(
            rpc,
            { ...request, startingOffset },
            ['OUT_OF_RANGE'],
            `for the starting_offset ${startingOffset}`,
          );
      },
    }),
    scenario({
      id: `csi/${topic}/negative-max-results`,
      title: 'A negative max_results is refused, or is treated as no limit',
      source: csiSpec(`${rpc} Errors`),
      impact: 'spec-only',
      consequence: 'A backup program asks for no negative number of results.',
      advice: 'Refuse a negative max_results with INVALID_ARGUMENT.',
      group: 'mishandles a negative number of results',
      needs: [advertises(rpc, 'CreateSnapshot'), dataPath],
      phase: 'last',
      catches: [
        `${prefix}-crashes-on-negative-max-results`,
        `${prefix}-loops-on-negative-max-results`,
        `${prefix}-hangs-on-negative-max-results`,
      ],
      async run(t) {
        const { request, offsets } = await written(t, rpc);
        const whole = await t.given(covers, () => stream(t, rpc, request));
        const answer = await withNegativeMaxResults(t, rpc, request, whole);
        if (answer.code === 'OK') await t.given(covers, async () => mustCover(answer.messages, offsets));
        else if (answer.code !== 'INVALID_ARGUMENT')
          throw wrongCode(rpc, ['INVALID_ARGUMENT', 'OK'], answer, 'for a negative max_results');
      },
    }),
    scenario({
      id: `csi/${topic}/without-source`,
      title: "Block metadata is still there after the snapshot's volume was deleted",
      source: csiSpec('DeleteVolume', 1279),
      impact: 'outage',
      consequence: 'A snapshot cannot be backed up once its claim is deleted.',
      advice: 'Store the size and the access type with the snapshot.',
      group: "needs a snapshot's volume for its block metadata",
      needs: [advertises(rpc, 'CreateSnapshot'), dataPath],
      after: [covers, 'csi/delete-volume/with-snapshot'],
      catches: [`${prefix}-needs-the-volume`],
      async run(t) {
        const { volume, request, offsets } = await written(t, rpc, 'use up');
        await volume.deleteBesideSnapshots();

        mustCover(await stream(t, rpc, request), offsets);
      },
    }),
  ];
}

export const metadataScenarios: CsiScenario[] = [
  ...rulesOf('allocated', 'GetMetadataAllocated'),
  ...rulesOf('delta', 'GetMetadataDelta'),
  scenario({
    id: 'csi/delta/two-volumes',
    title: 'Snapshots of two different volumes are refused',
    source: csiSpec('GetMetadataDelta', 3435),
    impact: 'spec-only',
    consequence: 'A backup program compares snapshots of one claim.',
    advice: 'Refuse snapshots of different volumes with INVALID_ARGUMENT.',
    needs: [advertises('GetMetadataDelta', 'CreateSnapshot'), dataPath],
    catches: ['delta-accepts-two-volumes'],
    async run({ csi, volumes, snapshots }) {
      const [base, target] = [
        await snapshots.of(await volumes.shared('block')),
        await snapshots.of(await volumes.shared('block')),
      ];
      await csi.fails(
        'GetMetadataDelta',
        { baseSnapshotId: base.snapshotId, targetSnapshotId: target.snapshotId },
        'for snapshots of two volumes',
      );
    },
  }),
];
