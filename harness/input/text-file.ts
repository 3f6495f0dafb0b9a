import { closeSync, openSync, readSync } from 'node:fs';
import { errnoOf, messageOf, UsageError } from '../model/outcomes.js';

const DEFAULT_LIMIT_BYTES = 16 * 2 ** 20;
export const DEEPEST_NESTING = 100;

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
  const chunks: Buffer[] = [];
  let descriptor = 0;
  let total = 0;
  try {
    if (file !== '-') descriptor = openSync(file, 'r');
    while (total <= limitBytes) {
      const chunk = Buffer.allocUnsafe(2 ** 16);
      const length = readBlocking(descriptor, chunk);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, length));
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

function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return 'utf-16be';
  return 'utf-8';
}

/** Decodes text as editors save it: UTF-8, UTF-16 or Windows-1252, with any line ends and byte-order mark. */
export function decodeText(bytes: Buffer, file: string): string {
  let text: string;
  try {
    text = new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    text = new TextDecoder('windows-1252').decode(bytes);
  }
  if (text.includes('\0')) throw new UsageError(`cannot read ${file}: it is binary, not text`);
  return text.replace(/\r\n?/g, '\n');
}

/** JSON as editors save it: with comments, which YAML would take for text, and with tabs. */
export function withoutJsonComments(text: string): string {
  if (!/^\s*(?:[{[]|\/[/*])/.test(text)) return text;
  return text.replace(/"(?:[^"\\\n]|\\.)*"|(?<!:\/?)\/\/.*|(?<!\w)\/\*[^]*?\*\/|\t/g, (found) =>
    found.startsWith('"') ? found : found.replace(/[^\n]/g, ' '),
  );
}

export function readTextFile(file: string, limitBytes?: number): string {
  return decodeText(readUserFile(file, limitBytes), file);
}
