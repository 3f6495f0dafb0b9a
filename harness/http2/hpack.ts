// Header compression (RFC 7541). Texts are Latin-1, so that each byte on the wire is one character.
import hpack from 'hpack.js';
import { messageOf } from '../model/outcomes.js';
import { ConnectionError } from './frames.js';
import { LIMITS } from './limits.js';

export type Header = [name: string, value: string];

export const TABLE_BYTES = 4096;
const FIELD_OVERHEAD = 32;
/** A table size update to 0. */
const NO_TABLE = '\x20';
const KINDS = ['indexed', 'added', 'size-update', 'never-indexed'] as const;

export const valueOf = (headers: readonly Header[], name: string): string | undefined =>
  headers.find((header) => header[0] === name)?.[1];

/**
 * One direction of one connection. It drives the parts of hpack.js itself, because that library's own loop
 * has no limit on a list's size, and takes a table size update anywhere in a block.
 */
export class HeaderDecoder {
  readonly #table = hpack.table.create({ maxSize: TABLE_BYTES });

  decode(block: Buffer): Header[] {
    try {
      return this.#fields(block);
    } catch (error) {
      if (error instanceof ConnectionError) throw error;
      throw new ConnectionError('COMPRESSION_ERROR', `a header block that is not HPACK: ${messageOf(error)}`);
    }
  }

  #fields(block: Buffer): Header[] {
    const input = hpack.decoder.create();
    if (block.length > 0) input.push(block);
    const text = (): string => Buffer.from(input.decodeStr()).toString('latin1');
    const indexed = (): Header => {
      const { name, value } = this.#table.lookup(input.decodeInt());
      return [name, value];
    };
    const literal = (): Header => {
      const index = input.decodeInt();
      return [index === 0 ? text() : this.#table.lookup(index).name, text()];
    };

    const headers: Header[] = [];
    let size = 0;
    while (!input.isEmpty()) {
      // The count of leading zero bits tells the kind of field.
      const kind = KINDS.find(() => input.decodeBit() === 1);
      if (kind === 'size-update') {
        if (headers.length > 0) throw new Error('a table size update after a field');
        this.#table.updateSize(input.decodeInt());
        continue;
      }
      const header = kind === 'indexed' ? indexed() : literal();
      if (kind === 'added') this.#table.add(...header, header[0].length, header[1].length);
      size += header[0].length + header[1].length + FIELD_OVERHEAD;
      if (size > LIMITS.headerListBytes)
        throw new ConnectionError('ENHANCE_YOUR_CALM', `a header list above ${LIMITS.headerListBytes} bytes`);
      headers.push(header);
    }
    return headers;
  }
}

function withLength(text: string): string {
  if (text.length < 127) return String.fromCharCode(text.length) + text;
  const bytes = [127];
  let rest = text.length - 127;
  for (; rest >= 128; rest >>= 7) bytes.push((rest & 127) | 128);
  return String.fromCharCode(...bytes, rest) + text;
}

/** Plain literals, valid or not. They use no table, but a peer that has shrunk its own must be told so. */
export function encodeHeaders(headers: readonly Header[], tableShrank = false): Buffer {
  const fields = headers.map(([name, value]) => `\0${withLength(name)}${withLength(value)}`);
  return Buffer.from((tableShrank ? NO_TABLE : '') + fields.join(''), 'latin1');
}
