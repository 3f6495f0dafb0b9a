import { lstatSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { formatEndpoint, socketFileOf, type Endpoint } from '../../../harness/grpc/endpoint.js';
import { CannotRun } from '../../../harness/model/outcomes.js';
import type { RunTools } from '../../../harness/model/suite.js';
import { fillPlaceholders } from '../../../harness/process/placeholders.js';
import type { CopyOnWriteView } from '../../../harness/sandbox/copy-on-write.js';
import { isWithin } from '../../../harness/sandbox/mount-table.js';
import { killMarked, TARGET_MARK } from '../../../harness/sandbox/strays.js';
import { SupervisedProcess } from '../../../testbed/process.js';

/** A driver that we launch, through all of its lives. */
export class DriverProcess extends SupervisedProcess {
  /** Opens the view that each life gets anew, as a new container would. */
  freshView?: () => Promise<CopyOnWriteView>;
  /** Opens a view that keeps it from this machine's files, and that all later lives share. */
  protectedView?: () => Promise<CopyOnWriteView>;
  /** Releases what its lives have left in the folders that lasted. */
  afterViews?: () => Promise<void>;
  #view?: CopyOnWriteView;
  #isProtected = false;
  #stateFolders = 0;
  readonly #links = new Set<string>();

  constructor(
    /** For its next life. */
    public command: string[],
    private readonly run: Pick<RunTools, 'workspace' | 'defer'>,
    readonly node: Endpoint,
    readonly controller: Endpoint,
  ) {
    super('the driver', { defer: run.defer });
  }

  /** What `{dir}` stands for. */
  get stateFolder(): string {
    return join(this.run.workspace, `state-${this.#stateFolders}`);
  }

  /** Gives the next life an empty `{dir}`. */
  abandonState(): void {
    this.#stateFolders++;
  }

  get #socketPaths(): string[] {
    return [...new Set([this.node, this.controller])].flatMap((endpoint) => socketFileOf(endpoint) ?? []);
  }

  /** A mistaken `--endpoint` may name any file. */
  removeSockets(): void {
    for (const path of this.#socketPaths) {
      const stats = lstatSync(path, { throwIfNoEntry: false });
      if (stats && !stats.isSocket() && !this.#links.delete(path))
        throw new CannotRun(`${path} is there already, and is no socket`);
      rmSync(path, { force: true });
      if (this.#view) rmSync(this.#view.root + path, { force: true });
    }
  }

  removeLinks(): void {
    for (const path of this.#links) rmSync(path, { force: true });
  }

  /** Outside the workspace, the socket that the driver makes is only in the view. */
  #linkSockets({ root }: CopyOnWriteView): void {
    for (const path of this.#socketPaths.filter((socket) => !isWithin(this.run.workspace, socket))) {
      if (this.#links.has(path)) rmSync(path, { force: true });
      symlinkSync(root + path, path);
      this.#links.add(path);
      rmSync(root + path, { force: true });
    }
  }

  async closeView(): Promise<void> {
    await this.#view?.close();
    this.#view = undefined;
  }

  async start(): Promise<void> {
    if (!this.#isProtected || !this.protectedView) {
      if (this.#view && this.freshView) await this.killStrays();
      await this.closeView();
      this.#isProtected = false;
      this.#view = await (this.protectedView ?? this.freshView)?.();
      this.#isProtected = this.protectedView !== undefined;
    }
    const view = this.#view;
    if (view) this.#linkSockets(view);
    mkdirSync(this.stateFolder, { recursive: true });
    const endpoint = formatEndpoint(this.node);
    const command = fillPlaceholders(this.command, {
      endpoint,
      socket: endpoint.replace(/^\w+:\/\//, '').replace(/^unix-abstract:/, '@'),
      'controller-endpoint': formatEndpoint(this.controller),
      dir: this.stateFolder,
    });
    await this.launch(view?.enter(command) ?? command, {
      env: { CSI_ENDPOINT: endpoint, [TARGET_MARK]: this.run.workspace },
    });
  }

  /** Ends all that any of its lives has started, daemons too. */
  async killStrays(): Promise<void> {
    await killMarked([TARGET_MARK], this.run.workspace);
  }
}
