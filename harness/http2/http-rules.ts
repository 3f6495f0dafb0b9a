// What RFC 9113, section 8, asks of a request. A message quotes no ordinary field's value: it may be a secret.
import { isValidAuthority } from './authority.js';
import { valueOf, type Header } from './hpack.js';
import type { BrokenRule, Ending, Rule } from './rules.js';

export const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

const FIELD_VALUE = /^[\t -~\x80-\xff]*$/;
const CONNECTION_FIELDS = new Set([
  'connection',
  'keep-alive',
  'proxy-connection',
  'transfer-encoding',
  'upgrade',
]);

const PSEUDO_FIELDS: Record<string, { rule: Rule; what: string; holds(value: string): boolean }> = {
  ':method': { rule: 'method', what: 'a token', holds: (value) => TOKEN.test(value) },
  ':scheme': { rule: 'scheme', what: 'a URI scheme', holds: (value) => /^[a-z][a-z\d+.-]*$/i.test(value) },
  ':authority': { rule: 'authority', what: 'a host with an optional port', holds: isValidAuthority },
  ':path': {
    rule: 'path',
    what: 'an absolute path with an optional query',
    holds: (value) => /^\/(?:[\w.~!$&'()*+,;=:@/?-]|%[\da-f]{2})*$/i.test(value),
  },
  ':status': { rule: 'pseudo-status', what: 'for a request', holds: () => false },
  ':protocol': { rule: 'pseudo-protocol', what: 'allowed by our settings', holds: () => false },
};

const isPseudo = ([name]: Header): boolean => name.startsWith(':');

function* rulesBrokenByField([name, value]: Header): Generator<BrokenRule> {
  if (!TOKEN.test(name) || /[A-Z]/.test(name))
    yield { rule: 'field-name', message: `the field name '${name}' is not a token in lower case` };
  if (!FIELD_VALUE.test(value)) yield { rule: 'field-value', message: `${name} holds a control character` };
  if (/^[ \t]|[ \t]$/.test(value))
    yield { rule: 'field-whitespace', message: `${name} starts or ends with white space` };
  if (CONNECTION_FIELDS.has(name))
    yield { rule: 'connection-field', message: `${name} is a connection-specific field` };
  if (name === 'te' && value.toLowerCase() !== 'trailers')
    yield { rule: 'te', message: `te is '${value}', and may only be 'trailers'` };
  if (name === 'content-length' && !/^\d+$/.test(value))
    yield { rule: 'content-length', message: `the content-length '${value}' is not a number` };
}

function* rulesBrokenByPseudoField([name, value]: Header, method: string | undefined): Generator<BrokenRule> {
  const known = PSEUDO_FIELDS[name];
  if (!known) yield { rule: 'pseudo-unknown', message: `there is no pseudo-header ${name}` };
  else if (!known.holds(value) && !(name === ':path' && value === '*' && method === 'OPTIONS'))
    yield { rule: known.rule, message: `the ${name} '${value}' is not ${known.what}` };
  if (!FIELD_VALUE.test(value)) yield { rule: 'pseudo-value', message: `${name} holds a control character` };
}

function* rulesBrokenByTarget(headers: readonly Header[], method: string | undefined): Generator<BrokenRule> {
  const has = (name: string): boolean => valueOf(headers, name) !== undefined;
  for (const name of method === 'CONNECT' ? [':authority'] : [':method', ':scheme', ':path'])
    if (!has(name)) yield { rule: 'pseudo-missing', message: `there is no ${name}` };
  if (method === 'CONNECT' && (has(':scheme') || has(':path')))
    yield { rule: 'connect', message: 'a CONNECT request has a :scheme or a :path' };

  const [authority, host] = [valueOf(headers, ':authority'), valueOf(headers, 'host')];
  if (authority === undefined && host === undefined)
    yield { rule: 'authority-missing', message: 'there is neither an :authority nor a host' };
  else if (authority !== undefined && host !== undefined && host.toLowerCase() !== authority.toLowerCase())
    yield { rule: 'host-differs', message: `the host '${host}' is not the :authority '${authority}'` };
}

export function* httpRulesBrokenByHead(headers: readonly Header[]): Generator<BrokenRule> {
  const method = valueOf(headers, ':method');
  const seen = new Set<string>();
  let pastPseudoFields = false;
  for (const header of headers) {
    const [name] = header;
    if (isPseudo(header)) {
      yield* rulesBrokenByPseudoField(header, method);
      if (pastPseudoFields) yield { rule: 'pseudo-order', message: `${name} follows an ordinary field` };
      if (seen.has(name)) yield { rule: 'pseudo-repeated', message: `${name} comes twice` };
    } else {
      pastPseudoFields = true;
      yield* rulesBrokenByField(header);
      if (seen.has(name) && (name === 'host' || name === 'content-length'))
        yield { rule: `${name}-repeated`, message: `${name} comes twice` };
    }
    seen.add(name);
  }
  yield* rulesBrokenByTarget(headers, method);
}

export function* httpRulesBrokenByEnd(
  head: readonly Header[],
  { body, trailers = [] }: Ending,
): Generator<BrokenRule> {
  const [declared, length] = [valueOf(head, 'content-length') ?? '', body?.length ?? 0];
  if (/^\d+$/.test(declared) && Number(declared) !== length)
    yield { rule: 'content-length', message: `the content-length is ${declared}, but ${length} bytes came` };
  for (const header of trailers) {
    if (isPseudo(header)) yield { rule: 'pseudo-in-trailers', message: `the trailers hold ${header[0]}` };
    else yield* rulesBrokenByField(header);
  }
}
