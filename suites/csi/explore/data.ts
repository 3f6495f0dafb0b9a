// Writing to volumes, and checking them against what was written. Each piece of data says which write it is from.
import { dirname, join } from 'node:path/posix';
import { errnoOf, Violation } from '../../../harness/model/outcomes.js';
import { judgeSize } from '../fixtures/publication.js';
import { PIECE_BYTES } from '../fixtures/test-data.js';
import type { NodeFiles } from '../node/files.js';
import type { Target, Volume } from './model.js';
import { checkMounts } from './mounts.js';
import { publish, writableTarget } from './node-steps.js';
import type { SequenceContext } from './sequence-context.js';
import { SequenceViolation, under, underRule } from './violation.js';
import { expandOnNode } from './volume-steps.js';

const MIB = 2 ** 20;
const REFUSED_WRITE = /^(EROFS|EPERM|EACCES)$/;

/** A place is a file's name, or an offset in a device. */
type Place = string;

/** The places of the parts 1 to 4. The last of a device is at its end, which moves as it grows. */
function placesIn(seq: SequenceContext, { usage }: Volume, size: bigint): Place[] {
  const { prefix } = seq;
  if (usage.type === 'mount')
    return [`${prefix}.dat`, `.${prefix}`, `${prefix} folder/nested`, `${prefix}.log`];
  const whole = (bytes: bigint): number =>
    Number(bytes) - (Number(bytes) % (bytes >= MIB ? MIB : 2 * PIECE_BYTES));
  const usual = whole(seq.abilities.size);
  return [0, usual / 2, usual - PIECE_BYTES, whole(size) - 2 * PIECE_BYTES].map(String);
}

const pieceOf = (seq: SequenceContext, write: number, place: Place): Buffer =>
  Buffer.alloc(PIECE_BYTES, `${seq.prefix} write ${write} at ${place}\n`);

function put(
  files: NodeFiles,
  { usage }: Volume,
  { path }: Target,
  place: Place,
  bytes: Buffer,
): Promise<void> {
  return usage.type === 'block'
    ? files.write(path, bytes, Number(place))
    : files.write(join(path, place), bytes);
}

function get(
  files: NodeFiles,
  { usage }: Volume,
  { path }: Target,
  place: Place,
): Promise<Buffer | undefined> {
  if (usage.type === 'block') return files.read(path, Number(place), PIECE_BYTES);
  return files
    .read(join(path, place), 0, PIECE_BYTES)
    .catch((error: unknown) => (errnoOf(error) === 'ENOENT' ? undefined : Promise.reject(error)));
}

const describeWrite = (seq: SequenceContext, write: number): string =>
  `the data of write ${write + 1} (to ${seq.model.writes[write]!.name})`;

async function checkContent(seq: SequenceContext, volume: Volume, target: Target): Promise<void> {
  const { name, content, unreadCopyOf, usage } = volume;
  const rule = unreadCopyOf === undefined ? 'keeps-data' : 'copies-are-whole';
  const places = [...new Set([...content.keys(), ...placesIn(seq, volume, seq.abilities.size)])];
  const pieces = await under(rule, 'unreadable', () =>
    seq.t.node.access('read', target.path, (files) =>
      Promise.all(places.map((place) => get(files, volume, target, place))),
    ),
  );
  for (const [index, place] of places.entries()) {
    const [bytes, wanted] = [pieces[index], content.get(place)];
    const claimed = Number(/ write (\d+) at /.exec(bytes?.toString('latin1', 0, 64) ?? '')?.[1]);
    const found = bytes?.equals(pieceOf(seq, claimed, place))
      ? seq.model.writes[claimed] && claimed
      : undefined;
    // A new device need not be zeroed, so it may hold anything, even what a deleted volume left.
    const isBlank =
      usage.type === 'block'
        ? found === undefined || !seq.model.isAlive(seq.model.writes[found]!)
        : bytes === undefined;
    const other =
      bytes === undefined
        ? 'no such file'
        : bytes.every((byte) => byte === 0)
          ? `${bytes.length} zero bytes`
          : 'other bytes';
    seq.check(
      wanted === undefined ? isBlank : found === wanted,
      rule,
      found === undefined ? 'lost' : 'other data',
      `${wanted === undefined ? 'no data' : describeWrite(seq, wanted)} in ${name}${unreadCopyOf ? `, a copy of ${unreadCopyOf},` : ''} at ${usage.type === 'block' ? `offset ${place}` : `'${place}'`}`,
      found === undefined ? other : describeWrite(seq, found),
    );
  }
}

