import { existsSync } from 'node:fs';
import { Host } from '../../harness/sandbox/host.js';
import { UndoStack } from '../../harness/support/undo-stack.js';
import { startPeer, type Peer, type PeerOptions } from './peer.js';
import { setNetworkSwitches, wire, type LinkEnd } from './wire.js';

/** The addresses of the two links, IPv4 first. */
export const LINKS = {
  client: ['198.18.0.2/24', '2001:2:0:1::2/64'],
  gatewayFront: ['198.18.0.1/24', '2001:2:0:1::1/64'],
  gatewayBack: ['198.18.1.1/24', '2001:2:0:2::1/64'],
  backend: ['198.18.1.2/24', '2001:2:0:2::2/64'],
} as const;

const EVERYWHERE = ['0.0.0.0/0', '::/0'];

/** Forwards, and refuses at once and every time. */
const GATEWAY_SWITCHES = {
  'ipv4/ip_forward': 1,
  'ipv6/conf/all/forwarding': 1,
  'ipv4/icmp_ratemask': 0,
  'ipv6/icmp/ratelimit': 0,
  'ipv6/conf/default/accept_dad': 0,
};
const EDGE_SWITCHES = { 'ipv6/ip_nonlocal_bind': 1, 'ipv4/icmp_ratemask': 0, 'ipv6/icmp/ratelimit': 0 };

export interface NetworkOptions extends Pick<PeerOptions, 'onEvent'> {
  /** The host in the middle. Without one, the network makes its own. */
  gateway?: Host;
  /** Every address of these prefixes is the backend host's. */
  backendPrefixes: readonly string[];
  /** Further addresses that the client may send from. */
  clientPrefixes?: readonly string[];
  /** Prefixes whose every address is the gateway's own. */
  gatewayPrefixes?: readonly string[];
  /** In place of those in `LINKS`, such as a node's addresses for `gatewayFront` with a neighbour for `client`. */
  links?: Partial<Record<keyof typeof LINKS, readonly string[]>>;
}

/** client — (front0) gateway (back0) — backend. The gateway's default routes lead to the client. */
export interface Network {
  gateway: Host;
  client: Peer;
  backend: Peer;
  hosts: { client: Host; backend: Host };
  close(): Promise<void>;
}

export const kernelHasIPv6 = (): boolean => existsSync('/proc/sys/net/ipv6');

/** Works only inside a sandbox. On a kernel without IPv6, that family is left out. */
export async function startNetwork(options: NetworkOptions): Promise<Network> {
  const { backendPrefixes, clientPrefixes = [], gatewayPrefixes = [], onEvent } = options;
  const links = { ...LINKS, ...options.links };
  const undo = new UndoStack();
  const close = async (): Promise<void> => {
    await undo.unwind();
  };
  const owned = <Part extends { close(): Promise<void> }>(part: Part): Part => {
    undo.defer(() => part.close());
    return part;
  };
  const usable = (prefixes: readonly string[]): string[] =>
    prefixes.filter((prefix) => !prefix.includes(':') || kernelHasIPv6());
  const end = (
    host: Host,
    device: string,
    addresses: readonly string[],
    routes: readonly string[],
    owns: readonly string[] = [],
  ): LinkEnd => ({ host, device, addresses: usable(addresses), routes, owns: usable(owns) });

  try {
    const gateway = options.gateway ?? owned(await Host.create());
    const hosts = { client: owned(await Host.create()), backend: owned(await Host.create()) };
    const client = owned(await startPeer({ host: hosts.client, onEvent }));
    const backend = owned(await startPeer({ host: hosts.backend, onEvent }));
    await Promise.all([
      setNetworkSwitches(gateway, GATEWAY_SWITCHES),
      setNetworkSwitches(hosts.client, EDGE_SWITCHES),
      setNetworkSwitches(hosts.backend, EDGE_SWITCHES),
    ]);
    await Promise.all([
      wire(
        end(gateway, 'front0', links.gatewayFront, [...EVERYWHERE, ...clientPrefixes], gatewayPrefixes),
        end(hosts.client, 'eth0', links.client, EVERYWHERE, clientPrefixes),
      ),
      wire(
        end(gateway, 'back0', links.gatewayBack, backendPrefixes),
        end(hosts.backend, 'eth0', links.backend, EVERYWHERE, backendPrefixes),
      ),
    ]);
    return { gateway, client, backend, hosts, close };
  } catch (error) {
    await close();
    throw error;
  }
}
