// What the drivers of a deployment say of themselves, asked at the sockets that their sidecars use.
import type { DescMethod } from '@bufbuild/protobuf';
import { askController, askNode, askPlugin, type Plugin } from '../../fakes/sidecars/capabilities.js';
import { Flags } from '../../fakes/sidecars/flags.js';
import type { SidecarName } from '../../fakes/sidecars/names.js';
import { GrpcChannel } from '../../harness/grpc/channel.js';
import { GrpcError } from '../../harness/grpc/status.js';
import {
  ControllerCapability,
  CSI_METHODS,
  NodeCapability,
  type Request,
  type Response,
  type Rpc,
} from '../../harness/protocol/csi.js';
import type { Deadline } from '../../harness/support/wait.js';
import type { CsiSocket } from './csi-socket.js';
import type { Deployment } from './deployment.js';
import { registrations } from './readiness.js';

export interface Driver extends Plugin {
  /** Missing where no sidecar shows the way to that half. */
  controller?: ControllerCapability[];
  node?: NodeCapability[];
  /** With their flags. */
  sidecars: Map<SidecarName | 'other', Flags>;
}

/** With a resizer to carry it out. */
export const canExpand = ({ controller = [], node = [], sidecars }: Driver): boolean =>
  sidecars.has('csi-resizer') &&
  (controller.includes(ControllerCapability.EXPAND_VOLUME) || node.includes(NodeCapability.EXPAND_VOLUME));

const FOR_NODES = ['csi-node-driver-registrar', 'livenessprobe'];

/** Calls the driver itself, past our own listener. It throws a `GrpcError` for anything but OK. */
export function callerAt(
  socket: CsiSocket,
  deadline: Deadline,
): { call<Name extends Rpc>(rpc: Name, request?: Request<Name>): Promise<Response<Name>> } {
  return {
    async call(rpc, request) {
      if (!socket.endpoint) throw new GrpcError('UNAVAILABLE', `nothing listens at ${socket.path}`);
      const channel = new GrpcChannel(socket.endpoint);
      const reply = await channel
        .call<DescMethod>(CSI_METHODS[rpc], request ?? {}, deadline)
        .finally(() => channel.close());
      if (reply.broken ?? reply.code !== 'OK')
        throw new GrpcError(reply.broken ? 'UNAVAILABLE' : reply.code, reply.message);
      return reply.messages[0] as never;
    },
  };
}

export const servesController = ({ sidecars }: CsiSocket): boolean =>
  [...sidecars.keys()].some((name) => !FOR_NODES.includes(name));

const unlessRefused = (error: unknown): undefined => {
  if (!(error instanceof GrpcError)) throw error;
};

/** The sockets at which this driver answers now. */
export async function socketsOf(
  name: string,
  { observer }: Deployment,
  deadline: Deadline,
): Promise<CsiSocket[]> {
  const answers = await Promise.all(
    observer.sockets.map((socket) => callerAt(socket, deadline).call('GetPluginInfo').catch(unlessRefused)),
  );
  return observer.sockets.filter((_, index) => answers[index]?.name === name);
}

/** By name. A socket that does not answer is left out, since its sidecars report that. */
export async function askDrivers(deployment: Deployment, deadline: Deadline): Promise<Map<string, Driver>> {
  const drivers = new Map<string, Driver>();
  for (const socket of deployment.observer.sockets) {
    const caller = callerAt(socket, deadline);
    const plugin = await askPlugin(caller).catch(unlessRefused);
    if (!plugin) continue;
    const driver: Driver = drivers.get(plugin.name) ?? { ...plugin, sidecars: new Map() };
    drivers.set(plugin.name, driver);
    for (const [name, words] of socket.sidecars) driver.sidecars.set(name, new Flags(words));
    if (servesController(socket))
      Object.assign(driver, plugin, { controller: await askController(caller, plugin).catch(unlessRefused) });
    if (socket.sidecars.has('csi-node-driver-registrar'))
      driver.node = await askNode(caller).catch(unlessRefused);
  }
  // One that registers itself has no sidecar.
  for (const name of registrations(deployment).keys())
    if (!drivers.has(name))
      drivers.set(name, { name, version: '', services: [], expansion: [], sidecars: new Map() });
  return drivers;
}
