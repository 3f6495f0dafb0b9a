import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { clone, create, type DescMessage, type Message, type MessageInitShape } from '@bufbuild/protobuf';
import { socketFileOf, type Endpoint } from '../../harness/grpc/endpoint.js';
import { serveWithGrpcJs } from '../../harness/grpc/grpc-js.js';
import { serveGrpc, type GrpcServer } from '../../harness/grpc/server.js';
import { passOn, type Interceptor, type Route } from '../../harness/grpc/service.js';
import { GrpcError } from '../../harness/grpc/status.js';
import { UsageError } from '../../harness/model/outcomes.js';
import type { MockChoice } from '../../harness/model/suite.js';
import { CSI_METHODS, CSI_RPCS, type Rpc } from '../../harness/protocol/csi.js';
import { makeFolders } from '../../harness/support/folders.js';
import { behaviourOf } from '../behaviour.js';
import { defectDescriptions, defects, variationsFor } from './defects/index.js';
import { defectPrefix } from './defects/names.js';
import { transportDefects } from './defects/transport.js';
import { Disk } from './disk.js';
import { featuresOf } from './features.js';
import { guardsOf, type Call, type Layer } from './guards.js';
import { Mock, type Handlers } from './mock.js';
import { attachmentHandlers } from './services/attachments.js';
import { createVolumeHandlers } from './services/create-volume.js';
import { groupHandlers } from './services/groups.js';
import { healthHandlers } from './services/health.js';
import { identityHandlers } from './services/identity.js';
import { metadataHandlers } from './services/metadata.js';
import { nodeVolumeHandlers } from './services/node-volumes.js';
import { publishingHandlers } from './services/publishing.js';
import { snapshotHandlers } from './services/snapshots.js';
import { stagingHandlers } from './services/staging.js';
import { volumeHandlers } from './services/volumes.js';
import { Store } from './store.js';
import { variationLayers } from './variation-layers.js';
import { STATIC_VOLUME_IDS, variations, type Variation } from './variations.js';

export interface CsiDriverOptions extends Partial<MockChoice> {
  endpoint: Endpoint;
  /** With this, `endpoint` serves only the node. */
  controllerEndpoint?: Endpoint;
  stateFolder: string;
  /** In place of standard output. */
  log?(this: void, line: string): void;
  intercept?: Interceptor;
  onRequest?(request: Message): void;
  onEvent?(event: { rpc: Rpc; request: Message; code: string; message?: string }): void;
}

const handlers: Handlers = {
  ...identityHandlers,
  ...createVolumeHandlers,
  ...volumeHandlers,
  ...attachmentHandlers,
  ...snapshotHandlers,
  ...groupHandlers,
  ...metadataHandlers,
  ...healthHandlers,
  ...stagingHandlers,
  ...publishingHandlers,
  ...nodeVolumeHandlers,
};

/** Gives whole messages that share nothing with the store, so that a defect can change them freely. */
async function handle({ rpc, request, mock }: Call): Promise<unknown> {
  const { output } = CSI_METHODS[rpc];
  const whole = (reply: unknown): unknown =>
    clone(output, create(output, reply as MessageInitShape<DescMessage>));
  const outcome = await (handlers[rpc] as (request: unknown, mock: Mock) => unknown)(request, mock);
  return Array.isArray(outcome) ? outcome.map(whole) : whole(outcome);
}

/** Runs a call through the layers, and then the sound handler. */
export const descend = async (layers: readonly Layer[], call: Call, depth = 0): Promise<unknown> =>
  layers[depth] ? layers[depth](call, () => descend(layers, call, depth + 1)) : handle(call);

async function openMock(folder: string, chosen: MockChoice): Promise<Mock> {
  const has = behaviourOf(defectDescriptions, chosen.defects);
  const is = behaviourOf(variations, variationsFor(chosen));
  makeFolders(folder);
  const store = new Store(join(folder, 'state.json'));
  const disk = new Disk(join(folder, 'data'), is('sized-filesystem'));
  await disk.sweep((id) => store.volumes.has(id) || store.snapshots.has(id));
  const mock = new Mock(store, disk, featuresOf(is), is, has);
  for (const id of is('node-only') ? STATIC_VOLUME_IDS : []) await mock.addVolume(id);
  return mock;
}

/** Starts the mock driver. Some of its defects end the process, so it belongs in one of its own. */
export async function startCsiDriver(options: CsiDriverOptions): Promise<GrpcServer> {
  const { endpoint, controllerEndpoint, onEvent, intercept = passOn } = options;
  const chosen = { defects: options.defects ?? [], variations: options.variations ?? [] };
  const rewrites = chosen.defects.flatMap((name) => transportDefects[name]?.rewrite ?? []);
  if (rewrites.length > 0 && chosen.variations.includes('served-by-grpc-js'))
    throw new UsageError(
      'grpc-js sends no malformed reply, so served-by-grpc-js does not go with such a defect',
    );
  const mock = await openMock(options.stateFolder, chosen);
  if (options.log) mock.log = options.log;
  const active = chosen.defects.map((name) => defects[name]!);
  for (const defect of active) await defect.atStart?.(mock, endpoint);
  const layers: Layer[] = [
    ...active.flatMap((defect) => defect.layer ?? []),
    ...variationsFor(chosen)
      .flatMap((name) => variationLayers[name as Variation] ?? [])
      .map(({ layer }) => layer!),
    ...guardsOf(mock, (rpc) => chosen.defects.includes(`${defectPrefix(rpc)}-races`)),
  ];

  const routeOf = (rpc: Rpc): Route => ({
    method: CSI_METHODS[rpc],
    async handle(request, call) {
      const { signal, authority } = call;
      options.onRequest?.(request);
      // A defect may change the request.
      const seen = { rpc, request: clone(CSI_METHODS[rpc].input, request) };
      try {
        const reply = await intercept(request, call, () =>
          descend(layers, { rpc, request, mock, signal, authority }),
        );
        onEvent?.({ ...seen, code: 'OK' });
        return reply;
      } catch (error) {
        onEvent?.({
          ...seen,
          code: error instanceof GrpcError ? error.code : 'INTERNAL',
          message: String(error),
        });
        throw error;
      }
    },
  });
  const serve = (where: Endpoint, isServed: (service: string) => boolean): Promise<GrpcServer> => {
    const file = socketFileOf(where);
    if (file && !mock.has('keeps-stale-socket')) rmSync(file, { force: true });
    const routes = CSI_RPCS.filter((rpc) => isServed(CSI_METHODS[rpc].parent.name)).map(routeOf);
    if (mock.is('served-by-grpc-js')) return serveWithGrpcJs(where, routes);
    return serveGrpc(where, routes, {
      profile: mock.is('from-the-future') ? 'h2' : 'go',
      rewrite: (response) => rewrites.reduce((changed, rewrite) => rewrite(changed), response),
    });
  };
  const servers = [
    ...(controllerEndpoint ? [await serve(controllerEndpoint, (service) => service !== 'Node')] : []),
    await serve(endpoint, (service) => !controllerEndpoint || service === 'Node' || service === 'Identity'),
  ];
  return {
    endpoint: servers.at(-1)!.endpoint,
    async close() {
      await Promise.all(servers.map((server) => server.close()));
    },
  };
}
