// A systemd service with its drop-ins and environment files, by systemd.service(5), systemd.exec(5) and systemd.syntax(7).
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { UsageError } from '../../../harness/model/outcomes.js';
import { followCommand } from './command.js';
import { readEnvironmentFile } from './environment-file.js';
import { isFolder } from './find-file.js';
import type { Launch } from './launch.js';

/** A drop-in hides one of the same name in a later folder. */
export const UNIT_FOLDERS = ['etc', 'run', 'usr/local/lib', 'usr/lib', 'lib'].map(
  (top) => `${top}/systemd/system`,
);

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', s: ' ', '\\': '\\', '"': '"', "'": "'" };
const FOLDERS = { E: '/etc', S: '/var/lib', t: '/run', L: '/var/log', C: '/var/cache', h: '/root' };

export const isUnit = (text: string): boolean => /^[ \t]*\[Service\]/m.test(text);

/** The folders in which systemd looks for this unit and its drop-ins. */
function searchPath(folder: string): string[] {
  const own = UNIT_FOLDERS.find((place) => `/${folder}`.endsWith(`/${place}`));
  return own ? UNIT_FOLDERS.map((place) => join(folder.slice(0, -own.length), place)) : [folder];
}

/** The unit's file and its drop-ins, in the order in which they apply. `file` may be any one of them. */
function filesOf(file: string): { name: string; files: string[] } {
  const isDropIn = dirname(file).endsWith('.service.d');
  const unit = isDropIn ? dirname(file).slice(0, -'.d'.length) : file;
  const [name, folders] = [basename(unit), searchPath(dirname(unit))];
  const names = [...new Set([name, name.replace(/@.*\./, '@.')])];
  const places = folders.flatMap((folder) => names.map((one) => join(folder, one)));
  const dropIns = new Map<string, string>();
  for (const folder of places.map((place) => `${place}.d`).filter(isFolder))
    for (const entry of readdirSync(folder).filter((one) => one.endsWith('.conf')))
      if (!dropIns.has(entry)) dropIns.set(entry, join(folder, entry));
  const main = isDropIn ? (places.find(existsSync) ?? []) : file;
  return { name, files: [main, [...dropIns.keys()].toSorted().map((entry) => dropIns.get(entry)!)].flat() };
}

