// Just enough DER for certificates. Go compares names and addresses as bytes, so nothing is normalised here.

export const Tag = {
  boolean: 0x01,
  integer: 0x02,
  bitString: 0x03,
  octetString: 0x04,
  null: 0x05,
  oid: 0x06,
  utf8String: 0x0c,
  utcTime: 0x17,
  generalizedTime: 0x18,
  bmpString: 0x1e,
  sequence: 0x30,
  set: 0x31,
} as const;

export const implicit = (number: number): number => 0x80 | number;
export const explicit = (number: number): number => 0xa0 | number;

export interface Element {
  tag: number;
  content: Buffer;
  /** With its tag and length. */
  raw: Buffer;
}

export class DerError extends Error {}

/** The element at the start of `bytes`. */
export function readElement(bytes: Buffer): Element {
  const [tag, first] = bytes;
  if (tag === undefined || first === undefined) throw new DerError('it is truncated');
  const lengthBytes = first < 0x80 ? 0 : first - 0x80;
  if (first === 0x80 || lengthBytes > 4) throw new DerError('it has a length that DER forbids');
  const start = 2 + lengthBytes;
  if (start > bytes.length) throw new DerError('it is truncated');
  const end = start + (lengthBytes === 0 ? first : bytes.readUIntBE(2, lengthBytes));
  if (end > bytes.length) throw new DerError(`it is truncated after ${bytes.length} of ${end} bytes`);
  return { tag, content: bytes.subarray(start, end), raw: bytes.subarray(0, end) };
}

export function readElements(bytes: Buffer, most = Infinity): Element[] {
  const elements: Element[] = [];
  for (
    let offset = 0;
    offset < bytes.length && elements.length < most;
    offset += elements.at(-1)!.raw.length
  ) {
    elements.push(readElement(bytes.subarray(offset)));
  }
  return elements;
}

export function expectTag(element: Element | undefined, tag: number): Element {
  if (element?.tag !== tag) throw new DerError('its structure is not that of a certificate');
  return element;
}

export function childrenOf(element: Element | undefined, tag: number = Tag.sequence): Element[] {
  return readElements(expectTag(element, tag).content);
}

export function readOid(element: Element | undefined): string {
  const arcs: bigint[] = [];
  let arc = 0n;
  for (const byte of expectTag(element, Tag.oid).content.subarray(0, 256)) {
    arc = (arc << 7n) | BigInt(byte & 0x7f);
    if (byte >= 0x80) continue;
    arcs.push(arc);
    arc = 0n;
  }
  const [first = 0n, ...rest] = arcs;
  const top = first < 80n ? first / 40n : 2n;
  return [top, first - top * 40n, ...rest].join('.');
}

export function readSmallInteger(element: Element | undefined): number {
  return expectTag(element, Tag.integer).content.reduce((value, byte) => value * 256 + byte, 0);
}

export function encode(tag: number, ...parts: (Buffer | undefined)[]): Buffer {
  const content = Buffer.concat(parts.filter((part) => part !== undefined));
  const digits: number[] = [];
  for (let rest = content.length; rest > 0; rest >>= 8) digits.unshift(rest & 0xff);
  const length = content.length < 0x80 ? [content.length] : [0x80 | digits.length, ...digits];
  return Buffer.concat([Buffer.from([tag, ...length]), content]);
}

export const sequence = (...parts: (Buffer | undefined)[]): Buffer => encode(Tag.sequence, ...parts);

export function encodeOid(oid: string): Buffer {
  const [top = 0, second = 0, ...rest] = oid.split('.').map(Number);
  const bytes = [top * 40 + second, ...rest].flatMap((arc) => {
    const digits = [arc & 0x7f];
    for (let high = arc >> 7; high > 0; high >>= 7) digits.unshift(0x80 | (high & 0x7f));
    return digits;
  });
  return encode(Tag.oid, Buffer.from(bytes));
}
