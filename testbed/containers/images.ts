// The images of a cluster: unpacked archives, programs of this machine, and the sidecars' stand-ins.
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { SIDECARS, sidecarOf } from '../../fakes/sidecars/names.js';
import { findProgram } from '../../harness/process/run-command.js';
import { resolveUnder } from '../../harness/sandbox/resolve-under.js';
import { orUndefined } from '../../harness/support/or-undefined.js';
import { quoteCommand } from '../../harness/support/shell-words.js';
import { unpackImage, type ImageConfig } from './image-archive.js';
import { flagsForImages, lastPartOf, nameFor, SHELL_IMAGE } from './image-names.js';

/** `folder` is its entry in `Images.files`. */
export type Image = { folder: string; description: string } & (
  { kind: 'archive'; root: string; config: ImageConfig } | { kind: 'program' | 'stand-in'; program: string }
);

export const STAND_IN_FILES = { node: '/.kubeproof/node', sidecars: '/.kubeproof/sidecars.cjs' };

function writeStandIns(folder: string): void {
  mkdirSync(folder, { recursive: true });
  for (const name of SIDECARS) {
    // A container's user may not be allowed into the folder that holds Node.
    const script = `#!/bin/sh
node=${quoteCommand([process.execPath])}
[ -x "$node" ] || node=${STAND_IN_FILES.node}
NODE_OPTIONS=--max-semi-space-size=1 exec "$node" ${STAND_IN_FILES.sidecars} ${name} "$@"
`;
    writeFileSync(join(folder, name), script, { mode: 0o755 });
  }
}

/** The numbers of an image's `USER`, which may be names. */
export function userOf(image: Image): { uid: number; gid: number } {
  if (image.kind !== 'archive' || !image.config.User) return { uid: 0, gid: 0 };
  const entry = (file: string, name: string): string[] | undefined =>
    orUndefined(() => readFileSync(resolveUnder(image.root, file)!, 'utf8'))
      ?.split('\n')
      .map((line) => line.split(':'))
      .find((fields) => fields[0] === name || fields[2] === name);
  const [user = '', group] = image.config.User.split(':');
  const account = entry('/etc/passwd', user);
  const gid = group === undefined ? account?.[3] : (entry('/etc/group', group)?.[2] ?? group);
  return { uid: Number(account?.[2] ?? user) || 0, gid: Number(gid) || 0 };
}

export class Images {
  /** What the nodes have to see of this machine, by a name of its own. */
  readonly files: Record<string, string> = {
    node: process.execPath,
    sidecars: fileURLToPath(new URL('../../fakes/sidecars/main.cjs', import.meta.url)),
  };
  /** Those that a pod has asked for, and those among them for which nothing stands. */
  readonly used = new Map<string, Image>();
  readonly missing = new Set<string>();
  readonly #given = new Map<string, Image>();

  private constructor() {}

  /** `given` is as `--image` has it. Archives are unpacked into `folder`. */
  static async prepare(given: Record<string, string>, folder: string): Promise<Images> {
    const images = new Images();
    writeStandIns((images.files['stand-ins'] = join(folder, 'stand-ins')));
    for (const [name, path] of Object.entries({ ...given, [SHELL_IMAGE]: '/bin/sh' })) {
      const key = `image-${images.#given.size}`;
      if (findProgram(path)) {
        // A link keeps its name, by which a program may decide what it is.
        const program = join(realpathSync(dirname(path)), basename(path));
        const isInPlace = dirname(realpathSync(program)) === dirname(program);
        const chosen = isInPlace ? program : realpathSync(program);
        images.files[key] = dirname(chosen);
        images.#given.set(name, { kind: 'program', folder: key, program: chosen, description: path });
      } else {
        const root = (images.files[key] = join(folder, key));
        const config = await unpackImage(path, root);
        images.#given.set(name, { kind: 'archive', folder: key, root, config, description: path });
      }
    }
    return images;
  }

  /** The names of `--image` that no pod has asked for. */
  get unused(): string[] {
    const used = new Set(this.used.values());
    return [...this.#given]
      .filter(([name, image]) => name !== SHELL_IMAGE && !used.has(image))
      .map(([name]) => name);
  }

  find(name: string): Image {
    const image = this.#given.get(nameFor(name, [...this.#given.keys()]) ?? '') ?? this.#standIn(name);
    if (image) return this.used.set(name, image).get(name)!;
    this.missing.add(name);
    throw new Error(`nothing stands for the image ${name}: add ${flagsForImages([name])}`);
  }

  #standIn(name: string): Image | undefined {
    const sidecar = sidecarOf(lastPartOf(name));
    const program = join(this.files['stand-ins']!, sidecar ?? '');
    return sidecar && { kind: 'stand-in', folder: 'stand-ins', program, description: "kubeproof's stand-in" };
  }
}
