// A TLS peer as a process, so that it can live in a network namespace. hosted-peer.ts drives it.
import { describeTlsError } from './handshake.js';
import {
  startTlsPeer,
  type Accepted,
  type Dialled,
  type Endpoint,
  type TlsPeer,
  type TlsPeerSettings,
} from './peer.js';

export type Order = { start: TlsPeerSettings } | { dial: Endpoint; timeoutMs: number };
export type Notice = { accepted: Accepted } | { id: number; dialled?: Dialled; failure?: string };

const tell = (notice: Notice): void => void process.send?.(notice);
let peer: TlsPeer | undefined;

async function carryOut(order: Order): Promise<Dialled | undefined> {
  if ('dial' in order) return peer?.dial(order.dial, order.timeoutMs);
  peer = await startTlsPeer({ ...order.start, onEvent: (accepted) => tell({ accepted }) });
  return undefined;
}

process.on('message', ({ id, order }: { id: number; order: Order }) => {
  carryOut(order).then(
    (dialled) => tell({ id, dialled }),
    (error: unknown) => tell({ id, failure: describeTlsError(error) }),
  );
});
process.on('disconnect', () => process.exit());
