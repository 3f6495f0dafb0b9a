import { readFileSync } from 'node:fs';
import type { MessageInitShape } from '@bufbuild/protobuf';
import {
  BlockMetadataType,
  type GetMetadataDeltaResponseSchema,
} from '../../../harness/protocol/generated/csi_pb.js';
import type { Handlers, Mock } from '../mock.js';
import type { SnapshotRecord } from '../store.js';

const BLOCK_BYTES = 4096;
const DEFAULT_BATCH = 256;

type Batch = Omit<MessageInitShape<typeof GetMetadataDeltaResponseSchema>, '$typeName'>;

/** The blocks in which `target` differs from `base`, or from zeros. */
function changedBlocks(
  mock: Mock,
  target: SnapshotRecord,
  base: SnapshotRecord | undefined,
  request: { startingOffset: bigint; maxResults: number },
): Batch[] {
  const start = Number(request.startingOffset);
  mock.refuse(!target.block, 'INVALID_ARGUMENT', 'the snapshot is not of a block volume');
  mock.refuse(request.maxResults < 0, 'INVALID_ARGUMENT', 'max_results is negative');
  mock.refuse(start < 0 || start > target.size, 'OUT_OF_RANGE', 'the offset is outside the volume');
  const after = readFileSync(mock.disk.path(target.id));
  const before = Buffer.alloc(after.length);
  if (base) readFileSync(mock.disk.path(base.id)).copy(before);
  const blocks = [];
  for (let offset = start - (start % BLOCK_BYTES); offset < after.length; offset += BLOCK_BYTES) {
    const end = offset + BLOCK_BYTES;
    if (after.compare(before, offset, end, offset, end) !== 0)
      blocks.push({ byteOffset: BigInt(offset), sizeBytes: BigInt(BLOCK_BYTES) });
  }
  const batches: Batch[] = [];
  while (blocks.length > 0) {
    const blockMetadata = blocks.splice(0, request.maxResults || DEFAULT_BATCH);
    batches.push({
      blockMetadataType: BlockMetadataType.FIXED_LENGTH,
      volumeCapacityBytes: BigInt(target.size),
      blockMetadata,
    });
  }
  return batches;
}

export const metadataHandlers: Handlers = {
  GetMetadataAllocated: (request, mock) =>
    changedBlocks(mock, mock.snapshot(request.snapshotId), undefined, request),

  GetMetadataDelta(request, mock) {
    const [base, target] = [mock.snapshot(request.baseSnapshotId), mock.snapshot(request.targetSnapshotId)];
    mock.refuse(
      base.volumeId !== target.volumeId,
      'INVALID_ARGUMENT',
      'the snapshots are of two volumes',
      'delta-accepts-two-volumes',
    );
    return changedBlocks(mock, target, base, request);
  },
};
