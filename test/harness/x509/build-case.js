import { generateKeyPairSync } from 'node:crypto';
import { createAuthority, issue } from '../../../dist/fakes/certificate-authority/authority.js';

const HOST = 'etcd1.example.com';
const stranger = createAuthority({ commonName: 'stranger' });
const keys = new Map();

/** Keys other than P-256 are slow to make, so each role keeps one of a type. */
function keyOf(keyType, role) {
  if (keyType === undefined) return undefined;
  const make = () => {
    if (keyType === 'ed25519') return generateKeyPairSync('ed25519');
    if (keyType.startsWith('rsa'))
      return generateKeyPairSync('rsa', { modulusLength: Number(keyType.slice(3)) || 2048 });
    return generateKeyPairSync('ec', { namedCurve: keyType });
  };
  if (!keys.has(keyType + role)) keys.set(keyType + role, make().privateKey);
  return keys.get(keyType + role);
}

/**
 * Makes a root, its intermediates and a leaf. Each takes a request to the CA, and: `trusted` (it is a root), `sent`
 * (it comes with the leaf), `keyType`, and `twin` (a second trusted root of the same name).
 */
export function buildCase({ host = HOST, usage = 'serverAuth', root = {}, intermediates = [], leaf = {} }) {
  const roots = [stranger.der];
  const sent = [];
  let issuer;
  const authorities = [
    { trusted: true, ...root },
    ...intermediates.map((request) => ({ sent: true, ...request })),
  ];
  for (const [depth, request] of authorities.entries()) {
    const commonName = `CA ${depth}`;
    issuer = createAuthority({ commonName, key: keyOf(request.keyType, depth), ...request }, issuer);
    if (request.trusted) roots.push(issuer.der);
    if (request.sent) sent.push(issuer.der);
    const { twin } = request;
    if (twin)
      roots.push(createAuthority({ commonName, key: twin.newKey ? undefined : issuer.key, ...twin }).der);
  }
  const request = { commonName: 'leaf', entries: [`DNS:${HOST}`], key: keyOf(leaf.keyType, 'leaf'), ...leaf };
  const { der } = issue(request, leaf.selfSigned ? undefined : issuer);
  if (leaf.altered) der.write('Leaf', der.indexOf('leaf'));
  if (leaf.trusted) roots.push(der);
  return { host, usage, roots, chain: [der, ...sent] };
}

const LABELS = ['a', 'b', 'A', 'a', 'b', 'example', '*', 'a*', '-a', 'a_b', '1', ''];
const IPS = ['10.0.0.1', '10.200.0.1', '192.0.2.1', '::ffff:10.0.0.1', '::1', '2001:db8::1'];
const RANGES = ['10.0.0.0/8', '10.0.0.0/9', '192.0.2.1/32', '0.0.0.0/0', '2001:db8::/32', '::/0'];
const USAGES = ['serverAuth', 'clientAuth', 'serverAuth', 'clientAuth', 'anyExtendedKeyUsage', 'codeSigning'];

/** From so few names that matches and near misses are both common. */
export function randomCase({ below }) {
  const pick = (items) => items[below(items.length)];
  const some = (most, make) => Array.from({ length: 1 + below(most) }, make);
  const rarely = (oneIn, fields) => (below(oneIn) === 0 ? fields : {});
  const name = () => some(3, () => pick(LABELS)).join('.');
  const entry = () => (below(3) > 0 ? `DNS:${name()}` : `${pick(['IP', 'IP', 'IP', 'DNS'])}:${pick(IPS)}`);
  const constraint = () =>
    below(2)
      ? `DNS:${pick(['', '', '.'])}${some(2, () => pick(['a', 'b', 'example'])).join('.')}`
      : `IP:${pick(RANGES)}`;
  const common = () => ({
    ...rarely(25, {
      validDays: pick([
        [-9, -1],
        [1, 9],
      ]),
    }),
    ...rarely(5, { extendedUsages: some(3, () => pick(USAGES)) }),
    ...rarely(30, { hash: pick(['sha1', 'sha384']) }),
    ...rarely(15, { trusted: below(2) === 0 }),
  });
  const authority = () => ({
    ...common(),
    ...rarely(5, { permitted: some(3, constraint) }),
    ...rarely(6, { excluded: some(2, constraint) }),
    ...rarely(8, { pathLength: below(3) }),
    ...rarely(
      20,
      pick([
        { isCa: false },
        { isCa: undefined },
        { version: 1 },
        { keyUsages: ['cRLSign'] },
        { sent: false },
      ]),
    ),
    ...rarely(12, { entries: [entry()] }),
  });
  const entries = some(3, entry);
  const held = pick(entries).replace(/^\w+:/, '');
  const host = pick([
    held,
    held,
    held.toUpperCase(),
    held.replace('*', 'a'),
    `${held}.`,
    name(),
    pick(IPS),
    '',
  ]);
  const intermediates = Array.from({ length: below(3) }, authority);
  return {
    host,
    usage: pick(USAGES.slice(0, 2)),
    root: authority(),
    intermediates,
    leaf: { ...common(), entries },
  };
}
