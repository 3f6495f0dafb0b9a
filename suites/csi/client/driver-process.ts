import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { formatEndpoint, type Endpoint } from '../../../harness/grpc/endpoint.js';
import { launch, type Launched } from '../../../harness/process/launch.js';
import { fillPlaceholders } from '../../../harness/process/placeholders.js';
import { LogBuffer } from '../../../harness/process/log-buffer.js';

/** A driver that we launch, through all of its lives. */
export class DriverProcess {
  readonly log = new LogBuffer();
  current?: Launched;
  #stateFolders = 0;

  constructor(
    private readonly command: string[],
    private readonly workspace: string,
    readonly node: Endpoint,
    readonly controller: Endpoint,
  ) {}

  /** What `{dir}` stands for. */
  get stateFolder(): string {
    return join(this.workspace, `state-${this.#stateFolders}`);
  }

  /** Gives the next life an empty `{dir}`. */
  abandonState(): void {
    this.#stateFolders++;
  }

  removeSockets(): void {
    for (const endpoint of [this.node, this.controller])
      if ('path' in endpoint) rmSync(endpoint.path, { force: true });
  }

  async start(): Promise<Launched> {
    mkdirSync(this.stateFolder, { recursive: true });
    const endpoint = formatEndpoint(this.node);
    const command = fillPlaceholders(this.command, {
      endpoint,
      socket: endpoint.replace(/^\w+:\/\//, ''),
      'controller-endpoint': formatEndpoint(this.controller),
      dir: this.stateFolder,
    });
    return (this.current = await launch(command, { env: { CSI_ENDPOINT: endpoint }, log: this.log }));
  }
}
