// Real handshakes between fake peers, one for each member.
import { keyToPem } from '../../../fakes/certificate-authority/authority.js';
import type { PeerRefusal } from '../../../fakes/tls-peer/etcd-rules.js';
import type { KeyPair } from '../../../fakes/tls-peer/handshake.js';
import { startHostedPeer } from '../../../fakes/tls-peer/hosted-peer.js';
import type { Accepted, TlsPeer } from '../../../fakes/tls-peer/peer.js';
import { CannotRun } from '../../../harness/model/outcomes.js';
import type { RunTools } from '../../../harness/model/suite.js';
import { mapSideBySide } from '../../../harness/support/pool.js';
import { pollUntil } from '../../../harness/support/wait.js';
import { formatAddress } from '../../../harness/x509/address.js';
import { toPem } from '../../../harness/x509/certificate.js';
import type { Layout, PlacedMember } from './layout.js';
import type { Identity } from './member.js';
import { buildNetwork } from './network.js';
import {
  diallerFaults,
  directedPairs,
  keyFaults,
  listenerFaults,
  obstacles,
  predict,
  type Fault,
  type Pair,
  type PairOutcome,
} from './pairs.js';

const HANDSHAKES_AT_ONCE = 16;

export const keyPairOf = ({ chain, key }: Identity): KeyPair => ({ cert: toPem(chain), key: keyToPem(key!) });

export async function meetFakePeers(layout: Layout, run: RunTools): Promise<PairOutcome[]> {
  const hosts = await buildNetwork(layout, run);
  const peers = new Map<PlacedMember, Pick<TlsPeer, 'dial'>>();
  const verdicts = new Map<string, PeerRefusal[]>();
  // Like etcd, a peer does not start with a key pair that Go cannot load.
  const loads = (member: PlacedMember): boolean =>
    keyFaults(member).length + member.identity.chain[0].flaws.length === 0;

  const start = async (member: PlacedMember): Promise<void> => {
    const { name, listen, identity, diallingIdentity, roots, rules } = member;
    const settings = {
      listen,
      keyPair: keyPairOf(identity),
      diallingKeyPair: diallingIdentity && keyPairOf(diallingIdentity),
      ca: toPem(roots),
      hosts: layout.hosts,
      rules,
    };
    const note = ({ from, refusals }: Accepted): void => void verdicts.set(`${from} ${name}`, refusals);
    const peer = await startHostedPeer(hosts.get(member)!, settings, note);
    run.defer(() => peer.close());
    peers.set(member, peer);
  };

  const shake = async (pair: Pair): Promise<Fault[]> => {
    const { from, to } = pair;
    const dialler = peers.get(from);
    if (!dialler || !peers.has(to) || obstacles(pair).length > 0) return predict(pair, layout).faults;
    const { from: socket, refusals, error } = await dialler.dial(to.access[0], run.timeoutMs);
    run.signal.throwIfAborted();
    if (refusals.length > 0) return listenerFaults(to, refusals);
    if (!error) return [];
    const refusedByTls = error.code?.startsWith('ERR_SSL');
    if (refusedByTls)
      return listenerFaults(to, [{ kind: 'handshake', message: `the handshake failed: ${error.message}` }]);
    const objections = socket && (await pollUntil(() => verdicts.get(`${socket} ${to.name}`), run));
    if (objections && objections.length > 0) return diallerFaults(pair, objections);
    throw new CannotRun(
      `the fake peer ${from.name} cannot reach ${formatAddress(to.access[0])}: ${error.message}`,
    );
  };

  await Promise.all(layout.members.filter(loads).map(start));
  return mapSideBySide(directedPairs(layout), HANDSHAKES_AT_ONCE, async (pair) => ({
    ...pair,
    faults: await shake(pair),
  }));
}