/** Adds each assignment of [Service] to its key's list. An empty one clears the list. */
function readService(text: string, into: Map<string, string[]>): void {
  let [section, pending] = ['', ''];
  for (const part of [...text.split('\n').filter((one) => !/^\s*[#;]/.test(one)), '']) {
    // A backslash with a space after it continues nothing.
    if (part.replaceAll('\\\\', '').endsWith('\\')) {
      pending += `${part.slice(0, -1)} `;
      continue;
    }
    const line = (pending + part).trim();
    pending = '';
    if (line.startsWith('[')) section = line;
    const [, key, value] = /^(\w+)\s*=\s*(.*)$/s.exec(line) ?? [];
    if (section !== '[Service]' || key === undefined) continue;
    if (!value || !into.has(key)) into.set(key, []);
    if (value) into.get(key)!.push(value);
  }
}

function wordsOf(line: string): string[] {
  const unescaped = (text: string): string =>
    text.replace(/\\(.)/gs, (whole, sign: string) => ESCAPES[sign] ?? whole);
  return (line.match(/(?:\\.?|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\S)+/gs) ?? []).map((word) =>
    word.replace(/"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|\\./gs, (whole, double?: string, single?: string) =>
      unescaped(double ?? single ?? whole),
    ),
  );
}

export function readUnit(launch: Launch, program: string): void {
  const { name, files } = filesOf(launch.file);
  const service = new Map<string, string[]>();
  for (const file of files) readService(launch.include(file), service);
  const [, prefix = '', instance] = /^([^@]*?)(?:@(.*?))?(?:\.service)?$/.exec(name) ?? [];
  const credentials = `/run/credentials/${name}`;
  const specifiers: Record<string, string | undefined> = {
    ...FOLDERS,
    '%': '%',
    n: name,
    N: name.replace(/\.service$/, ''),
    p: prefix,
    i: instance,
    I: instance,
    d: credentials,
  };
  const specified = (text: string): string =>
    text.replace(/%([a-zA-Z%])/g, (whole, sign: string) =>
      launch.count(specifiers[sign] || launch.fromNode(whole)),
    );
  const values = (key: string): string[] => (service.get(key) ?? []).map(specified);
  const words = (key: string): string[] => (service.get(key) ?? []).flatMap(wordsOf).map(specified);

  launch.workingFolder = values('WorkingDirectory').at(-1)?.replace(/^-/, '');
  for (const [id, source] of values('LoadCredential').map((value) => value.split(':')))
    launch.mounts.push({ path: `${credentials}/${id}`, source });
  if (launch.mounts.length > 0) launch.variables.set('CREDENTIALS_DIRECTORY', credentials);
  for (const word of words('Environment')) {
    const [, variable, value = ''] = /^(\w+)=(.*)$/s.exec(word) ?? [];
    if (variable) launch.variables.set(variable, value);
  }
  // Whatever their order in the unit, the files override Environment=.
  for (const written of values('EnvironmentFile')) {
    const path = launch.known(written.replace(/^-/, ''), 'EnvironmentFile');
    const found = filesMatching(path, launch);
    if (found.length === 0 && !written.startsWith('-'))
      throw new UsageError(`its EnvironmentFile ${path} is not here. Put a copy beside the unit`);
    if (found.length === 0) launch.absentFiles.push(path);
    for (const file of found) readEnvironmentFile(launch.include(file), file, 'systemd', launch);
  }
  for (const variable of words('UnsetEnvironment')) launch.variables.delete(variable);

  const commands = service.get('ExecStart') ?? [];
  if (commands.length > 1 && values('Type').at(-1) !== 'oneshot')
    launch.errors.push({
      message:
        'systemd refuses a service with more than one ExecStart. Put an empty ExecStart= before the one that is to count',
    });
  // Without the unit itself, a drop-in can still give all the variables.
  const [first = program, ...rest] = wordsOf(commands.at(-1) ?? '').map(specified);
  const signs = /^[-@:+!]*/.exec(first)![0];
  const args = rest
    .slice(signs.includes('@') ? 1 : 0)
    .flatMap((word) => (signs.includes(':') ? word : withVariables(word, launch)));
  if (!followCommand([first.slice(signs.length), ...args], program, launch))
    throw new UsageError(
      `its ExecStart runs ${first}, in which no start of ${program} is found. Name the file that holds the settings`,
    );
}

/** The last part of the path may have a `*`. */
function filesMatching(path: string, launch: Launch): string[] {
  const [start = '', end] = basename(path).split('*');
  const { file, exists } =
    end === undefined ? launch.orBeside(launch.findOnNode(path)) : launch.findOnNode(dirname(path));
  if (!exists || end === undefined) return exists ? [file] : [];
  const entries = isFolder(file) ? readdirSync(file).toSorted() : [];
  return entries
    .filter((entry) => entry.startsWith(start) && entry.endsWith(end))
    .map((entry) => join(file, entry));
}

/** `$NAME` counts only as a word of its own, and is split into words. `${NAME}` counts anywhere, and is not. */
function withVariables(word: string, launch: Launch): string[] {
  const valueOf = (name: string): string | undefined =>
    launch.variables.get(name) ?? launch.options.variable?.[name];
  if (/^\$\w+$/.test(word)) return wordsOf(launch.count(valueOf(word.slice(1)) ?? ''));
  return [
    word.replace(/\$\$|\$\{(\w+)\}/g, (_, name?: string) =>
      name === undefined
        ? '$'
        : launch.count(valueOf(name) ?? (launch.absentFiles.length > 0 ? launch.fromNode(name) : '')),
    ),
  ];
}
