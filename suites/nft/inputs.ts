// The files and defines that the user gave: read and vetted by the command, then handed to the worker.
import { statSync } from 'node:fs';
import { UsageError } from '../../harness/model/outcomes.js';
import { Source } from './syntax/source.js';

/** A file as the command read it. The worker could not, since it may be a pipe. */
export type Input = { name: string; base64: string };

export type Inputs = { inputs: Input[]; baseInput?: Input };

interface Given {
  files: string[];
  base?: string;
  includePath?: string[];
  define?: Record<string, string>;
}

function readInput(file: string): Input {
  const { name, text, bytes } = Source.read(file);
  if (text.trim() === '') throw new UsageError(`cannot check ${name}: it is empty`);
  if (/^\s*\{\s*"nftables"/.test(text))
    throw new UsageError(`cannot check ${name}: it is JSON, and only nft's own syntax is supported`);
  return { name, base64: bytes.toString('base64') };
}

export function readInputs({ files, base, includePath = [], define = {} }: Given): Inputs {
  if ([...files, base].filter((file) => file === '-').length > 1)
    throw new UsageError('standard input (-) can be read only once');
  const missing = includePath.find((folder) => !statSync(folder, { throwIfNoEntry: false })?.isDirectory());
  if (missing !== undefined) throw new UsageError(`--include-path: ${missing} is not a folder`);
  const misnamed = Object.keys(define).find((name) => !/^[a-zA-Z_][\w/.-]*$/.test(name));
  if (misnamed !== undefined)
    throw new UsageError(`--define: '${misnamed}' cannot be the name of a variable`);
  return {
    inputs: [...new Set(files)].map(readInput),
    baseInput: base === undefined ? undefined : readInput(base),
  };
}

export const sourceOf = ({ name, base64 }: Input): Source => new Source(name, Buffer.from(base64, 'base64'));
