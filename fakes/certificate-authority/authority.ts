// A certificate authority for tests. It signs whatever it is asked to, sound or not, with throwaway keys.
import { createPublicKey, generateKeyPairSync, randomBytes, sign, type KeyObject } from 'node:crypto';
import { toPem } from '../../harness/x509/certificate.js';
import { encode, encodeOid, explicit, sequence, Tag } from '../../harness/x509/der.js';
import { NAME_ATTRIBUTES, SIGNATURES } from '../../harness/x509/oids.js';
import { encodeExtensions, smallInteger, type ExtensionRequest } from './extensions.js';

const DAY_MS = 86_400_000;

export interface CertificateRequest extends ExtensionRequest {
  commonName: string;
  /** Default: a new P-256 key. */
  key?: KeyObject;
  /** In days from now. Default: from yesterday, for a year. */
  validDays?: readonly [from: number, to: number];
  hash?: 'md5' | 'sha1' | 'sha224' | 'sha256' | 'sha384' | 'sha512';
  /** Version 1 has no extensions. */
  version?: 1 | 3;
  serialHex?: string;
}

export interface Issued {
  commonName: string;
  der: Buffer;
  key: KeyObject;
  /** The certificate, and the key, in PEM. */
  pem: string;
  keyPem: string;
}

export const throwawayKey = (): KeyObject => generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;

export const keyToPem = (key: KeyObject): string => key.export({ type: 'pkcs8', format: 'pem' }).toString();

function distinguishedName(commonName: string): Buffer {
  const attribute = sequence(encodeOid(NAME_ATTRIBUTES.CN), encode(Tag.utf8String, Buffer.from(commonName)));
  return sequence(encode(Tag.set, attribute));
}

function timeIn(days: number): Buffer {
  const digits = new Date(Date.now() + days * DAY_MS).toISOString().replace(/[-:T]|\.\d+/g, '');
  return digits < '2050'
    ? encode(Tag.utcTime, Buffer.from(digits.slice(2)))
    : encode(Tag.generalizedTime, Buffer.from(digits));
}

/** Without an issuer, the certificate signs itself. */
export function issue(request: CertificateRequest, issuer?: Pick<Issued, 'commonName' | 'key'>): Issued {
  const { commonName, key = throwawayKey(), validDays = [-1, 365], hash = 'sha256', version = 3 } = request;
  const signer = issuer ?? { commonName, key };
  const keyType = signer.key.asymmetricKeyType;
  const oid =
    keyType === 'ed25519' ? SIGNATURES.ed25519 : (SIGNATURES as Record<string, string>)[`${keyType}-${hash}`];
  if (!oid) throw new Error(`cannot sign with ${keyType} and ${hash}`);
  const algorithm = sequence(encodeOid(oid), keyType === 'rsa' ? encode(Tag.null) : undefined);
  const extensions = version === 3 ? encodeExtensions(request) : [];
  const signed = sequence(
    version === 3 ? encode(explicit(0), smallInteger(2)) : undefined,
    encode(Tag.integer, Buffer.from(request.serialHex ?? `01${randomBytes(8).toString('hex')}`, 'hex')),
    algorithm,
    distinguishedName(signer.commonName),
    sequence(...validDays.map(timeIn)),
    distinguishedName(commonName),
    createPublicKey(key).export({ type: 'spki', format: 'der' }),
    extensions.length > 0 ? encode(explicit(3), sequence(...extensions)) : undefined,
  );
  const signature = sign(keyType === 'ed25519' ? null : hash, signed, signer.key);
  const der = sequence(signed, algorithm, encode(Tag.bitString, Buffer.from([0]), signature));
  return { commonName, der, key, pem: toPem([{ der }]), keyPem: keyToPem(key) };
}

/** A root, or with a parent an intermediate. */
export function createAuthority(request: Partial<CertificateRequest> = {}, parent?: Issued): Issued {
  return issue(
    { commonName: 'kubeproof throwaway CA', isCa: true, keyUsages: ['keyCertSign'], ...request },
    parent,
  );
}
