// Which requests real servers refuse, and how. test/harness/http2/requests.js holds what each of them did.
import { isUtf8 } from 'node:buffer';
import { h2TakesAuthority, nghttp2TakesAuthority } from './authority.js';
import type { Refusal } from './events.js';
import type { Header } from './hpack.js';
import { TOKEN } from './http-rules.js';
import type { BrokenRule, Rule } from './rules.js';

export const PROFILE_NAMES = ['go', 'nghttp2', 'h2'] as const;
export type ProfileName = (typeof PROFILE_NAMES)[number];

interface Habit {
  refusal: Refusal;
  /** The rules that the library enforces as they are written. */
  rules: Rule[];
  /** The fields that it checks in its own way: what it takes, by name. */
  takes?: Record<string, (value: string) => boolean>;
}

const RESET: Refusal = { frame: 'RST_STREAM', errorCode: 'PROTOCOL_ERROR' };
const GO_AWAY: Refusal = { frame: 'GOAWAY', errorCode: 'PROTOCOL_ERROR' };
const answer = (status: number, grpcStatus: number): Refusal => ({ frame: 'HEADERS', status, grpcStatus });

const matches = (form: RegExp) => (value: string) => form.test(value);
const isText = (value: string): boolean => isUtf8(Buffer.from(value, 'latin1'));

/** `*`, or a path and a query. A fragment is dropped unread. */
const H2_PATH = /^\*$|^(?=[/?#])[!"$-;=@-_a-~\x80-\xff]*(\?[!$-;=?-~\x80-\xff]*)?(#|$)/;

const BAD_FIELD: Rule[] = ['field-name', 'field-value', 'pseudo-unknown'];
const MISPLACED: Rule[] = ['pseudo-status', 'pseudo-order', 'pseudo-repeated'];
const MALFORMED: Rule[] = [
  'pseudo-protocol',
  'pseudo-missing',
  'connect',
  'connection-field',
  'content-length',
];

/** The first habit that applies decides. */
const PROFILES: Record<ProfileName, Habit[]> = {
  go: [
    { refusal: RESET, rules: [...BAD_FIELD, ...MISPLACED, 'pseudo-value'] },
    { refusal: GO_AWAY, rules: ['grpc-trailers'] },
    { refusal: answer(400, 13), rules: ['host-repeated'] },
    { refusal: RESET, rules: [], takes: { connection: () => false } },
    { refusal: answer(415, 3), rules: ['grpc-content-type'] },
    { refusal: answer(400, 13), rules: ['grpc-timeout', 'grpc-binary'] },
    { refusal: answer(405, 13), rules: ['grpc-method'] },
  ],
  nghttp2: [
    { refusal: RESET, rules: [...BAD_FIELD, ...MISPLACED, ...MALFORMED] },
    { refusal: RESET, rules: ['method', 'scheme', 'te', 'field-whitespace', 'pseudo-in-trailers'] },
    {
      refusal: RESET,
      rules: ['authority-missing', 'host-repeated', 'content-length-repeated'],
      takes: {
        ':authority': nghttp2TakesAuthority,
        host: nghttp2TakesAuthority,
        ':path': matches(/^\/[!-~\x80-\xff]*$/),
      },
    },
  ],
  h2: [
    {
      refusal: GO_AWAY,
      rules: BAD_FIELD,
      takes: { ':method': matches(TOKEN), ':authority': isText, ':scheme': isText, ':path': isText },
    },
    {
      refusal: RESET,
      rules: [...MISPLACED, ...MALFORMED],
      takes: {
        ':authority': h2TakesAuthority,
        ':scheme': matches(/^[a-z\d+.~-]{0,64}$/i),
        ':path': matches(H2_PATH),
        te: matches(/^trailers$/),
      },
    },
  ],
};

export function refusalOf(
  profile: ProfileName,
  headers: readonly Header[],
  brokenRules: readonly BrokenRule[],
): (Refusal & { reason: string }) | undefined {
  for (const { refusal, rules, takes } of PROFILES[profile]) {
    const broken = brokenRules.find(({ rule }) => rules.includes(rule));
    if (broken) return { ...refusal, reason: broken.message };
    const field =
      takes && headers.find(([name, value]) => Object.hasOwn(takes, name) && !takes[name]!(value));
    if (field) return { ...refusal, reason: `${profile} does not take the ${field[0]} '${field[1]}'` };
  }
  return undefined;
}
