import { accessSync, closeSync, constants, openSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Readable } from 'node:stream';
import { CannotRun } from '../model/outcomes.js';
import { quoteCommand } from '../support/shell-words.js';
import { TIMED_OUT, within } from '../support/wait.js';
import { describeExit, spawnGroup, type Exit, type Launched, type SpawnOptions } from './launch.js';

export interface CommandOptions extends SpawnOptions {
  input?: string | Buffer;
  /** In place of `input`, for a user's command: that one is a socket, which cannot be opened as /dev/stdin. */
  inputFile?: string;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** A command that writes more than this to one output is ended. */
  limitBytes?: number;
}

export interface CommandOutcome extends Exit {
  stdout: string;
  stderr: string;
  /** Why we ended it, if we did. */
  cutShort?: 'timeout' | 'output-limit';
}

function start(command: readonly string[], options: CommandOptions): Promise<Launched> {
  const { input, inputFile } = options;
  if (inputFile === undefined)
    return spawnGroup(command, [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'], options);
  const descriptor = openSync(inputFile, 'r');
  return spawnGroup(command, [descriptor, 'pipe', 'pipe'], options).finally(() => closeSync(descriptor));
}

/** Runs a command to its end. Only a command that cannot start, or an abort, throws. */
export async function runCommand(
  command: readonly string[],
  options: CommandOptions = {},
): Promise<CommandOutcome> {
  const { input, timeoutMs = 30_000, signal, limitBytes = 256 * 2 ** 20 } = options;
  const launched = await start(command, options);
  let cutShort: CommandOutcome['cutShort'];
  const collect = (stream: Readable): (() => string) => {
    const chunks: Buffer[] = [];
    let total = 0;
    stream.on('data', (chunk: Buffer) => {
      total += chunk.length;
      if (total <= limitBytes) return void chunks.push(chunk);
      cutShort = 'output-limit';
      void launched.kill();
    });
    return () => Buffer.concat(chunks).toString();
  };
  const stdout = collect(launched.child.stdout!);
  const stderr = collect(launched.child.stderr!);
  // A command may end without reading its input.
  launched.child.stdin?.on('error', () => {}).end(input);
  try {
    if ((await within(launched.exited, { timeoutMs, signal })) === TIMED_OUT) cutShort = 'timeout';
  } finally {
    await launched.kill();
  }
  return { ...(await launched.exited), stdout: stdout(), stderr: stderr(), cutShort };
}

/** How a command ended, and the last thing that it said. */
export function describeOutcome(outcome: CommandOutcome): string {
  if (outcome.cutShort)
    return outcome.cutShort === 'timeout' ? 'did not end in time' : 'wrote too much output';
  const said = outcome.stderr.trim().split('\n').slice(-3).join(' ');
  return describeExit(outcome) + (said && `: ${said}`);
}

/** Runs one of our own tools, whose failure is the machine's fault. Returns its output. */
export async function runTool(command: readonly string[], options: CommandOptions = {}): Promise<string> {
  const outcome = await runCommand(command, options);
  if (outcome.code !== 0) throw new CannotRun(`${quoteCommand(command)} ${describeOutcome(outcome)}`);
  return outcome.stdout;
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** An ordinary user's PATH often lacks the folders where `ip`, `nft` and `losetup` live. */
export function pathWithSystemTools(): string {
  const folders = (process.env.PATH ?? '/usr/bin:/bin').split(delimiter);
  return [...new Set([...folders, '/usr/local/sbin', '/usr/sbin', '/sbin'])].join(delimiter);
}

export function findProgram(name: string): string | undefined {
  if (name.includes('/')) return isExecutable(name) ? name : undefined;
  return pathWithSystemTools()
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(isExecutable);
}