async function checkSize(
  seq: SequenceContext,
  { name, usage, grown }: Volume,
  target: Target,
): Promise<void> {
  const { size, path } = target;
  if (size === undefined || !grown || target.measured === size) return;
  const isBlock = usage.type === 'block';
  const measure = async (): Promise<void> => {
    const found = await seq.t.node.capacity(path, isBlock);
    const [isEnough, expected] = judgeSize(found, size, isBlock);
    seq.check(isEnough, 'sizes-hold', 'too small', `${expected} for ${name}`, `${found} bytes`);
  };
  if (await seq.aside(() => seq.eventually(measure))) target.measured = size;
  else target.size = undefined;
}

/** A read-only remount stays in the driver's container, and no trace of it outlives that container. */
async function mayBeRemounted({ t, restarts }: SequenceContext, target: Target): Promise<boolean> {
  const containerIsGone = t.shared.innerMounts !== undefined && target.restarts < restarts;
  return containerIsGone || t.node.isReadOnlyInContainer(target.path);
}

async function checkRefusesWrites(seq: SequenceContext, volume: Volume, target: Target): Promise<void> {
  if (volume.usage.type !== 'block' && (await mayBeRemounted(seq, target))) return;
  // A place that nothing reads, so that a write which gets through spoils nothing.
  const place = volume.usage.type === 'block' ? String(PIECE_BYTES) : `${seq.prefix}.forbidden`;
  const outcome = await seq.t.node
    .access('write to', target.path, (files) => put(files, volume, target, place, Buffer.alloc(PIECE_BYTES)))
    .then(
      () => 'that it succeeded',
      (error: unknown) =>
        error instanceof Violation ? (errnoOf(error) ?? error.seen) : Promise.reject(error),
    );
  if (!REFUSED_WRITE.test(outcome)) seq.model.wronglyWritten.add(volume);
  seq.check(
    REFUSED_WRITE.test(outcome),
    'mounts-match',
    `writable ${volume.usage.type}`,
    `a write to the read-only publication of ${volume.name} to be refused`,
    outcome,
  );
}

/** Checks each publication that the volume has. */
export async function checkPublications(seq: SequenceContext, volume: Volume): Promise<void> {
  if (volume.awaitsNodeExpansion && [...volume.targets.values()].some(({ readonly }) => !readonly))
    await expandOnNode(seq, volume);
  await checkMounts(seq, volume);
  for (const target of volume.targets.values()) {
    seq.trace.push('read');
    await checkContent(seq, volume, target);
    volume.unreadCopyOf = undefined;
    await checkSize(seq, volume, target);
    if (target.readonly) await seq.aside(() => checkRefusesWrites(seq, volume, target));
  }
}

export async function read(seq: SequenceContext, volume: Volume): Promise<void> {
  if (volume.targets.size > 0 || (await publish(seq, volume))) await checkPublications(seq, volume);
}

export async function write(seq: SequenceContext, volume: Volume, part?: number): Promise<void> {
  const target = await writableTarget(seq, volume);
  if (!target) return;
  // What is about to be overwritten could hide a loss.
  await checkPublications(seq, volume);
  const number = seq.model.writes.push(volume) - 1;
  const places = placesIn(seq, volume, target.measured ?? seq.abilities.size).filter(
    (_, index) => index + 1 === (part ?? index + 1),
  );
  seq.trace.push(`write ${number + 1}`);
  try {
    await seq.t.node.access('write to', target.path, async (files) => {
      const nested = places.find((place) => place.includes('/'));
      if (nested)
        await files.makeFolder(dirname(join(target.path, nested))).catch(async (error: unknown) => {
          // Node's recursive mkdir tells a read-only file system as ENOENT. A plain write tells the cause.
          await put(files, volume, target, `${seq.prefix}.forbidden`, Buffer.alloc(1));
          throw error;
        });
      await Promise.all(
        places.map((place) => put(files, volume, target, place, pieceOf(seq, number, place))),
      );
    });
  } catch (error) {
    if (!(error instanceof Violation)) throw error;
    if (!REFUSED_WRITE.test(errnoOf(error) ?? '')) throw underRule(error, 'keeps-data', 'unwritable');
    throw new SequenceViolation(
      'mounts-match',
      'read-only',
      `${volume.name} to take a write, as it is published for writing`,
      error.seen,
    );
  }
  volume.content = new Map([...volume.content, ...places.map((place) => [place, number] as const)]);
}

/** Takes our files out of a volume that is not ours. */
export async function erase(seq: SequenceContext, volume: Volume, path: string): Promise<void> {
  for (const place of [...placesIn(seq, volume, 0n), `${seq.prefix}.forbidden`])
    await seq.t.node.files.remove(join(path, place.split('/')[0]!));
}
