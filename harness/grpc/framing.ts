import type { DescMethod } from '@bufbuild/protobuf';

/** The most that we take in one call, in either direction. */
export const LARGEST_BODY_BYTES = 64 * 2 ** 20;

const HEADER_BYTES = 5;

export const pathOf = (method: DescMethod): string => `/${method.parent.typeName}/${method.name}`;

export function frameMessage(message: Uint8Array): Buffer {
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt32BE(message.length, 1);
  return Buffer.concat([header, message]);
}

/** Splits a whole body into its messages, or throws an error that says what is wrong with it. */
export function splitMessages(body: Buffer): Buffer[] {
  const messages: Buffer[] = [];
  for (let offset = 0; offset < body.length;) {
    const start = offset + HEADER_BYTES;
    if (start > body.length) throw new Error('a message header that is cut short');
    if (body[offset] !== 0)
      throw new Error(`a message with the compression flag ${body[offset]}, which was not offered`);
    offset = start + body.readUInt32BE(offset + 1);
    if (offset > body.length) throw new Error('a message that is shorter than its header says');
    messages.push(body.subarray(start, offset));
  }
  return messages;
}
