// The files and defines that the user gave: read and vetted by the command, then handed to the worker.
import { realpathSync, statSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { UsageError } from '../../harness/model/outcomes.js';
import { resolveUnder } from '../../harness/sandbox/resolve-under.js';
import { pathWithin, shortPath } from './syntax/include-paths.js';
import { patternsIn } from './syntax/includes.js';
import { otherFormatOf } from './syntax/other-formats.js';
import { Source } from './syntax/source.js';
import { checkLimits } from './syntax/tree.js';

/** A file as the command read it. The worker could not, since it may be a pipe. */
export type Input = { name: string; base64: string; path?: string };

/** The folders are real paths. */
export type Inputs = { inputs: Input[]; baseInput?: Input; root?: string; includePath?: string[] };

interface Given {
  files: string[];
  command: string[];
  base?: string;
  root?: string;
  includePath?: string[];
  define?: Record<string, string>;
}

/** What the nftables service loads on Debian and Arch, on Fedora, and on Alpine. */
const MAIN_FILES = ['/etc/nftables.conf', '/etc/sysconfig/nftables.conf', '/etc/nftables.nft'];

/** `nft list ruleset` prints such rules of iptables-nft, and cannot read them back. */
const IPTABLES_RULE = /^\t\t(?:[^\n"]*\s)?xt (?:match|target) .*/gm;

function realFolder(flag: string, folder: string): string {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(`${flag}: ${folder} is not a folder`);
  return realpathSync(folder);
}

/** A path may be given as the node has it, or as it lies here. Either way, its links stay in the tree. */
function inTree(root: string | undefined, path: string): string {
  if (root === undefined || path === '-') return path;
  const inner = pathWithin(resolve(root), resolve(path));
  const found = (inner ?? (isAbsolute(path) && path)) && resolveUnder(resolve(root), inner ?? path);
  return found ? shortPath(resolve(found)) || '.' : path;
}

function readInput(file: string, isBase = false): Input {
  const source = Source.read(file);
  const { name, text, path } = source;
  const other = otherFormatOf(source);
  if (other) throw new UsageError(`cannot check ${name}: ${other}`);
  // Both refuse a file past a limit, before it is copied to the worker.
  patternsIn(source);
  checkLimits(source);
  const bytes = isBase && /\bxt /.test(text) ? Buffer.from(text.replace(IPTABLES_RULE, '')) : source.bytes;
  return { name, path, base64: bytes.toString('base64') };
}

function mainFileOf(root: string): string {
  const file = MAIN_FILES.find((each) => resolveUnder(resolve(root), each));
  if (!file)
    throw new UsageError(`--root: ${root} has none of ${MAIN_FILES.join(', ')}. Name the ruleset as FILE`);
  return file;
}

export function readInputs({ files, command, base, root, includePath = [], define = {} }: Given): Inputs {
  if ([...files, base].filter((file) => file === '-').length > 1)
    throw new UsageError('standard input (-) can be read only once');
  const misnamed = Object.keys(define).find((name) => !/^[a-zA-Z_][\w/.-]*$/.test(name));
  if (misnamed !== undefined)
    throw new UsageError(`--define: '${misnamed}' cannot be the name of a variable`);
  const realRoot = root === undefined ? undefined : realFolder('--root', root);
  const named = root !== undefined && files.length + command.length === 0 ? [mainFileOf(root)] : files;
  return {
    root: realRoot === '/' ? undefined : realRoot,
    includePath: [
      ...new Set(includePath.map((folder) => realFolder('--include-path', inTree(root, folder)))),
    ],
    inputs: [...new Set(named)].map((file) => readInput(inTree(root, file))),
    baseInput: base === undefined ? undefined : readInput(inTree(root, base), true),
  };
}

export const sourceOf = ({ name, base64, path }: Input): Source =>
  new Source(name, Buffer.from(base64, 'base64'), path);
