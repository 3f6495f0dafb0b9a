// Reads all that a ruleset includes. It comes before any parsing, so that a tree past the limits is refused at once.
import { statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { UsageError } from '../../../harness/model/outcomes.js';
import {
  findIncluded,
  hasWildcard,
  isFolder,
  MOST_INCLUDES,
  shortPath,
  type IncludeRoots,
  type Match,
} from './include-paths.js';
import { LIMIT_BYTES, Source } from './source.js';

export interface Include {
  pattern: string;
  /** A file has a `Source` of its own each time that it is included. */
  sources: Source[];
  /** Why nft refuses the statement. */
  refusal?: string;
  /** Why it brings in no file, which nft accepts. */
  emptiness?: string;
}

/** Each file's includes, by the offset of the quote before the pattern. */
export type Includes = Map<Source, Map<number, Include>>;

/** nft's own limit. */
const DEEPEST_INCLUDE = 16;
const STATEMENT = /#[^\n]*|"[^"]*"|(?<![\w./$@-])include(?:[ \t]|\\\n){0,1000}"([^"]*)"/g;

function refusalOf({ path, real }: Match, open: (string | undefined)[]): string | undefined {
  if (real === undefined) return `${shortPath(path)} is a link that leads nowhere`;
  if (open.includes(real)) return `${shortPath(path)} includes itself`;
  return open.length > DEEPEST_INCLUDE
    ? `Include nested too deeply, max ${DEEPEST_INCLUDE} levels`
    : undefined;
}

function whereLooked(pattern: string, { root }: IncludeRoots): string {
  if (root !== undefined) return ` under ${shortPath(root) || '.'}`;
  return isAbsolute(pattern) ? ' on this machine (for a tree that was copied or rendered, give --root)' : '';
}

const pastLimit = (name: string): UsageError =>
  new UsageError(
    `cannot include ${name}: the ruleset grows past the limit of ${LIMIT_BYTES / 2 ** 20} MiB or ${MOST_INCLUDES} files`,
  );

/** What each of a file's includes names, by the offset of its first quote. Throws if there are too many. */
export function patternsIn({ text, isJson }: Source): Map<number, string> {
  const patterns = new Map<number, string>();
  if (isJson || !text.includes('include')) return patterns;
  for (const { 0: statement, 1: pattern, index } of text.matchAll(STATEMENT))
    if (pattern !== undefined && patterns.set(index + statement.indexOf('"'), pattern).size > MOST_INCLUDES)
      throw pastLimit(pattern);
  return patterns;
}

export function readIncludes(sources: readonly Source[], roots: IncludeRoots): Includes {
  const includes: Includes = new Map();
  const found = new Map<string, Match[]>();
  let [count, bytes] = [0, sources.reduce((sum, source) => sum + source.bytes.length, 0)];
  const grow = (name: string, size: number, files: number): void => {
    if ((bytes += size) > LIMIT_BYTES || (count += files) > MOST_INCLUDES) throw pastLimit(name);
  };

  const read = ({ path, real }: Match, open: (string | undefined)[]): Source => {
    const stats = statSync(real!);
    // nft would wait for a pipe or a device for ever.
    if (!stats.isFile() && real !== '/dev/null')
      throw new UsageError(`cannot include ${path}: it is not a regular file`);
    grow(shortPath(path), stats.size, 0);
    const source = Source.read(real!, shortPath(path));
    scan(source, [...open, real]);
    return source;
  };

  const follow = (pattern: string, open: (string | undefined)[]): Include => {
    const matches = found.get(pattern) ?? findIncluded(pattern, roots);
    found.set(pattern, matches);
    const files = matches.filter((match) => !isFolder(match));
    const refusal = files.map((match) => refusalOf(match, open)).find(Boolean);
    if (files.length > 0 && !refusal) {
      grow(pattern, 0, files.length - 1);
      return { pattern, sources: files.map((match) => read(match, open)) };
    }
    const none = { pattern, sources: [] };
    if (refusal) return { ...none, refusal };
    if (hasWildcard(pattern)) return { ...none, emptiness: `matches no file${whereLooked(pattern, roots)}` };
    if (matches.length > 0)
      return { ...none, emptiness: 'names a folder, which nft passes over: add /* to it' };
    return { ...none, refusal: `File not found: ${pattern}${whereLooked(pattern, roots)}` };
  };

  function scan(source: Source, open: (string | undefined)[]): void {
    const own = new Map<number, Include>();
    includes.set(source, own);
    // Each counts as a file before any is looked for, since looking is what takes the time.
    const patterns = patternsIn(source);
    for (const pattern of patterns.values()) grow(pattern, 0, 1);
    for (const [quote, pattern] of patterns) own.set(quote, follow(pattern, open));
  }

  for (const source of sources) scan(source, [source.path]);
  return includes;
}

/** A source, and all that it brings in. */
export function withIncluded(source: Source, includes: Includes): Source[] {
  const direct = [...includes.get(source)!.values()].flatMap(({ sources }) => sources);
  return [source, ...direct.flatMap((each) => withIncluded(each, includes))];
}
