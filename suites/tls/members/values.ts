// The values that a cluster file and etcd's own configuration have in common.
import type { Endpoint } from '../../../fakes/tls-peer/peer.js';
import { canonicalIp, parseAddress, withoutBrackets } from '../../../harness/address.js';
import { UsageError } from '../../../harness/model/outcomes.js';

/** Puts `where` before the message of a `UsageError`. */
export function located<T>(where: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${where}: ${error.message}`) : error;
  }
}

export const splitList = (text = ''): string[] =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

export function ipOf(text: string): string {
  const ip = canonicalIp(withoutBrackets(text));
  if (!ip) throw new UsageError(`'${text}' is not an IP address`);
  return ip;
}

export function endpointOf(text: string, defaultPort: number): Endpoint {
  const { host, port = defaultPort, scheme = 'https' } = parseAddress(text);
  if (scheme !== 'https')
    throw new UsageError(`${text} does not use TLS over TCP, so there is nothing to check`);
  return { host, port };
}

export function bindEndpoint(text: string, defaultPort: number): Endpoint {
  const { host, port } = endpointOf(text, defaultPort);
  if (host === 'localhost') return { host: '127.0.0.1', port };
  if (!canonicalIp(host)) throw new UsageError(`etcd binds only to an IP address, and '${host}' is none`);
  return { host, port };
}
