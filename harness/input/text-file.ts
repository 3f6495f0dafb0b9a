import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { errnoOf, messageOf, UsageError } from '../model/outcomes.js';

const DEFAULT_LIMIT_BYTES = 16 * 2 ** 20;
const MOST_LINES = 200_000;

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'a part of the path is not a folder',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
  ENOSPC: 'the disk is full',
  EROFS: 'the file system is read-only',
};

export function describeFileError(error: unknown): string {
  return CAUSES[errnoOf(error) ?? ''] ?? messageOf(error);
}

/** Reads a file that a user named, or standard input for `-`. A pipe is held to the limit too. */
export function readUserFile(file: string, limitBytes = DEFAULT_LIMIT_BYTES): Buffer {
  let descriptor = 0;
  let total = 0;
  try {
    if (file !== '-') descriptor = openSync(file, 'r');
    const { size } = fstatSync(descriptor);
    let bytes = Buffer.allocUnsafe(size > limitBytes ? 0 : size + 2 ** 16);
    while (Math.max(size, total) <= limitBytes) {
      // A pipe has no size. Memory that is never written to costs nothing.
      if (total === bytes.length) {
        const larger = Buffer.allocUnsafe(limitBytes + 1);
        bytes.copy(larger);
        bytes = larger;
      }
      const length = readBlocking(descriptor, bytes.subarray(total));
      if (length === 0) return bytes.subarray(0, total);
      total += length;
    }
  } catch (error) {
    throw new UsageError(`cannot read ${file}: ${describeFileError(error)}`);
  } finally {
    if (descriptor !== 0) closeSync(descriptor);
  }
  throw new UsageError(`cannot read ${file}: it is larger than the limit of ${limitBytes / 2 ** 20} MiB`);
}

/** An inherited standard input may be non-blocking. */
function readBlocking(descriptor: number, into: Buffer): number {
  for (;;) {
    try {
      return readSync(descriptor, into);
    } catch (error) {
      if (errnoOf(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

/** What `decodeBytes` puts in place of bytes that are no valid text. */
export const NO_CHARACTER = '\ufffd';

export const notText = (where: string): UsageError =>
  new UsageError(`${where}: this line has bytes that are no valid text. Open the file and save it as UTF-8`);

/** By the byte-order mark, or else as UTF-8. */
export const decodeBytes = (bytes: Buffer): string => legacyHookDecode(bytes, 'utf-8');

export const notTextAtAll = (file: string): UsageError =>
  new UsageError(`cannot read ${file}: it is binary, not text. If an editor shows text, save it as UTF-8`);

/** Gives the text with LF line ends. */
export function decodeText(bytes: Buffer, file: string): string {
  const text = decodeBytes(bytes);
  if (text.includes('\0')) throw notTextAtAll(file);
  const lines = text.split(/\r\n?|\n/, MOST_LINES + 2);
  if (lines.length > MOST_LINES + 1)
    throw new UsageError(`${file}: it has more than the limit of ${MOST_LINES} lines`);
  return lines.join('\n');
}

/** Each line that is more than a comment, with its `file:line`. A stray byte matters only outside a comment. */
export function entryLines(text: string, file: string, comment: RegExp): { entry: string; where: string }[] {
  return text.split('\n').flatMap((line, index) => {
    const [entry, where] = [line.replace(comment, '').trim(), `${file}:${index + 1}`];
    if (entry.includes(NO_CHARACTER)) throw notText(where);
    return entry ? { entry, where } : [];
  });
}

export function readTextFile(file: string, limitBytes?: number): string {
  return decodeText(readUserFile(file, limitBytes), file);
}
