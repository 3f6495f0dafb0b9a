// Which requests real servers refuse, and how.
import { h2TakesAuthority, nghttp2TakesAuthority } from './authority.js';
import type { Refusal } from './events.js';
import { valueOf, type Header } from './hpack.js';
import type { Flaw } from './request-rules.js';

export const PROFILE_NAMES = ['go', 'nghttp2', 'h2'] as const;
export type ProfileName = (typeof PROFILE_NAMES)[number];

const TAKES = { go: () => true, nghttp2: nghttp2TakesAuthority, h2: h2TakesAuthority };

export function refusalOf(
  profile: ProfileName,
  headers: readonly Header[],
  _flaws: readonly Flaw[],
): (Refusal & { reason: string }) | undefined {
  const authority = valueOf(headers, ':authority');
  if (authority === undefined || TAKES[profile](authority)) return undefined;
  const reason = `${profile} does not take the :authority '${authority}'`;
  return { frame: 'RST_STREAM', errorCode: 'PROTOCOL_ERROR', reason };
}
