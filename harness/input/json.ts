// JSON as editors and tools save it: with comments, with trailing commas, and one value after another.
import { createRequire } from 'node:module';
import type { JSONVisitor, Node } from 'jsonc-parser';
import { REPEATED_KEY, type DataDocument, type DataPath, type Parsing } from './document.js';

const jsonc = (): typeof import('jsonc-parser') =>
  createRequire(import.meta.url)('jsonc-parser') as typeof import('jsonc-parser');

export class JsonMistake extends Error {
  constructor(
    readonly offset: number,
    cause: string,
  ) {
    super(`it is not JSON: ${cause}`);
  }
}

const LENIENCE = { allowTrailingComma: true, allowEmptyContent: true };

/** Where each outermost value ends. The limits are checked here, before anything is built. */
function endsOfValues(parsing: Parsing): number[] {
  const { text } = parsing;
  const scanner = jsonc().createScanner(text, true);
  const ends: number[] = [];
  let depth = 0;
  for (let count = 1; scanner.getPosition() < text.length; count++) {
    scanner.scan();
    parsing.checkTokens(count);
    const offset = scanner.getTokenOffset();
    const first = text[offset];
    if (first === '{' || first === '[') parsing.checkDepth(++depth, offset);
    if (first !== '}' && first !== ']') continue;
    if (--depth === 0) ends.push(offset + 1);
    if (depth < 0) break;
  }
  return [...ends, text.length];
}

/** The value in `json`, which stands at `start` of the whole text. Comments alone give none. */
function valueOf(json: string, start: number, parsing: Parsing): unknown {
  const { visit, printParseErrorCode } = jsonc();
  const outermost: unknown[] = [];
  /** The lists and mappings that are still open, each mapping with its latest key. */
  const open: (unknown[] | { entries: Map<string, unknown>; key: string })[] = [outermost];
  const add = (value: unknown): void => {
    const parent = open.at(-1)!;
    if (Array.isArray(parent)) parent.push(value);
    else parent.entries.set(parent.key, value);
  };
  const close = (): void => {
    const closed = open.pop()!;
    add(Array.isArray(closed) ? closed : Object.fromEntries(closed.entries));
  };
  const visitor: JSONVisitor = {
    onArrayBegin: () => void open.push([]),
    onObjectBegin: () => void open.push({ entries: new Map(), key: '' }),
    onArrayEnd: close,
    onObjectEnd: close,
    onObjectProperty(key, offset, length) {
      const parent = open.at(-1) as Exclude<(typeof open)[number], unknown[]>;
      parsing.checkText(start + offset, start + offset + length);
      if (parent.entries.has(key) && !parsing.options.lastKeyWins) parsing.fail(start + offset, REPEATED_KEY);
      parent.key = key;
    },
    onLiteralValue(value: unknown, offset, length) {
      if (typeof value === 'string') parsing.checkText(start + offset, start + offset + length);
      const asWritten = parsing.options.scalarsAsText && value !== null && typeof value !== 'string';
      add(asWritten ? json.slice(offset, offset + length) : value);
    },
    onError(code, offset) {
      throw new JsonMistake(
        start + offset,
        printParseErrorCode(code)
          .replace(/\B[A-Z]/g, ' $&')
          .toLowerCase(),
      );
    },
  };
  visit(json, visitor, LENIENCE);
  return outermost[0];
}

/** Gives each value of the text, or the first thing in it that is not JSON. */
export function parseJson(parsing: Parsing): DataDocument[] | JsonMistake {
  const { parseTree, findNodeAtLocation } = jsonc();
  const documentAt = (start: number, end: number): DataDocument => {
    const json = parsing.text.slice(start, end);
    let tree: Node | undefined;
    const where = (path: DataPath): string => {
      const node = findNodeAtLocation((tree ??= parseTree(json, [], LENIENCE)!), [...path]);
      return node ? parsing.at(start + node.offset) : where(path.slice(0, -1));
    };
    return { value: valueOf(json, start, parsing), where };
  };
  try {
    return endsOfValues(parsing)
      .map((end, index, ends) => documentAt(ends[index - 1] ?? 0, end))
      .filter(({ value }) => value !== undefined);
  } catch (error) {
    if (error instanceof JsonMistake) return error;
    throw error;
  }
}
