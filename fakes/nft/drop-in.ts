import { EventEmitter, once } from 'node:events';
import {
  constants,
  existsSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { Socket } from 'node:net';
import { constants as system, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { errnoOf, messageOf } from '../../harness/model/outcomes.js';
import { runTool } from '../../harness/process/run-command.js';
import { TIMED_OUT, within, type Deadline } from '../../harness/support/wait.js';
import { changesRules, fileArgument, readingStandardInput } from './arguments.js';
import { dropInScript } from './drop-in-script.js';
import { startNftExecutor, type ExecutorOptions, type NftExecutor } from './executor.js';

export interface NftRequest {
  args: string[];
  /** The caller's working folder. */
  cwd: string;
  /** The argument of `-f`. */
  file?: string;
  /** The ruleset that came on standard input or in the file of `-f`. */
  input?: string;
  /** Whether it asks to change the rules, unlike `list`, `--check` or `--version`. */
  changes: boolean;
}

export interface NftReply {
  status: number;
  stdout: string;
  stderr: string;
}

export interface NftCall extends NftRequest, NftReply {
  /** The failure was injected, and the real nft never ran. */
  injected: boolean;
}

export interface NftFault {
  /** Which calls fail. The default is those that change the rules. */
  when?(request: NftRequest): boolean;
  /** The default is once. `Infinity` lasts until the fault is lifted. */
  times?: number;
  status?: number;
  stderr?: string;
}

export interface DropInOptions extends ExecutorOptions {
  /** The folder in which it makes its own. */
  parent?: string;
  onEvent?(call: NftCall): void;
}

const BUSY = 'netlink: Error: Could not process rule: Device or resource busy\n';

function readIfFile(path: string): string | undefined {
  try {
    return statSync(path).isFile() ? readFileSync(path, 'utf8') : undefined;
  } catch {
    return undefined;
  }
}

/** An `nft` for a component's PATH. The real one runs behind it, on the executor's host, one call at a time. */
export class DropInNft extends EventEmitter<{ call: [NftCall] }> {
  /** Put this folder first on the component's PATH. */
  readonly bin: string;
  /** Every call that has ended, oldest first. */
  readonly calls: NftCall[] = [];
  readonly #faults = new Set<NftFault & { times: number }>();
  readonly #requests: Socket;
  #queue = Promise.resolve();

  constructor(
    /** Runs nft on the same rules, unrecorded. */
    readonly executor: NftExecutor,
    private readonly folder: string,
  ) {
    super();
    this.bin = join(folder, 'bin');
    for (const name of ['bin', 'calls']) mkdirSync(join(folder, name));
    writeFileSync(join(this.bin, 'nft'), dropInScript(folder, process.pid), { mode: 0o755 });
    // Opened for writing too, so that the pipe does not end when a caller closes it.
    const fd = openSync(join(folder, 'requests'), constants.O_RDWR | constants.O_NONBLOCK);
    this.#requests = new Socket({ fd, writable: false });
    createInterface(this.#requests).on('line', (name) => {
      this.#queue = this.#queue.then(() => this.#serve(join(folder, 'calls', name)));
    });
  }

  /** Makes calls fail and leave the rules as they are. Returns the function that lifts the fault. */
  inject(fault: NftFault = {}): () => void {
    const armed = { ...fault, times: fault.times ?? 1 };
    this.#faults.add(armed);
    return () => void this.#faults.delete(armed);
  }

  /** The first call from index `from` on, past or still to come, that matches. Gives `undefined` at the deadline. */
  async waitForCall(
    matches: (call: NftCall) => boolean,
    { from = 0, timeoutMs, signal }: Deadline & { from?: number },
  ): Promise<NftCall | undefined> {
    const end = performance.now() + timeoutMs;
    const waiting = new AbortController();
    try {
      for (let next = from; ;) {
        for (; next < this.calls.length; next++) if (matches(this.calls[next]!)) return this.calls[next];
        const another = once(this, 'call', { signal: waiting.signal });
        if ((await within(another, { timeoutMs: end - performance.now(), signal })) === TIMED_OUT)
          return undefined;
      }
    } finally {
      waiting.abort();
    }
  }

  /** Resolves once the calls that have reached it are over, such as those of a caller that was killed. */
  async idle(): Promise<void> {
    await nextTurn();
    await this.#queue;
  }

  async close(): Promise<void> {
    this.#requests.destroy();
    await this.#queue;
    await this.executor.close();
    await rm(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }

  async #serve(call: string): Promise<void> {
    const words = readIfFile(join(call, 'words'));
    if (words === undefined) return;
    const [cwd = '/', ...args] = words.split('\0').slice(0, -1);
    const stream = existsSync(join(call, 'input')) ? readFileSync(join(call, 'input')) : undefined;
    const file = fileArgument(args);
    const request: NftRequest = {
      args,
      cwd,
      file,
      input: stream?.toString() ?? (file === undefined ? undefined : readIfFile(resolve(cwd, file))),
      changes: changesRules(args),
    };
    const failure = this.#injectedFailure(request);
    const reply = failure ?? (await this.#runReal(args, cwd, stream));
    const record = { ...request, ...reply, injected: failure !== undefined };
    this.calls.push(record);
    this.emit('call', record);
    try {
      for (const name of ['stdout', 'stderr'] as const) writeFileSync(join(call, name), reply[name]);
      writeFileSync(join(call, 'status'), `${reply.status}\n`, { flag: 'r+' });
    } catch (error) {
      if (errnoOf(error) !== 'ENOENT') throw error;
    }
  }

  #injectedFailure(request: NftRequest): NftReply | undefined {
    const fault = [...this.#faults].find(
      (armed) => armed.times > 0 && (armed.when?.(request) ?? request.changes),
    );
    if (!fault) return undefined;
    fault.times--;
    return { status: fault.status ?? 1, stdout: '', stderr: fault.stderr ?? BUSY };
  }

  async #runReal(args: string[], cwd: string, input: Buffer | undefined): Promise<NftReply> {
    try {
      const words = input ? readingStandardInput(args) : args;
      const { code, signal, stdout, stderr } = await this.executor.run(words, { input, cwd });
      return { status: code ?? 128 + system.signals[signal ?? 'SIGKILL'], stdout, stderr };
    } catch (error) {
      return { status: 3, stdout: '', stderr: `nft: ${messageOf(error)}\n` };
    }
  }
}

export async function startDropInNft(options: DropInOptions = {}): Promise<DropInNft> {
  const executor = await startNftExecutor(options);
  try {
    const folder = mkdtempSync(join(resolve(options.parent ?? tmpdir()), 'nft-'));
    await runTool(['mkfifo', join(folder, 'requests')]);
    return new DropInNft(executor, folder).on('call', (call) => options.onEvent?.(call));
  } catch (error) {
    await executor.close();
    throw error;
  }
}
