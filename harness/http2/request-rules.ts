// What RFC 9113, section 8, and "gRPC over HTTP2" ask of a request.
import { isValidAuthority } from './authority.js';
import { valueOf, type Header } from './hpack.js';

/** Each rule, and where it stands. */
export const RULES = {
  authority: 'RFC 9113, section 8.3.1',
} as const;

export type Rule = keyof typeof RULES;

export interface Flaw {
  rule: Rule;
  message: string;
}

export function flawsOfHead(headers: readonly Header[]): Flaw[] {
  const authority = valueOf(headers, ':authority');
  if (authority === undefined || isValidAuthority(authority)) return [];
  return [
    { rule: 'authority', message: `the :authority '${authority}' is not a host with an optional port` },
  ];
}

export function flawsOfEnd(
  _head: readonly Header[],
  _bodyBytes: number,
  _trailers?: readonly Header[],
): Flaw[] {
  return [];
}
