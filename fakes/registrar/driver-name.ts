import { setTimeout as pause } from 'node:timers/promises';
import { GrpcChannel } from '../../harness/grpc/channel.js';
import { Identity } from '../../harness/protocol/generated/csi_pb.js';
import type { Behaviour } from '../behaviour.js';
import type { RegistrarBehaviour } from './behaviours.js';

const PATIENCE_MS = 5 * 60_000;
const RETRY_MS = 50;

function authorityFor(path: string, has: Behaviour<RegistrarBehaviour>): string {
  if (has('dials-with-path-authority')) return path;
  return has('dials-with-encoded-authority') ? encodeURIComponent(path) : 'localhost';
}

/** Waits for the driver's socket, and asks it for its name. */
export async function askDriverName(path: string, has: Behaviour<RegistrarBehaviour>): Promise<string> {
  const channel = new GrpcChannel({ path }, authorityFor(path, has));
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end;) {
    const reply = await channel.call(Identity.method.getPluginInfo, {}, { timeoutMs: PATIENCE_MS });
    channel.close();
    if (!reply.broken && reply.code === 'OK') return reply.messages[0]!.name;
    if (reply.broken !== 'unreachable') {
      if (has('ignores-driver-error')) return '';
      throw new Error(`GetPluginInfo failed: ${reply.message}`);
    }
    if (has('exits-without-driver')) break;
    await pause(has('never-redials') ? PATIENCE_MS : RETRY_MS);
  }
  throw new Error(`there is no driver at ${path}`);
}
