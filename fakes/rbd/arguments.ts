import { parseArgs } from 'node:util';
import { invalid, misused } from './failure.js';

const text = { type: 'string' } as const;
const flag = { type: 'boolean' } as const;

/** Every command takes these. */
const GLOBAL_OPTIONS = {
  cluster: text,
  conf: { ...text, short: 'c' },
  id: text,
  key: text,
  keyfile: { ...text, short: 'K' },
  keyring: { ...text, short: 'k' },
  'mon-host': text,
  mon_host: { ...text, short: 'm' },
  name: { ...text, short: 'n' },
  user: text,
  version: { ...flag, short: 'v' },
} as const;

const COMMAND_OPTIONS = {
  'allow-shrink': flag,
  format: text,
  image: text,
  'image-feature': { ...text, multiple: true },
  'image-format': text,
  'no-progress': flag,
  options: { ...text, short: 'o' },
  pool: { ...text, short: 'p' },
  'read-only': flag,
  shared: text,
  size: { ...text, short: 's' },
} as const;

const OPTIONS = { ...GLOBAL_OPTIONS, ...COMMAND_OPTIONS };

export type CommandOption = keyof typeof COMMAND_OPTIONS;
export type Options = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>['values'];

export interface Arguments {
  words: string[];
  options: Options;
  /** Throws unless each option is a global one or one of `allowed`, and has its value. */
  allowOnly(allowed: readonly CommandOption[]): void;
}

export function parseArguments(args: string[]): Arguments {
  const { values, positionals, tokens } = parseArgs({ args, options: OPTIONS, strict: false, tokens: true });
  return {
    words: positionals,
    options: values as Options,
    allowOnly(allowed) {
      for (const token of tokens) {
        if (token.kind !== 'option') continue;
        const name = token.name as keyof typeof OPTIONS;
        if (!Object.hasOwn(GLOBAL_OPTIONS, name) && !allowed.includes(name as CommandOption))
          throw misused(`unrecognised option '${args[token.index]}'`);
        const lacksValue = token.value === undefined || (!token.inlineValue && token.value.startsWith('-'));
        if (OPTIONS[name].type === 'string' && lacksValue)
          throw misused(`the required argument for option '--${name}' is missing`);
      }
    },
  };
}

export const badValue = (option: CommandOption): Error =>
  misused(`the argument for option '--${option}' is invalid`);

/** A bare number counts mebibytes. */
export function sizeOf({ size }: Options): number {
  if (size === undefined) throw invalid('must specify --size <M/G/T>');
  const [, digits, unit] = /^(\d+)(B|[KMGTPE]i?)?$/.exec(size) ?? [];
  if (digits === undefined) throw badValue('size');
  return Number(digits) * 1024 ** 'BKMGTPE'.indexOf(unit?.[0] ?? 'M');
}

export function wantsJson({ format = 'plain' }: Options): boolean {
  if (format !== 'plain' && format !== 'json') throw badValue('format');
  return format === 'json';
}

export interface ImageName {
  pool: string;
  name: string;
}

/** From `[POOL/]IMAGE`, or from the options. */
export function imageNameOf(spec: string | undefined, options: Options): ImageName {
  const parts = (options.image ?? spec ?? '').split('/');
  const name = parts.pop();
  if (!name) throw invalid('image name was not specified');
  return { pool: parts[0] ?? options.pool ?? 'rbd', name };
}

/** Commas, semicolons and spaces all separate monitors. */
export function monitorsOf(options: Options): string[] {
  return (options.mon_host ?? options['mon-host'] ?? '')
    .split(/[,; ]+/)
    .filter(Boolean)
    .map((monitor) => monitor.replace(/^v[12]:/, ''))
    .map((monitor) => (/:\d+$/.test(monitor) ? monitor : `${monitor}:6789`));
}
