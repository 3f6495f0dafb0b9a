import { createRequire } from 'node:module';
import type { Document, LineCounter } from 'yaml';
import { messageOf, UsageError } from '../model/outcomes.js';
import { DEEPEST_NESTING, readTextFile, withoutJsonComments } from './text-file.js';

/** Loading it takes a third of a worker's start, and most runs read no file. */
const yaml = (): typeof import('yaml') => createRequire(import.meta.url)('yaml') as typeof import('yaml');

export type DataPath = readonly (string | number)[];

export interface DataDocument {
  value: unknown;
  /** `file:line` of the entry at `path`, or of the nearest one above it that exists. */
  where(path: DataPath): string;
}

export interface DataOptions {
  /** Gives numbers and booleans as the text that was written, so that `007` and `1.10` stay as they are. */
  scalarsAsText?: boolean;
  limitBytes?: number;
}

/** What text that was copied from a page brings along, and the parser's message does not name. */
function pasteHint(text: string): string {
  if (/^\s*```/.test(text)) return '. Take out the ``` lines';
  return /^ *\u00a0|[:-]\u00a0/m.test(text) ? '. The file has no-break spaces where plain ones belong' : '';
}

function toDataDocument(
  document: Document,
  file: string,
  text: string,
  lines: LineCounter,
  options: DataOptions,
): DataDocument {
  const at = (offset = 0): string => `${file}:${lines.linePos(offset).line}`;
  const { isScalar, visit } = yaml();
  const [error] = document.errors;
  if (error) throw new UsageError(`${at(error.pos[0])}: ${error.message}${pasteHint(text)}`);
  visit(document, {
    Node(_, node, ancestors) {
      // Each level of a mapping is two ancestors: the mapping and the pair.
      if (ancestors.length > 2 * DEEPEST_NESTING) {
        throw new UsageError(
          `${at(node.range?.[0])}: nested deeper than the limit of ${DEEPEST_NESTING} levels`,
        );
      }
      if (options.scalarsAsText && isScalar(node) && /^(number|boolean)$/.test(typeof node.value)) {
        node.value = node.source;
      }
    },
  });
  const where = (path: DataPath): string => {
    const { range } = (document.getIn(path, true) ?? {}) as { range?: number[] };
    return range || path.length === 0 ? at(range?.[0]) : where(path.slice(0, -1));
  };
  try {
    return { value: document.toJS({ maxAliasCount: 1000 }), where };
  } catch (cause) {
    throw new UsageError(`${file}: ${messageOf(cause)}`);
  }
}

/** Parses YAML or JSON into its documents, without the empty ones. */
export function parseDataDocuments(text: string, file: string, options: DataOptions = {}): DataDocument[] {
  const { LineCounter, parseAllDocuments } = yaml();
  const lines = new LineCounter();
  return parseAllDocuments(withoutJsonComments(text), {
    lineCounter: lines,
    merge: true,
    prettyErrors: false,
  })
    .map((document) => toDataDocument(document, file, text, lines, options))
    .filter(({ value }) => value !== null && value !== undefined);
}

/** Reads a YAML or JSON file of one document. An empty file has the value `undefined`. */
export function readDataFile(file: string, options: DataOptions = {}): DataDocument {
  const [first, second] = parseDataDocuments(readTextFile(file, options.limitBytes), file, options);
  if (second) throw new UsageError(`${second.where([])}: a second document begins here, but one is expected`);
  return first ?? { value: undefined, where: () => file };
}
