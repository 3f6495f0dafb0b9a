// Certificates and keys as people save them. No message here quotes a file, since it may hold a key.
import { createPrivateKey, type KeyObject } from 'node:crypto';
import { decodeText } from '../input/text-file.js';
import { errnoOf, UsageError } from '../model/outcomes.js';
import { isKeyOf, parseCertificate, type Certificate } from './certificate.js';
import { childrenOf, DerError, explicit, readElement, readElements, Tag } from './der.js';
import { ENCRYPTED_KEY, type Block } from './go-pem.js';
import type { Chain } from './verify.js';

export const MOST_BLOCKS = 2000;

const CERTIFICATE_LABEL = /^(?:X509 |TRUSTED )?CERTIFICATE$/;

const CONTENTS: [RegExp, string][] = [
  [/REQUEST/, 'a certificate signing request (CSR), which a CA has yet to sign'],
  [/PRIVATE KEY/, 'a private key'],
  [/PUBLIC KEY/, 'a public key'],
  [/CRL/, 'a revocation list'],
  [/PKCS7/, 'a PKCS #7 bundle (unpack it with `openssl pkcs7 -print_certs`)'],
  [/PKCS12/, 'a PKCS #12 archive (unpack it with `openssl pkcs12`)'],
  [CERTIFICATE_LABEL, 'a certificate'],
];

/** DER has no label, so it goes by the shape. */
function labelOfDer(der: Buffer): string {
  const [first, second] = childrenOf(readElement(der));
  if (first?.tag === Tag.oid) return 'PKCS7';
  if (first?.tag === Tag.integer) return first.content[0] === 3 ? 'PKCS12' : 'PRIVATE KEY';
  if (second?.tag === Tag.octetString) return ENCRYPTED_KEY;
  if (second?.tag === Tag.bitString) return 'PUBLIC KEY';
  const fields = childrenOf(first);
  return fields.length <= 4 && fields[3]?.tag === explicit(0) ? 'CERTIFICATE REQUEST' : 'CERTIFICATE';
}

export function checkCount(count: number, file: string): void {
  if (count > MOST_BLOCKS)
    throw new UsageError(`${file} holds more than the limit of ${MOST_BLOCKS} certificates and keys`);
}

function pemBlocks(text: string, file: string): Block[] {
  // Inside JSON, line ends are escaped.
  const [, ...parts] = text
    .replace(/\\[nr]/g, '\n')
    .split(/-----BEGIN ([A-Z\d ]{1,40})-----/, 2 * MOST_BLOCKS + 3);
  checkCount(parts.length / 2, file);
  const blocks: Block[] = [];
  for (let index = 0; index < parts.length; index += 2) {
    const [label = '', rest = ''] = parts.slice(index, index + 2);
    const end = rest.indexOf(`-----END ${label}-----`);
    if (end < 0) throw new UsageError(`${file} is truncated: its ${label} block has no END line`);
    const body = rest.slice(0, end);
    blocks.push({
      label: /Proc-Type:.*ENCRYPTED/.test(body) ? ENCRYPTED_KEY : label,
      der: Buffer.from(body, 'base64'),
    });
  }
  return blocks;
}

const looksLikeDer = ([tag, length = 0, next]: Buffer): boolean =>
  tag === Tag.sequence && ((length >= 0x81 && length <= 0x83) || next === Tag.integer);

function blocksOf(bytes: Buffer, file: string): Block[] {
  if (looksLikeDer(bytes)) {
    const elements = bytes.subarray(readElement(bytes).raw.length).toString().trim()
      ? readElements(bytes, MOST_BLOCKS + 1)
      : [readElement(bytes)];
    checkCount(elements.length, file);
    return elements.map(({ raw }) => ({ label: labelOfDer(raw), der: raw }));
  }
  const text = decodeText(bytes, file).trim();
  if (text === '') throw new UsageError(`${file} is empty`);
  // A Secret or a kubeconfig holds the whole file in base64.
  if (/^(?:LS0tLS1|MI[GHI])[\w+/=\s]+$/.test(text)) return blocksOf(Buffer.from(text, 'base64'), file);
  return pemBlocks(text, file);
}

export function explainingDamage<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof DerError ? new UsageError(`${file} is damaged: ${error.message}`) : error;
  }
}

export const describeBlocks = (blocks: Block[]): string | undefined =>
  CONTENTS.find(([pattern]) => blocks.some(({ label }) => pattern.test(label)))?.[1];

function lacking(wanted: string, blocks: Block[], file: string): UsageError {
  const held = describeBlocks(blocks);
  return new UsageError(`${file} holds no ${wanted}${held ? `, but ${held}` : ' in PEM or DER'}`);
}

export function parseCertificates(bytes: Buffer, file: string): Chain {
  return explainingDamage(file, () => {
    const blocks = blocksOf(bytes, file);
    const [first, ...rest] = blocks
      .filter(({ label }) => CERTIFICATE_LABEL.test(label))
      .map(({ der }) => parseCertificate(der));
    if (!first) throw lacking('certificate', blocks, file);
    return [first, ...rest];
  });
}

export function parsePrivateKey(bytes: Buffer, file: string): KeyObject {
  return privateKeyIn(
    explainingDamage(file, () => blocksOf(bytes, file)),
    file,
  );
}

export function privateKeyIn(blocks: Block[], file: string): KeyObject {
  const block = blocks.find(({ label }) => label.endsWith('PRIVATE KEY'));
  if (!block) throw lacking('private key', blocks, file);
  if (block.label === ENCRYPTED_KEY) {
    throw new UsageError(
      `${file} holds an encrypted key, which etcd and Kubernetes cannot load. Decrypt it with \`openssl pkey\``,
    );
  }
  if (block.label.startsWith('OPENSSH')) throw new UsageError(`${file} holds an SSH key, not a key for TLS`);
  for (const type of ['pkcs8', 'pkcs1', 'sec1'] as const) {
    try {
      return createPrivateKey({ key: block.der, format: 'der', type });
    } catch (error) {
      if (errnoOf(error) === 'ERR_MISSING_PASSPHRASE') break;
    }
  }
  throw new UsageError(`${file} is damaged: its private key is truncated or malformed`);
}

/** Of a bundle in any order: the certificate of the key, or else the first that issued none of the others. */
export function leafFirst(bundle: Chain, key?: KeyObject): Chain {
  const issuers = new Set(
    bundle
      .filter(({ subject, issuer }) => !subject.raw.equals(issuer.raw))
      .map(({ issuer }) => issuer.raw.toString('hex')),
  );
  const rank = (candidate: Certificate): number =>
    (issuers.has(candidate.subject.raw.toString('hex')) ? 4 : 0) +
    (candidate.basicConstraints?.isCa ? 2 : 0) +
    (key && isKeyOf(candidate, key) ? 0 : 1);
  const leaf = bundle.toSorted((a, b) => rank(a) - rank(b))[0]!;
  return [leaf, ...bundle.filter((certificate) => certificate !== leaf)];
}
