// The user's commands that break and mend a backend. They run beside the command, since a sandbox hides the
// processes and mounts that they act on.
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { OutageRequest } from '../model/suite.js';
import { runIfKilled } from '../process/guard.js';
import { spawnGroup } from '../process/launch.js';
import { describeOutcome } from '../process/run-command.js';
import { TIMED_OUT, within } from '../support/wait.js';

const COMMAND_MS = 120_000;

export class Outages {
  #open?: { mend: string; endGuard(): void };
  #last: Promise<unknown> = Promise.resolve();

  constructor(private readonly workspace: string) {}

  /** Gives what went wrong, if anything did. Without `breaks`, it mends. */
  handle({ breaks, mend }: OutageRequest): Promise<string | undefined> {
    const outcome = this.#last.then(() =>
      breaks === undefined ? this.#mend(mend) : this.#break(breaks, mend),
    );
    this.#last = outcome.catch(() => {});
    return outcome;
  }

  /** For the end of a run, however it ended. */
  async close(): Promise<string | undefined> {
    await this.#last;
    const failure = this.#open && (await this.#mend(this.#open.mend));
    this.#open?.endGuard();
    return failure && `the backend may still be broken: ${failure}`;
  }

  async #break(breaks: string, mend: string): Promise<string | undefined> {
    this.#open ??= { mend, endGuard: await runIfKilled(['/bin/sh', '-c', mend]) };
    return this.#run('--break-backend', breaks);
  }

  async #mend(mend: string): Promise<string | undefined> {
    const failure = await this.#run('--mend-backend', mend);
    if (failure) return failure;
    this.#open?.endGuard();
    return (this.#open = undefined);
  }

  /** What it starts stays, as a server has to. So its output goes to a file, and not to a pipe that would close. */
  async #run(option: string, script: string): Promise<string | undefined> {
    const file = join(this.workspace, 'outage.log');
    const log = openSync(file, 'w');
    const launched = await spawnGroup(['/bin/sh', '-c', script], ['ignore', log, log]).finally(() =>
      closeSync(log),
    );
    const exit = await within(launched.exited, { timeoutMs: COMMAND_MS });
    if (exit !== TIMED_OUT && exit.code === 0) return undefined;
    const outcome = {
      ...(exit === TIMED_OUT ? await launched.kill() : exit),
      stdout: '',
      stderr: readFileSync(file, 'utf8'),
    };
    return `${option} ${exit === TIMED_OUT ? 'did not end in 2 minutes, and ' : ''}${describeOutcome(outcome)}`;
  }
}
