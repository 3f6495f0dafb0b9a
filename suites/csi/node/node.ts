import { join } from 'node:path/posix';
import {
  check,
  errnoOf,
  machineLacks,
  messageOf,
  needsOption,
  Skip,
  Violation,
  withErrnoNames,
} from '../../../harness/model/outcomes.js';
import type { ScenarioTools } from '../../../harness/model/scenario.js';
import { isWithin, type MountEntry } from '../../../harness/sandbox/mount-table.js';
import { once } from '../../../harness/support/pool.js';
import { TIMED_OUT, within } from '../../../harness/support/wait.js';
import { asKubernetes } from '../fixtures/kubernetes.js';
import type { Shared } from '../shared.js';
import type { NodeFiles, PathKind } from './files.js';
import { KUBELET_FOLDER } from './kubelet-folder.js';
import { checkPath } from './path-commands.js';

/** One scenario's view of the node: its paths, and what the driver has put there. */
export class Node {
  readonly files: NodeFiles;
  readonly #targetFolder = once(() => this.shared.areas.targets.folder(this.defer));
  #targets = 0;

  /** What `defer` is given runs after the scenario's volumes are gone. */
  constructor(
    private readonly shared: Shared,
    private readonly tools: ScenarioTools,
    private readonly defer: ScenarioTools['defer'],
  ) {
    this.files = shared.files;
  }

  /** A path to publish at: its folder exists, and it does not. */
  async target(name = `mount-${++this.#targets}`): Promise<string> {
    return join(await this.#targetFolder(), name);
  }

  /** A folder in which the scenario may make what it likes. */
  async ownFolder(): Promise<string> {
    const { targets } = this.shared.areas;
    if (!targets.namesFolders)
      throw needsOption('--node-exec in place of the path commands, to choose its paths');
    return targets.folder(this.defer);
  }

  /** An empty folder to stage at. */
  stagingFolder(): Promise<string> {
    return this.shared.areas.staging.folder(this.defer);
  }

  /** Where paths start that are laid out as a kubelet's. Only the profile `kubernetes` has those. */
  readonly kubeletFolder = once(async (): Promise<string | undefined> => {
    const { settings, areas, hasKubeletFolder } = this.shared;
    if (!asKubernetes(settings) || !areas.targets.namesFolders) return undefined;
    return hasKubeletFolder ? KUBELET_FOLDER : this.ownFolder();
  });

  /** The options that a pod may find on the mount at a path. A container's remount is made again for the pod. */
  async optionsAt(path: string): Promise<string[]> {
    const real = await this.files.realPath(path);
    const inner = this.shared.innerMounts?.().findLast(({ target }) => target === real);
    return [...((await this.mountsAt(path)).at(-1)?.options ?? []), ...(inner?.options ?? [])];
  }

  /** A container's remount does not propagate, and the runtime makes the pod's own mount read-only. */
  async isReadOnlyInContainer(path: string): Promise<boolean> {
    return this.shared.innerMounts !== undefined && (await this.optionsAt(path)).includes('ro');
  }

  /** Why we cannot look at what the driver does on the node, if we cannot. */
  get whyMountsAreHidden(): Skip | undefined {
    const { settings, privileges } = this.shared;
    if (settings.noDataPath) return new Skip('needs-option', 'left out by --no-data-path');
    if (settings.profile === 'sanity') return new Skip('deselected', 'csi-sanity looks at no mount');
    if (settings.nodeExec !== undefined) return undefined;
    if (process.platform !== 'linux')
      return machineLacks('a Linux mount table', 'give --node-exec, or run on the node');
    return privileges.lacksMounts;
  }

  /** Throws a skip if a missing mount or folder may only mean that the driver sees other mounts than we do. */
  skipIfMountsDiffer(): void {
    if (this.shared.seesMounts()) return;
    throw needsOption(
      "a way into the driver's mount namespace: give --node-exec, or --mount-dir with --no-data-path",
    );
  }

  /** Does something to a volume's files, within the deadline and on the record. */
  async access<Outcome>(
    action: string,
    path: string,
    work: (files: NodeFiles) => Promise<Outcome>,
  ): Promise<Outcome> {
    const record = { action, input: path, outcome: 'OK' };
    this.tools.step(record);
    try {
      const outcome = await within(work(this.files), {
        timeoutMs: this.shared.run.timeoutMs,
        signal: this.tools.signal,
      });
      check(outcome !== TIMED_OUT, `to ${action} ${path}`, 'that it hung');
      return outcome;
    } catch (error) {
      record.outcome = withErrnoNames(messageOf(error));
      if (errnoOf(error) === undefined) throw error;
      if (errnoOf(error) === 'EACCES' && process.getuid?.() !== 0) {
        throw machineLacks(
          "the right to use the driver's volumes",
          'run kubeproof as root, or give --no-data-path',
        );
      }
      throw Object.assign(new Violation(`to ${action} ${path}`, record.outcome), { code: errnoOf(error) });
    }
  }

  kind(path: string): Promise<PathKind> {
    const { settings } = this.shared;
    return settings.checkPathCmd
      ? checkPath(settings.checkPathCmd, path, settings)
      : this.access('look at', path, (files) => files.kind(path));
  }

  /** The mounts stacked on a path, lowest first. */
  async mountsAt(path: string, below?: 'or below'): Promise<MountEntry[]> {
    const real = await this.files.realPath(path);
    const mounts = (await this.files.mounts()).filter(({ target }) =>
      below ? isWithin(real, target) : target === real,
    );
    const outcome =
      mounts.map(({ fsType, source, options }) => `${source} ${fsType} ${options.join(',')}`).join('; ') ||
      'no mount';
    this.tools.step({ action: 'read the mount table at', input: path, outcome });
    return mounts;
  }

  /** Such a mount is served by a process, which a kill may take along with the driver. */
  async hasFuseMount(path: string): Promise<boolean> {
    return (await this.mountsAt(path)).some(({ fsType }) => fsType.startsWith('fuse'));
  }

  /** The size in bytes of the file system or the block device at a path. */
  async capacity(path: string, block: boolean): Promise<bigint> {
    const command = block ? ['blockdev', '--getsize64', path] : ['stat', '-f', '-c', '%b %S', path];
    const output = await this.access('measure', path, (files) => files.run(command));
    const numbers = output.trim().split(' ').map(BigInt);
    const bytes = numbers.reduce((product, factor) => product * factor);
    this.tools.step({ action: 'find the size of', input: path, outcome: `${bytes} bytes` });
    return bytes;
  }

  /** Runs a program on the node, as a step of the scenario. */
  run(...command: string[]): Promise<string> {
    return this.access('run', command.join(' '), (files) => files.run(command));
  }
}
