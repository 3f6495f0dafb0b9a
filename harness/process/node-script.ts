import { existsSync } from 'node:fs';
import { isSea } from 'node:sea';
import { fileURLToPath } from 'node:url';
import type { MockChoice } from '../model/suite.js';
import { packageRoot } from '../support/version.js';

/** How a printed command begins. The executable may have any name, and need not be on the PATH. */
export const commandName = isSea() ? process.argv0 : 'kubeproof';

/** With this set, Node parses certificates as it starts, which takes three times as long as the rest. */
const SLOWS_START = 'NODE_EXTRA_CA_CERTS';

/** The command that starts one of our own programs: by its CommonJS bundle, where the build has made one. */
export function nodeCommand(script: URL, ...args: string[]): string[] {
  const file = fileURLToPath(script);
  const bundle = file.replace(/\.js$/, '.cjs');
  return [process.execPath, existsSync(bundle) ? bundle : file, ...args];
}

/** The variables to take from a command: our own programs trust no outside CA, while a user's may have to. */
export function needlessVariables(command: readonly string[]): Record<string, undefined> {
  const script = command.includes(process.execPath) ? command[command.indexOf(process.execPath) + 1] : '';
  return script?.startsWith(fileURLToPath(new URL('dist/', packageRoot))) ? { [SLOWS_START]: undefined } : {};
}

/** What a worker starts without, and has to pass on to the user's commands. */
export const withheldVariables = (): NodeJS.ProcessEnv => ({ [SLOWS_START]: process.env[SLOWS_START] });

/** The flags by which every mock is told how to behave. */
export function mockFlags({ defects, variations }: MockChoice): string[] {
  return [...defects.map((name) => `--defect=${name}`), ...variations.map((name) => `--variation=${name}`)];
}
