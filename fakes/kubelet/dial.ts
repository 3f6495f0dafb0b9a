import type { DescMethod, MessageInitShape, MessageShape } from '@bufbuild/protobuf';
import { GrpcChannel } from '../../harness/grpc/channel.js';
import type { Kubelet } from './context.js';

export type Peer = 'csi' | 'registration' | 'cri';

/** `outcome` is a gRPC code, or how the call broke down. */
export class CallError extends Error {
  constructor(
    readonly method: string,
    readonly outcome: string,
    message: string,
  ) {
    super(message);
  }
}

function authorityFor({ has }: Kubelet, peer: Peer, path: string): string {
  if (has(`${peer}-authority-is-path`)) return path;
  if (has(`${peer}-authority-is-encoded-path`)) return encodeURIComponent(path);
  return has('authority-with-port') ? 'localhost:80' : 'localhost';
}

const channels = new Map<string, GrpcChannel>();

function channelTo(path: string, authority: string): GrpcChannel {
  const key = `${authority} ${path}`;
  if (!channels.has(key)) channels.set(key, new GrpcChannel({ path }, authority));
  return channels.get(key)!;
}

/** Throws a `CallError` unless the peer answers OK. */
export async function call<Method extends DescMethod>(
  kubelet: Kubelet,
  { peer, endpoint }: { peer: Peer; endpoint: string },
  method: Method,
  request: MessageInitShape<Method['input']>,
): Promise<MessageShape<Method['output']>> {
  const { has, callTimeoutMs } = kubelet;
  const keepsScheme = peer === 'csi' && has('unix-scheme-dialled-as-file');
  const path = keepsScheme ? endpoint : endpoint.replace(/^unix:\/\//, '');
  const channel = channelTo(path, authorityFor(kubelet, peer, path));
  const headers = peer === 'csi' && has('omits-te-header') ? { te: undefined } : {};
  const reply = await channel.call(method, request, { timeoutMs: callTimeoutMs, headers });
  if (!reply.broken && reply.code === 'OK') return reply.messages[0]!;
  const outcome = reply.broken ?? reply.code;
  throw new CallError(
    method.name,
    outcome,
    `${method.name} on ${endpoint} failed: ${outcome}: ${reply.message}`,
  );
}
