import type { Finding } from '../../../harness/model/result.js';
import type { Token } from '../syntax/tokens.js';

/** What nft is sure to refuse. */
export const REFUSED_KINDS = ['encoding', 'wrong-family', 'malformed'] as const;

/** What it loads without a word. */
export const SILENT_KINDS = [
  'octal',
  'short-form',
  'unbracketed-port',
  'ipv4-mapped',
  'zone',
  'host-bits',
  'host-name',
  'modulus',
  'never-matches',
] as const;

export type Kind = (typeof REFUSED_KINDS)[number] | (typeof SILENT_KINDS)[number];

type Position = Pick<Token, 'source' | 'offset'>;

export const findingAt = ({ source, offset }: Position, message: string): Finding => ({
  ...source.placeOf(offset),
  message,
});

/** What reading a ruleset turned up. A place counts once for each kind, however often a define is used. */
export class Findings {
  readonly #byKind = new Map<Kind, Map<Position, string>>();

  add(kind: Kind, at: Position, message: string): void {
    const found = this.#byKind.get(kind) ?? new Map<Position, string>();
    this.#byKind.set(kind, found);
    if (!found.has(at)) found.set(at, message);
  }

  count(kind: Kind): number {
    return this.#byKind.get(kind)?.size ?? 0;
  }

  /** In the order of their files and lines, and once for a file that is included twice. */
  of(...kinds: readonly Kind[]): Finding[] {
    const files = new Map<string, number>();
    const rank = ({ source }: Position): number =>
      files.get(source.name) ?? files.set(source.name, files.size).size - 1;
    return kinds
      .flatMap((kind) => [...(this.#byKind.get(kind) ?? [])])
      .map(([at, message]) => ({ file: rank(at), at, message }))
      .sort((a, b) => a.file - b.file || a.at.offset - b.at.offset)
      .filter(
        ({ file, at }, index, all) =>
          file !== all[index - 1]?.file || at.offset !== all[index - 1]?.at.offset,
      )
      .map(({ at, message }) => findingAt(at, message));
  }
}
