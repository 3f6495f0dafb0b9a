import type { Http2Event, Refusal } from '../../harness/http2/events.js';
import type { Header } from '../../harness/http2/hpack.js';
import type { BrokenRule } from '../../harness/http2/rules.js';

const KEPT_EVENTS = 100_000;
const KEPT_REQUESTS = 10_000;

export interface RecordedRequest {
  connection: number;
  stream: number;
  /** Such as `/csi.v1.Node/NodeGetInfo`. */
  path?: string;
  authority?: string;
  headers: Header[];
  /** The rules that it broke, whether or not the profile minded. */
  findings: BrokenRule[];
  refusal?: Refusal & { reason: string };
}

function append<Item>(items: Item[], item: Item, limit: number): void {
  if (items.push(item) > limit) items.splice(0, limit / 2);
}

/** What a server saw, oldest first. */
export class Recording {
  readonly events: Http2Event[] = [];
  readonly requests: RecordedRequest[] = [];

  take(event: Http2Event): void {
    append(this.events, event, KEPT_EVENTS);
    if (event.type === 'request') {
      const { type: _, ...request } = event;
      append(this.requests, { ...request, findings: [] }, KEPT_REQUESTS);
    } else if (event.type === 'flaw') {
      this.#requestOf(event)?.findings.push({ rule: event.rule, message: event.message });
    } else if (event.type === 'refusal') {
      const { type: _, connection, stream, ...refusal } = event;
      const request = this.#requestOf({ connection, stream });
      if (request) request.refusal = refusal;
    }
  }

  /** The frames of one request and its answer, a line each, as evidence. */
  trace({ connection, stream }: RecordedRequest): string[] {
    return this.events.flatMap((event) => {
      if (event.connection !== connection || !('stream' in event)) return [];
      if (event.type === 'frame' && (event.stream === stream || event.frame === 'GOAWAY')) {
        const parts = [event.frame, `stream ${event.stream}`, ...event.flags, event.errorCode ?? ''];
        return `${event.direction === 'in' ? 'received' : 'sent'} ${parts.join(' ').trim()}`;
      }
      if (event.stream !== stream || !('headers' in event)) return [];
      return event.headers.map(([name, value]) => `  ${name}: ${value}`);
    });
  }

  #requestOf({ connection, stream }: { connection: number; stream: number }): RecordedRequest | undefined {
    return this.requests.findLast(
      (request) => request.connection === connection && request.stream === stream,
    );
  }
}
