import { isIPv4, isIPv6, SocketAddress } from 'node:net';
import { domainToASCII } from 'node:url';
import { UsageError } from '../model/outcomes.js';

const MAPPED_PREFIX = Buffer.from('00000000000000000000ffff', 'hex');

/** The 4 or 16 bytes of an address. As in Go, a zone, a leading zero or a short form makes it no address. */
export function ipBytes(text: string): Buffer | undefined {
  if (isIPv4(text)) return Buffer.from(text.split('.').map(Number));
  if (!isIPv6(text) || text.includes('%')) return undefined;
  const [head, tail = Buffer.alloc(0)] = text.split('::').map((half) => {
    const groups = half.split(':').filter(Boolean);
    return Buffer.concat(groups.map((group) => ipBytes(group) ?? Buffer.from(group.padStart(4, '0'), 'hex')));
  });
  return Buffer.concat([head!, Buffer.alloc(16 - head!.length - tail.length), tail]);
}

/** An IPv4-mapped address is its IPv4 address. */
export function unmapped(bytes: Buffer): Buffer {
  return bytes.length === 16 && bytes.subarray(0, 12).equals(MAPPED_PREFIX) ? bytes.subarray(12) : bytes;
}

export function formatIp(bytes: Buffer): string {
  const plain = unmapped(bytes);
  if (plain.length === 4) return plain.join('.');
  const address = plain.toString('hex').replace(/(.{4})(?!$)/g, '$1:');
  return new SocketAddress({ address, family: 'ipv6' }).address;
}

/** One spelling for each address, or nothing for a name. */
export function canonicalIp(text: string): string | undefined {
  const bytes = ipBytes(text);
  return bytes && formatIp(bytes);
}

export const isWildcardIp = (ip: string): boolean => ip === '0.0.0.0' || ip === '::';
export const isLoopbackIp = (ip: string): boolean => ip === '::1' || (isIPv4(ip) && ip.startsWith('127.'));

export interface Address {
  /** A name as it was written, or a canonical IP address. */
  host: string;
  port?: number;
  scheme?: string;
  path?: string;
}

export function formatAddress({ host, port }: Address): string {
  if (port === undefined) return host;
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Reads a name, an IP address, `host:port` or a URL. `URL` is of no use: it takes 010.1 for an address. */
export function parseAddress(text: string): Address {
  const [, scheme, authority = '', path] =
    /^(?:([a-z][a-z\d+.-]*):\/\/(?:[^/?#]*@)?)?([^/?#]*)([/?#].*)?$/is.exec(text.trim()) ?? [];
  const [, bracketed, plain, port] = isIPv6(authority)
    ? [undefined, authority]
    : (/^(?:\[(.+)\]|([^:[\]]+))(?::(\d+))?$/.exec(authority) ?? []);
  const host = bracketed === undefined ? plain : canonicalIp(bracketed.replace(/%.*/, ''));
  const isRange = scheme === undefined && /^\/\d+$/.test(path ?? '');
  if (!host || isRange || !/^[\p{L}\p{M}\p{N}_*.:-]+$/u.test(host) || Number(port) > 65535) {
    throw new UsageError(`'${text}' is not a name, an IP address, host:port or a URL`);
  }
  return {
    host: canonicalIp(host) ?? (/\P{ASCII}/u.test(host) ? domainToASCII(host) || host : host),
    port: port === undefined ? undefined : Number(port),
    scheme: scheme?.toLowerCase(),
    path: path?.startsWith('/') && path !== '/' ? path : undefined,
  };
}
