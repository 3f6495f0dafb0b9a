import { realpathSync, statSync } from 'node:fs';
import { isAbsolute, relative } from 'node:path';
import { UsageError } from '../../../harness/model/outcomes.js';
import { findIncluded, startsAtCwd, type IncludeRoots } from '../syntax/includes.js';
import { LIMIT_BYTES, Source } from '../syntax/source.js';
import { DeclarationReader, type Includer } from './declarations.js';
import { parseSource } from './encoding.js';
import type { Findings } from './findings.js';
import { checkModulus } from './modulus.js';
import { State, type Chain } from './state.js';
import { checkUnbracketedPorts } from './unbracketed-port.js';

export interface Analysis {
  findings: Findings;
  /** The network interfaces that have to exist for the ruleset to load. */
  interfaces: string[];
  /** By `FAMILY TABLE CHAIN`. */
  chains: ReadonlyMap<string, Chain>;
  /** The keys of the chains that get rules, although nothing flushes them. */
  appendsTo: string[];
  /** Whether it flushes everything first, so that a second load is the same as the first. */
  startsAfresh: boolean;
  /** Its size, with its includes. */
  bytes: number;
  /** The real paths of the files that it includes. */
  included: Set<string>;
  /** Whether an include that starts at the working folder found no file. */
  missesLocalInclude: boolean;
}

/** nft's own limit. It reports a file that goes deeper. */
const DEEPEST_INCLUDE = 16;
const MOST_INCLUDES = 10_000;

/** A path below the working folder, as its user would write it. */
export function shortPath(path: string): string {
  const short = isAbsolute(path) ? relative(process.cwd(), path) : path;
  return short.startsWith('..') ? path : short;
}

/** Reads the sources as one ruleset, without nft. The time is linear in their size. */
export function analyse(sources: readonly Source[], roots: IncludeRoots): Analysis {
  const state = new State();
  const { findings } = state;
  const included = new Set<string>();
  const open: string[] = [];
  let missesLocalInclude = false;
  let [files, bytes] = [0, sources.reduce((sum, source) => sum + source.bytes.length, 0)];

  const include: Includer = (pattern, read) => {
    const paths = findIncluded(pattern, roots);
    missesLocalInclude ||= paths.length === 0 && startsAtCwd(pattern);
    for (const path of paths) {
      // nft would wait for a pipe or a device for ever.
      if (!statSync(path).isFile() && path !== '/dev/null')
        throw new UsageError(`cannot include ${path}: it is not a regular file`);
      const real = realpathSync(path);
      if (open.includes(real) || open.length >= DEEPEST_INCLUDE) continue;
      const source = Source.read(path, shortPath(path));
      bytes += source.bytes.length;
      if (bytes > LIMIT_BYTES || ++files > MOST_INCLUDES) {
        const limits = `${LIMIT_BYTES / 2 ** 20} MiB or ${MOST_INCLUDES} files`;
        throw new UsageError(`cannot include ${source.name}: the ruleset grows past the limit of ${limits}`);
      }
      included.add(real);
      open.push(real);
      read(parseSource(source, findings));
      open.pop();
    }
  };

  const reader = new DeclarationReader(state, include);
  for (const source of sources) reader.read(parseSource(source, findings));
  for (const check of state.atEnd) check();
  for (const [targets, ports] of state.portlessTargets)
    checkUnbracketedPorts('token' in targets ? [targets] : targets.contents, ports, findings);
  for (const [map, picks] of state.picks) {
    if ('token' in map) checkModulus(picks, [map], findings);
    else if (!map.changing) checkModulus(picks, map.contents, findings);
  }
  return {
    findings,
    interfaces: [...state.values.interfaces],
    chains: state.chains,
    appendsTo: [...state.chains]
      .filter(([key, { rules }]) => rules > 0 && !state.isEmptied(key))
      .map(([key]) => key),
    startsAfresh: state.startsAfresh,
    bytes,
    included,
    missesLocalInclude,
  };
}
