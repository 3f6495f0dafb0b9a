import { join } from 'node:path';
import { routesOf } from '../../../dist/harness/grpc/service.js';
import { serveGrpc } from '../../../dist/harness/grpc/server.js';
import { Registration } from '../../../dist/harness/protocol/generated/registration_pb.js';
import { scratch } from '../../support/cli.js';

/** A registration service that lasts as long as the test, with all its `events`. */
export async function serve(t, { profile, ...handlers } = {}) {
  const events = [];
  const routes = routesOf(Registration, { getInfo: () => ({ name: 'served' }), ...handlers });
  const endpoint = { path: join(scratch(t), 'grpc.sock') };
  const server = await serveGrpc(endpoint, routes, { profile, onEvent: (event) => events.push(event) });
  t.after(() => server.close());
  return { ...server, events };
}
