// How nft reads one address, and where that differs from how a person reads it.
import { isIPv4, isIPv6 } from 'node:net';
import ipaddr from 'ipaddr.js';
import type { Family } from '../syntax/fields.js';
import type { Token } from '../syntax/tokens.js';
import type { Kind } from './findings.js';

export interface Reading {
  /** Absent for what is no address. */
  family?: Family;
  /** As nft loads it. */
  address?: string;
  flaw?: { kind: Kind; message: string };
}

const flawed = (kind: Kind, message: string, rest?: Reading): Reading => ({
  ...rest,
  flaw: { kind, message },
});

function readIPv6(text: string, quoted: boolean): Reading {
  const [address = '', zone] = text.split('%');
  const reading = { family: 'IPv6', address } as const;
  if (zone !== undefined && !quoted)
    return flawed(
      'malformed',
      `${text} has a zone, which nft refuses: match the interface with iifname`,
      reading,
    );
  if (zone !== undefined)
    return flawed('zone', `nft drops the zone of ${text}, and loads ${address} for every interface`, reading);
  const parsed = /^[0:]+ffff:/i.test(address) ? ipaddr.IPv6.parse(address) : undefined;
  if (!parsed?.isIPv4MappedAddress()) return reading;
  const plain = parsed.toIPv4Address().toString();
  const message = `${text} is an IPv4-mapped address, which no packet carries: write ${plain}, in a rule for IPv4`;
  return flawed('ipv4-mapped', message, reading);
}

/** The C library's forms: octal and hexadecimal parts, and fewer than four of them. */
function readLooseIPv4(text: string): Reading {
  const parts = text.split('.');
  if (parts.some((part) => /^0\d*[89]/.test(part)) && parts.length > 1)
    return flawed(
      'malformed',
      `${text} has a leading zero, which makes a part octal, and 8 and 9 are no octal digits`,
    );
  if (!ipaddr.IPv4.isValid(text)) return flawed('malformed', `${text} is not a valid IPv4 address`);
  const address = ipaddr.IPv4.parse(text).toString();
  const reading = { family: 'IPv4', address } as const;
  if (text === '0' || parts.map((part) => part.replace(/^0+(?=\d)/, '')).join('.') === address)
    return reading;
  if (parts.length === 4 && !/x/i.test(text))
    return flawed('octal', `${text} loads as ${address}: a leading zero makes a part octal`, reading);
  // A bare number is as likely a misplaced port, so it has no family to be wrong about.
  const message = `${text} stands where an address belongs, and loads as ${address}`;
  return flawed('short-form', message, parts.length > 1 ? reading : undefined);
}

export function readAddress({ kind, text: written }: Token): Reading {
  if (isIPv4(written)) return { family: 'IPv4', address: written };
  const text = written.replace(/^\[(.*)\]$/, '$1');
  if (isIPv6(text)) return readIPv6(text, kind === 'string');
  if (isIPv4(text))
    return flawed('malformed', `${written}: only an IPv6 address goes in brackets`, { family: 'IPv4' });
  if (/^(\d+|0x[\da-f]+)(\.(\d+|0x[\da-f]+))*$/i.test(text)) return readLooseIPv4(text);
  const [, host = '', port] = /^(.*):(\d+)$/.exec(text) ?? [];
  if (isIPv6(host)) {
    const message = `${text} is no address: for port ${port}, write [${host}]:${port}`;
    return flawed('malformed', message, { family: 'IPv6' });
  }
  if (text === '*') return {};
  if (!/^[\w.-]+$/.test(text)) return flawed('malformed', `'${text}' is not a valid address`);
  return flawed(
    'host-name',
    `${text} is a host name, which nft looks up once, as it loads: write the address`,
  );
}

/** The network that `address/length` loads as, if that is another address. */
export function networkOf(address: string, length: number): string | undefined {
  const bytes = (address.includes(':') ? ipaddr.IPv6 : ipaddr.IPv4).parse(address).toByteArray();
  const masked = bytes.map((byte, index) => byte & (0xff00 >> Math.max(0, Math.min(8, length - index * 8))));
  return masked.every((byte, index) => byte === bytes[index])
    ? undefined
    : ipaddr.fromByteArray(masked).toString();
}
