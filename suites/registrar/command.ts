// How the target learns its paths: placeholders in its arguments, and variables in its environment.
import { basename } from 'node:path';
import { UsageError } from '../../harness/model/outcomes.js';
import { didYouMean } from '../../harness/support/nearest.js';

export interface Given {
  dir: string;
  registry: string;
  socket: string;
  kubeletPath: string;
  driverName: string;
}

/** Besides the short names, each flag of node-driver-registrar has a placeholder of its own name. */
const PLACEHOLDERS = {
  dir: 'dir',
  endpoint: 'socket',
  socket: 'socket',
  'csi-address': 'socket',
  'registration-dir': 'registry',
  'plugin-registration-path': 'registry',
  'kubelet-registration-path': 'kubeletPath',
  'driver-name': 'driverName',
} as const satisfies Record<string, keyof Given>;

export const STANDARD_FLAGS = ['csi-address', 'plugin-registration-path', 'kubelet-registration-path'].map(
  (name) => `--${name}={${name}}`,
);

const namesIn = (command: readonly string[]): string[] =>
  command.flatMap((word) => [...word.matchAll(/\{([\w-]+)\}/g)].map((match) => match[1]!));

export function mentions(command: readonly string[], given: keyof Given): boolean {
  const used = namesIn(command);
  return Object.entries(PLACEHOLDERS).some(([name, value]) => value === given && used.includes(name));
}

/** Only an argument that is all placeholder is judged: a script may hold braces of its own. */
export function checkPlaceholders(command: readonly string[]): void {
  const known = Object.keys(PLACEHOLDERS);
  for (const word of command) {
    const name = /^(?:-[\w-]+=)?(?:unix:\/\/)?\{([\w-]+)\}(?:\/|$)/.exec(word)?.[1];
    if (name !== undefined && !known.includes(name))
      throw new UsageError(`{${name}} is not one of {${known.join('}, {')}}.${didYouMean(name, known)}`);
  }
}

/** node-driver-registrar needs no placeholders. Of two equal flags it takes the last, so a manifest's may stay. */
export function completed(command: readonly string[]): string[] {
  const isStandard = basename(command[0] ?? '').includes('node-driver-registrar');
  return [...command, ...(isStandard && namesIn(command).length === 0 ? STANDARD_FLAGS : [])];
}

export function placeholdersOf(given: Given): Record<string, string> {
  const values = Object.entries(PLACEHOLDERS).map(([name, key]) => [name, given[key]] as const);
  return { ...Object.fromEntries(values), endpoint: `unix://${given.socket}` };
}

export function environmentOf({ socket, registry, kubeletPath }: Given): Record<string, string> {
  return {
    CSI_ENDPOINT: `unix://${socket}`,
    CSI_ADDRESS: socket,
    PLUGIN_REGISTRATION_PATH: registry,
    KUBELET_REGISTRATION_PATH: kubeletPath,
  };
}
