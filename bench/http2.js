// Usage: node bench/http2.js. Times gRPC calls to our server, with the client in the same process.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startStrictPlugin } from '../dist/fakes/strict-plugin/plugin.js';
import { GrpcChannel } from '../dist/harness/grpc/channel.js';
import { Node } from '../dist/harness/protocol/generated/csi_pb.js';
import { measure, print } from './measure.js';

const CALLS = 5000;

const folder = mkdtempSync(join(tmpdir(), 'kp-bench-'));
const plugin = await startStrictPlugin({ endpoint: { path: join(folder, 'csi.sock') } });
const channel = new GrpcChannel(plugin.endpoint);

async function callInTurn(count) {
  for (let call = 0; call < count; call++) {
    const reply = await channel.call(Node.method.nodeGetInfo, {}, { timeoutMs: 60_000 });
    if (reply.code !== 'OK') throw new Error(reply.message);
  }
}

for (const callers of [1, 50]) {
  const work = () => Promise.all(Array.from({ length: callers }, () => callInTurn(CALLS / callers)));
  print(`${CALLS} recorded calls, ${callers} at a time`, await measure(work));
}
channel.close();
await plugin.close();
rmSync(folder, { recursive: true });
