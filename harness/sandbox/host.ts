import { once } from 'node:events';
import type { Server } from 'node:net';
import { CannotRun } from '../model/outcomes.js';
import { describeExit, spawnGroup, type Launched } from '../process/launch.js';
import { nodeCommand } from '../process/node-script.js';
import { pathWithSystemTools, runTool } from '../process/run-command.js';
import { quoteCommand } from '../support/shell-words.js';

/**
 * A machine of its own inside the sandbox: network, mounts and host name. It starts with only `lo`, and with
 * a private copy of the sandbox's mounts. Outside a sandbox, an ordinary user has to ask for `ownUsers`.
 */
export class Host {
  private constructor(
    private readonly holder: Launched,
    private readonly ownUsers: boolean,
  ) {}

  /** `ownUsers` adds a user namespace. Such a host cannot be linked to another. */
  static async create({ ownUsers = false, cwd }: { ownUsers?: boolean; cwd?: string } = {}): Promise<Host> {
    const users = ownUsers ? ['--user', '--map-root-user'] : [];
    // The namespaces last while `cat` waits on our end of its input.
    const script = 'ip link set lo up && echo ready && exec cat';
    const holder = await spawnGroup(
      ['unshare', ...users, '--net', '--mount', '--uts', '/bin/sh', '-c', script],
      'pipe',
      { cwd, env: { PATH: pathWithSystemTools() } },
    );
    holder.log.follow(holder.child.stderr!);
    const exit = await Promise.race([
      holder.exited,
      once(holder.child.stdout!, 'data').then(() => undefined),
    ]);
    if (exit)
      throw new CannotRun(
        `cannot make a network namespace: unshare ${describeExit(exit)}`,
        holder.log.tail(),
      );
    return new Host(holder, ownUsers);
  }

  /** Names its namespaces, as in `ip link set DEVICE netns PID`. */
  get pid(): number {
    return this.holder.pid;
  }

  /** The command that runs `command` on this host, in its `cwd` or else in our working folder. */
  enter(command: readonly string[]): string[] {
    const folder = `--wd=/proc/${this.pid}/cwd`;
    const users = this.ownUsers ? ['--user', '--preserve-credentials'] : [];
    return [
      'nsenter',
      `--target=${this.pid}`,
      ...users,
      '--net',
      '--mount',
      '--uts',
      folder,
      '--',
      ...command,
    ];
  }

  /** Runs lines of `ip -batch`, such as `address add 192.0.2.1/24 dev eth0`. */
  async ip(lines: readonly string[]): Promise<void> {
    await runTool(this.enter(['ip', '-batch', '-']), {
      input: `${lines.join('\n')}\n`,
      env: { PATH: pathWithSystemTools() },
    });
  }

  /** Runs commands one after another in one shell, and stops at the first that fails. */
  async sh(commands: readonly (readonly string[])[]): Promise<void> {
    await runTool(this.enter(['/bin/sh', '-ec', commands.map(quoteCommand).join('\n')]), {
      env: { PATH: pathWithSystemTools() },
    });
  }

  /** A TCP server that listens on this host, but is served by our process. Port 0 picks a free one. */
  async listen(address: string, port: number): Promise<Server> {
    const command = nodeCommand(new URL('./lend-listener.js', import.meta.url), address, `${port}`);
    const lender = await spawnGroup(this.enter(command), ['ignore', 'ignore', 'ignore', 'ipc']);
    const [message, server] = (await Promise.race([
      once(lender.child, 'message'),
      lender.exited.then(() => []),
    ])) as [string?, Server?];
    // While the lender lives, it could take a connection that is meant for us.
    await lender.kill();
    if (server) return server;
    throw new CannotRun(`cannot listen on ${address} port ${port} in a namespace: ${message ?? 'no answer'}`);
  }

  async close(): Promise<void> {
    await this.holder.kill();
  }
}
