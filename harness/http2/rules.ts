import type { Header } from './hpack.js';

const FIELDS = 'RFC 9113, section 8.2.1';
const PSEUDO_FIELDS = 'RFC 9113, section 8.3';
const CONTROL_DATA = 'RFC 9113, section 8.3.1';
const GRPC = 'gRPC over HTTP2, Requests';

/** Each rule for a request, and where it stands. */
export const RULES = {
  'content-length': 'RFC 9113, section 8.1.1',
  'content-length-repeated': 'RFC 9110, section 8.6',
  'field-name': FIELDS,
  'field-value': FIELDS,
  'field-whitespace': FIELDS,
  'pseudo-value': FIELDS,
  'connection-field': 'RFC 9113, section 8.2.2',
  te: 'RFC 9113, section 8.2.2',
  'pseudo-unknown': PSEUDO_FIELDS,
  'pseudo-status': PSEUDO_FIELDS,
  'pseudo-protocol': 'RFC 8441, section 3',
  'pseudo-order': PSEUDO_FIELDS,
  'pseudo-repeated': PSEUDO_FIELDS,
  'pseudo-in-trailers': PSEUDO_FIELDS,
  'pseudo-missing': CONTROL_DATA,
  method: CONTROL_DATA,
  scheme: CONTROL_DATA,
  path: CONTROL_DATA,
  authority: CONTROL_DATA,
  'authority-missing': 'RFC 9110, section 7.2',
  'host-differs': CONTROL_DATA,
  'host-repeated': 'RFC 9110, section 5.3',
  connect: 'RFC 9113, section 8.5',
  'grpc-method': GRPC,
  'grpc-scheme': GRPC,
  'grpc-path': GRPC,
  'grpc-te': GRPC,
  'grpc-content-type': GRPC,
  'grpc-timeout': GRPC,
  'grpc-binary': GRPC,
  'grpc-metadata': GRPC,
  'grpc-messages': GRPC,
  'grpc-end': GRPC,
  'grpc-trailers': GRPC,
} as const;

export type Rule = keyof typeof RULES;

/** A broken rule in a request. Its event has the type `flaw`. */
export interface BrokenRule {
  rule: Rule;
  message: string;
}

/** How a request ended. `body` is absent if no DATA frame came. */
export interface Ending {
  body?: Buffer;
  trailers?: readonly Header[];
}
