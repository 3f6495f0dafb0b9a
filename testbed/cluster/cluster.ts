import { ApiClient, type CallOptions, type Credentials } from '../../fakes/api-server/client.js';
import type { ApiObject } from '../../fakes/api-server/objects.js';
import { pathOf, type Resource } from '../../fakes/api-server/resources.js';
import { startApiServer, type ApiServer } from '../../fakes/api-server/server.js';
import { ApiError } from '../../fakes/api-server/status.js';
import { notApplicable, type Skip } from '../../harness/model/outcomes.js';
import type { Host } from '../../harness/sandbox/host.js';

/** What only the fake API server can tell or do: the target's requests, and its watches. */
export type FakeRecords = Pick<ApiServer, 'requests' | 'watches' | 'holdRequestsUntil' | 'callDirectly'>;

export interface Served {
  /** The plural, or for a subresource as in `pods/status`. */
  name: string;
  kind: string;
  namespaced: boolean;
}

export interface ClusterAccess extends Credentials {
  /** The API server's URL, for us. */
  server: string;
  /** Its URL for a target, and the file that leads a target there. */
  url: string;
  kubeconfig: string;
}

/** An API server, fake or real, as scenarios reach it. */
export class Cluster extends ApiClient {
  readonly url: string;
  readonly kubeconfig: string;

  constructor(
    { server, url, kubeconfig, ...credentials }: ClusterAccess,
    readonly fake?: FakeRecords,
  ) {
    super(server, credentials);
    this.url = url;
    this.kubeconfig = kubeconfig;
  }

  /** Starts the fake API server on the loopback of `host`, with any further `resources`, and writes `kubeconfig`. */
  static async startFake(
    host: Host,
    kubeconfig: string,
    defer: (undo: () => unknown) => void,
    resources?: readonly Resource[],
  ): Promise<Cluster> {
    const api = await startApiServer({ listener: await host.listen('127.0.0.1', 0), resources });
    defer(() => api.close());
    await api.writeKubeconfig(kubeconfig);
    const cluster = new Cluster({ server: await api.listenForScenarios(), url: api.url, kubeconfig }, api);
    defer(() => cluster.close());
    return cluster;
  }

  override async call<T = ApiObject>(method: string, path: string, options: CallOptions = {}): Promise<T> {
    const { body, contentType = 'application/json' } = options;
    return this.fake
      ? (this.fake.callDirectly(method, path, body, contentType) as T)
      : super.call(method, path, options);
  }

  /** The resources of a group's version, which are none where it is not served yet. */
  async served(apiVersion: string): Promise<Served[]> {
    const path = encodeURI(pathOf({ apiVersion, plural: '' }).slice(0, -1));
    const answer = await this.call<{ resources?: Served[] }>('GET', path).catch((error: unknown) => {
      if (!(error instanceof ApiError && [404, 503].includes(error.code))) throw error;
    });
    return answer?.resources ?? [];
  }

  /** For a scenario that has `fakeApiServer` among its needs. */
  get records(): FakeRecords {
    if (!this.fake)
      throw new Error("a scenario that reads the fake API server's records has to declare that need");
    return this.fake;
  }
}

/** The need of a scenario that reads `cluster.records`. */
export const fakeApiServer = ({ cluster }: { cluster: Cluster }): Skip | undefined =>
  cluster.fake ? undefined : notApplicable('only the fake API server records requests and can break a watch');
