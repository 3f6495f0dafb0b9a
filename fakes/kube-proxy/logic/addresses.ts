// Addresses as kube-proxy reads them.
import { BlockList, isIPv6, SocketAddress } from 'node:net';

export type Family = 'IPv4' | 'IPv6';

export const FAMILIES = ['IPv4', 'IPv6'] as const;
export const LOOPBACK = { IPv4: '127.0.0.1', IPv6: '::1' } as const;
export const UNSPECIFIED = { IPv4: '0.0.0.0', IPv6: '::' } as const;

export const otherFamily = (family: Family): Family => (family === 'IPv4' ? 'IPv6' : 'IPv4');

/** The canonical form, if it is an address. Leading zeros are decimal, and an IPv4-mapped address is IPv4. */
export function parseIP(text: string): string | undefined {
  if (/^\d+(\.\d+){3}$/.test(text)) {
    const bytes = text.split('.').map(Number);
    return bytes.every((byte) => byte < 256) ? bytes.join('.') : undefined;
  }
  if (!isIPv6(text) || text.includes('%')) return undefined;
  return new SocketAddress({ address: text, family: 'ipv6' }).address.replace(/^::ffff:(?=\d+\.)/, '');
}

export function isCIDR(text: string): boolean {
  const [, address = '', length] = /^(.+)\/(\d+)$/.exec(text) ?? [];
  return parseIP(address) !== undefined && Number(length) <= (address.includes(':') ? 128 : 32);
}

/** Of an address or a CIDR. */
export function familyOf(text: string): Family | undefined {
  const address = parseIP(text.replace(/\/\d+$/, ''));
  if (address === undefined) return undefined;
  return address.includes(':') ? 'IPv6' : 'IPv4';
}

export const ofFamily = (family: Family, texts: readonly string[] = []): string[] =>
  texts.filter((text) => familyOf(text) === family);

export function isUnspecified(text: string): boolean {
  return FAMILIES.some((family) => parseIP(text) === UNSPECIFIED[family]);
}

export function contains(cidr: string, address: string): boolean {
  const [network = '', length] = cidr.split('/');
  const type = network.includes(':') ? 'ipv6' : 'ipv4';
  const range = new BlockList();
  range.addSubnet(network, Number(length), type);
  return range.check(address, type);
}

/** Takes `IP`, `IP:port` and `[IP]:port`. */
export function splitHostPort(text: string): { host: string; port?: string } {
  const [, bracketed, plain, port] = /^(?:\[(.*)\]|([^:]*)):([^:]*)$/.exec(text) ?? [];
  return { host: bracketed ?? plain ?? text, port };
}
