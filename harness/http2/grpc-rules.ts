// What "gRPC over HTTP2" asks of a request, beyond HTTP/2.
import { splitMessages } from '../grpc/framing.js';
import { messageOf } from '../model/outcomes.js';
import { valueOf, type Header } from './hpack.js';
import type { BrokenRule, Ending, Rule } from './rules.js';

const REQUIRED: [name: string, rule: Rule, form: RegExp, what: string][] = [
  [':method', 'grpc-method', /^POST$/, 'POST'],
  [':scheme', 'grpc-scheme', /^https?$/, 'http or https'],
  [':path', 'grpc-path', /^\/[^/]+\/[^/]+$/, '/SERVICE/METHOD'],
  ['te', 'grpc-te', /^trailers$/i, 'trailers'],
  ['content-type', 'grpc-content-type', /^application\/grpc($|[+;])/, 'application/grpc'],
];

const BASE64 = /^(?:[\da-z+/]{4})*(?:[\da-z+/]{2}(?:==)?|[\da-z+/]{3}=?)?$/i;

export function* grpcRulesBrokenByHead(headers: readonly Header[]): Generator<BrokenRule> {
  for (const [name, rule, form, what] of REQUIRED) {
    const value = valueOf(headers, name);
    if (value === undefined) yield { rule, message: `there is no ${name}, and gRPC needs ${what}` };
    else if (!form.test(value)) yield { rule, message: `${name} is '${value}', and gRPC needs ${what}` };
  }
  for (const [name, value] of headers) {
    if (name.startsWith(':')) continue;
    if (name === 'grpc-timeout' && !/^\d{1,8}[HMSmun]$/.test(value))
      yield { rule: 'grpc-timeout', message: `the grpc-timeout '${value}' is not 1 to 8 digits and a unit` };
    if (name.endsWith('-bin') && !value.split(',').every((part) => BASE64.test(part.trim())))
      yield { rule: 'grpc-binary', message: `${name} is not in base64` };
    if (!/^[\da-z_.-]+$/.test(name) || /[^ -~]/.test(value))
      yield {
        rule: 'grpc-metadata',
        message: `the field '${name}' has a character that gRPC does not allow`,
      };
  }
}

export function* grpcRulesBrokenByEnd(
  head: readonly Header[],
  { body, trailers }: Ending,
): Generator<BrokenRule> {
  if (trailers) yield { rule: 'grpc-trailers', message: 'a gRPC request has no trailers' };
  else if (!body) yield { rule: 'grpc-end', message: 'the request does not end with a DATA frame' };
  if (!body || (valueOf(head, 'grpc-encoding') ?? 'identity') !== 'identity') return;
  try {
    splitMessages(body);
  } catch (error) {
    yield { rule: 'grpc-messages', message: `the body has ${messageOf(error)}` };
  }
}
