import type { KeyObject } from 'node:crypto';
import type { PeerRules, Trust } from '../../../fakes/tls-peer/etcd-rules.js';
import type { Endpoint } from '../../../fakes/tls-peer/peer.js';
import type { Skip } from '../../../harness/model/outcomes.js';
import type { Certificate } from '../../../harness/x509/certificate.js';
import type { CredentialReader } from '../../../harness/x509/credential-reader.js';
import type { Chain } from '../../../harness/x509/verify.js';
import type { EtcdSettings } from '../etcd/types.js';

export const PEER_PORT = 2380;

export interface Identity {
  file?: string;
  chain: Chain;
  key?: KeyObject;
}

export interface ClientPort {
  identity: Identity;
  /** Where clients dial it. */
  hosts: string[];
  asksForCertificate?: boolean;
  /** It has no CA file, and the user has not named the CAs of its machine. */
  trustsUnknownCas?: boolean;
  /** What it asks of a client's certificate, where that is known. */
  trust?: Omit<Trust, 'hosts'>;
  /** What its HTTP gateway presents when it dials the member itself. */
  gatewayIdentity?: Identity;
}

/** An etcd member, with or without TLS between it and its peers. */
export interface Server {
  name: string;
  /** Where the others dial it. The handshakes use the first. */
  access: [Endpoint, ...Endpoint[]];
  /** Where it listens: IP addresses. */
  bind: Endpoint[];
  /** The addresses that it is known to dial from. */
  ips: string[];
  /** More names that resolve to it. */
  hostnames: string[];
  /** What reverse DNS gives for its addresses, if not the name at which it is dialled. */
  reverseName?: string;
  identity?: Identity;
  /** What it presents when it dials, if that differs. */
  diallingIdentity?: Identity;
  roots?: Certificate[];
  rules: PeerRules;
  clientPort?: ClientPort;
  /** Why its handshakes with its peers cannot be judged. */
  unpaired?: Skip;
  /** Unless it comes from a cluster file: its settings, and where each path in them was found. */
  own?: { settings: EtcdSettings; files: Map<string, string> };
}

/** One whose handshakes with its peers can be judged. */
export interface Member extends Server {
  identity: Identity;
  roots: Certificate[];
}

export const isMember = (server: Server): server is Member => !server.unpaired;

export interface EtcdCluster {
  members: Member[];
  /** Those that are `unpaired`. */
  others?: Server[];
  /** Names that the user resolved for us. */
  hosts: Record<string, string>;
  /** Members that the others list, but whose files were not given. */
  absent: string[];
}

export function readIdentity(reader: CredentialReader, file: string, keyFile: string): Identity {
  const key = reader.key(keyFile);
  return { file, key, chain: reader.chain(file, key) };
}

export const diallingIdentityOf = (member: Member): Identity => member.diallingIdentity ?? member.identity;

/** Each of its certificates once, with the CAs that are known to judge it. */
export function identitiesOf({
  identity,
  diallingIdentity,
  roots,
  clientPort,
}: Server): { identity: Identity; roots: readonly Certificate[] }[] {
  const forClients = [...new Set([clientPort?.identity, clientPort?.gatewayIdentity])].filter(
    (one) => one !== identity,
  );
  return [
    ...[identity, diallingIdentity].map((one) => ({ identity: one, roots })),
    ...forClients.map((one) => ({ identity: one, roots: clientPort?.trust?.roots })),
  ].flatMap((one) => (one.identity ? { identity: one.identity, roots: one.roots ?? [] } : []));
}

export const hasRefusedSettings = ({ own }: Server): boolean =>
  !!own?.settings.findings.some(({ kind }) => kind === 'refused');
