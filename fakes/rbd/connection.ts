import { setTimeout as pause } from 'node:timers/promises';
import { monitorsOf, type ImageName, type Options } from './arguments.js';
import type { Ceph, Client, Image } from './cluster.js';
import { failed, RbdFailure, type ErrorName } from './failure.js';

const REAL_CONNECT_TIMEOUT_MS = 300_000;

/** The node from which a command is run. */
export interface Caller {
  host: string;
  /** Gives `undefined` for a file that cannot be read. */
  readFile(path: string): string | undefined;
  /** Ends a call that hangs. */
  signal: AbortSignal;
}

const cannotConnect = (cause: ErrorName, ...before: string[]): RbdFailure =>
  new RbdFailure(cause, ...before, "rbd: couldn't connect to the cluster!");

const userOf = ({ name, id, user }: Options): string =>
  name?.replace(/^client\./, '') ?? id ?? user ?? 'admin';

/** An empty `--key=` counts as none. */
function keyOf(options: Options, { readFile }: Caller): string | undefined {
  if (options.key) return options.key;
  if (options.keyfile) return readFile(options.keyfile)?.trim();
  const user = userOf(options);
  const usual = [`ceph.client.${user}.keyring`, 'ceph.keyring', 'keyring'].map((name) => `/etc/ceph/${name}`);
  const keyring = (options.keyring?.split(',') ?? usual).map(readFile).find((text) => text !== undefined);
  const section = keyring?.split(/^(?=\[)/m).find((text) => text.startsWith(`[client.${user}]`));
  return /^\s*key\s*=\s*(\S+)/m.exec(section ?? '')?.[1];
}

/** A key is a header of 12 bytes and a secret of 16, in base64. */
export const isKey = (text: string): boolean => Buffer.from(text, 'base64').length >= 28;

/** What a command may do once a monitor has let it in. */
export class Connection {
  private constructor(
    readonly ceph: Ceph,
    readonly client: Client,
  ) {}

  static async open(ceph: Ceph, options: Options, caller: Caller): Promise<Connection> {
    const monitors = monitorsOf(options);
    if (monitors.length === 0)
      throw cannotConnect('ENOENT', 'unable to get monitor info from DNS SRV with service name: ceph-mon');
    const key = keyOf(options, caller);
    if (key !== undefined && !isKey(key)) throw cannotConnect('EINVAL');
    if (!monitors.some((monitor) => ceph.monitors.has(monitor))) {
      const { connectTimeoutMs = REAL_CONNECT_TIMEOUT_MS } = ceph.options;
      await pause(connectTimeoutMs, undefined, { signal: caller.signal }).catch(() => {});
      throw cannotConnect('ETIMEDOUT');
    }
    if (key === undefined) throw cannotConnect('EOPNOTSUPP');
    if (key !== ceph.options.users[userOf(options)]) throw cannotConnect('EACCES');
    return new Connection(ceph, ceph.newClient(caller.host));
  }

  openPool(pool: string): void {
    if (!this.ceph.options.pools.includes(pool)) throw failed('ENOENT', `error opening pool '${pool}'`);
  }

  findImage({ pool, name }: ImageName): Image | undefined {
    this.openPool(pool);
    return this.ceph.image(pool, name);
  }

  openImage(wanted: ImageName): Image {
    const image = this.findImage(wanted);
    if (!image) throw failed('ENOENT', `error opening image ${wanted.name}`);
    return image;
  }
}
