// How a program is started: its arguments, its variables, and where it finds its files.
import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, normalize, resolve } from 'node:path';
import { readTextFile } from '../../../harness/input/text-file.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import type { Finding } from '../../../harness/model/result.js';
import { findFile, isFolder, type Found, type Places } from './find-file.js';

const MOST_MIB = 1;
const MOST_FILES = 100;

/** Stands for a value that only the node knows. No text file holds a NUL. */
const UNKNOWN = '\0';

export interface LaunchOptions extends Places {
  /** The values of `--variable`. */
  variable?: Record<string, string>;
}

export interface Mount {
  path: string;
  /** On the node. A volume that is no host path has none. */
  source?: string;
}

export class Launch {
  /** Without the program itself. */
  args: string[] = [];
  variables = new Map<string, string>();
  workingFolder?: string;
  image?: string;
  mounts: Mount[] = [];
  /** It runs in a container that sees nothing of the node but its mounts. */
  seesOnlyMounts = false;
  /** The absolute paths of the files that went into it, besides `file`. */
  readonly included = new Set<string>();
  /** Why it is never started. */
  readonly errors: Finding[] = [];
  hasEnvironmentFile = false;
  /** The lines of its environment files that systemd and a shell read differently. */
  readonly ambiguities: Finding[] = [];
  /** The optional files that are not here. */
  readonly absentFiles: string[] = [];
  #characters = 0;
  #files = 0;

  constructor(
    readonly file: string,
    readonly options: LaunchOptions,
  ) {}

  /** Counts text that was read or expanded against the limit. */
  count(text: string): string {
    this.#characters += text.length;
    if (this.#characters <= MOST_MIB * 2 ** 20) return text;
    throw new UsageError(`its settings are larger, or expand further, than the limit of ${MOST_MIB} MiB`);
  }

  include(file: string): string {
    if (++this.#files > MOST_FILES)
      throw new UsageError(`it includes more than the limit of ${MOST_FILES} files`);
    this.included.add(resolve(file));
    return this.count(readTextFile(file, MOST_MIB * 2 ** 20));
  }

  /** A value that the files do not give. It is an error only where a setting needs it. */
  fromNode(name: string): string {
    const { variable = {} } = this.options;
    return Object.hasOwn(variable, name) ? variable[name]! : `${UNKNOWN}${name}${UNKNOWN}`;
  }

  known(value: string, what: string): string {
    const [, name] = value.split(UNKNOWN, 2);
    if (name !== undefined) {
      const absent =
        this.absentFiles.length > 0 ? `, or add ${this.absentFiles.join(' and ')} to the copy` : '';
      throw new UsageError(
        `${what} depends on ${name}, which only the node knows. Give --variable '${name}=VALUE'${absent}`,
      );
    }
    if (/\{\{|\{%|<%/.test(value)) throw new UsageError(`${what} holds a template. Render the file first`);
    return value;
  }

  /** The node's file `path`. */
  findOnNode(path: string): Found {
    return findFile(path, this.file, this.options);
  }

  /** For a file of settings, which may have been copied beside this one and not to its own place. */
  orBeside(found: Found): Found {
    const file = join(dirname(this.file), basename(found.file));
    return !found.exists && existsSync(file) && !isFolder(file) && resolve(file) !== resolve(this.file)
      ? { file, exists: true }
      : found;
  }

  /** The file that the program opens as `path`. Throws a `UsageError` if its container does not have it. */
  find(written: string): Found {
    const path = normalize(isAbsolute(written) ? written : join(this.workingFolder ?? '', written));
    const [mount] = this.mounts
      .filter((one) => `${path}/`.startsWith(join(one.path, '/')))
      .toSorted((a, b) => b.path.length - a.path.length);
    // An image may bring its own CAs.
    if (!mount && this.seesOnlyMounts && isAbsolute(path) && !path.startsWith('/etc/ssl/certs/'))
      throw new UsageError(`${path} is in none of the container's volumes. Mount its folder`);
    return this.findOnNode(
      mount?.source === undefined
        ? path
        : join(mount.source, path.slice(mount.path.replace(/\/$/, '').length)),
    );
  }
}

export const isUnknown = (value: string): boolean => value.includes(UNKNOWN);
