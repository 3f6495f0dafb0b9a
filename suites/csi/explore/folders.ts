import { once } from '../../../harness/support/pool.js';
import type { CsiContext } from '../context.js';
import { clear, type Area } from '../node/area.js';

/** The folders of one sequence. They go with it, since a long run has thousands. */
export class Folders {
  readonly #realPaths = new Map<string, string>();
  readonly targets = once(() => this.#make(this.t.shared.areas.targets));

  /** What `defer` is given runs after the sequence's volumes are gone. */
  constructor(
    private readonly t: CsiContext,
    private readonly defer: CsiContext['defer'],
  ) {}

  staging(): Promise<string> {
    return this.#make(this.t.shared.areas.staging);
  }

  /** A folder as the mount table names it. */
  async real(folder: string): Promise<string> {
    if (!this.#realPaths.has(folder)) this.#realPaths.set(folder, await this.t.shared.files.realPath(folder));
    return this.#realPaths.get(folder)!;
  }

  async #make(area: Area): Promise<string> {
    const folder = await area.folder(this.defer);
    // What stays is reported when the area itself is cleared.
    if (area.namesFolders) this.defer(() => clear(this.t.shared.files, folder));
    return folder;
  }
}
