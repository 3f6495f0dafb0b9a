import { ConnectionError, contentOf, FLAG, type Frame } from './frames.js';
import { HeaderDecoder, type Header } from './hpack.js';
import { LIMITS } from './limits.js';

export interface HeaderList {
  stream: number;
  headers: Header[];
  endStream: boolean;
}

/** Joins HEADERS and CONTINUATION frames into header lists. */
export class HeaderBlocks {
  readonly #decoder = new HeaderDecoder();
  #open?: { first: Frame; fragments: Buffer[]; bytes: number };

  /** Must see every frame, since no other may come within a block. Gives a list when one is whole. */
  take(frame: Frame): HeaderList | undefined {
    const { type, stream } = frame;
    if (this.#open && (type !== 'CONTINUATION' || stream !== this.#open.first.stream))
      throw new ConnectionError('PROTOCOL_ERROR', `a ${type} frame within a header block`);
    if (type === 'HEADERS') this.#open = { first: frame, fragments: [], bytes: 0 };
    else if (type !== 'CONTINUATION') return undefined;

    const open = this.#open;
    if (!open) throw new ConnectionError('PROTOCOL_ERROR', 'a CONTINUATION frame that continues nothing');
    open.fragments.push(type === 'HEADERS' ? contentOf(frame) : frame.payload);
    open.bytes += frame.payload.length;
    if (open.bytes > LIMITS.headerListBytes || open.fragments.length > LIMITS.framesInHeaderBlock) {
      const seen = `a header block of ${open.bytes} bytes in ${open.fragments.length} frames, and no end`;
      throw new ConnectionError('ENHANCE_YOUR_CALM', seen);
    }
    if (!(frame.flags & FLAG.END_HEADERS)) return undefined;
    this.#open = undefined;
    const headers = this.#decoder.decode(Buffer.concat(open.fragments));
    return { stream, headers, endStream: (open.first.flags & FLAG.END_STREAM) !== 0 };
  }
}
