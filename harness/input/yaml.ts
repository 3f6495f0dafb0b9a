import { createRequire } from 'node:module';
import type { CST, Document, ErrorCode, ParsedNode, Scalar, YAMLMap } from 'yaml';
import { isRecord } from '../support/records.js';
import { REPEATED_KEY, type DataDocument, type DataPath, type Parsing } from './document.js';

type Library = typeof import('./yaml-library.js');

let loaded: Library | undefined;
/** It is loaded late, since most runs read no YAML. */
export const yaml = (): Library =>
  (loaded ??= createRequire(import.meta.url)('./yaml-library.js') as Library);

const MOST_REPEATED_MIB = 4;
/** The parser builds such text a character at a time. No Kubernetes object has more than 1.5 MiB. */
const MOST_QUOTED_MIB = 3;

const TRUE_WORD = /^(y|Y|yes|Yes|YES|on|On|ON)$/;
const FALSE_WORD = /^(n|N|no|No|NO|off|Off|OFF)$/;

const QUOTE_IT = 'If it is text, put quotes around it';
const TAG = `a value that starts with ! is a tag, and this one is unknown. ${QUOTE_IT}`;
const INDENTATION = "the indentation is wrong, or a value with ': ' in it lacks quotes";

/** In our own words, since the parser's messages quote the file. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_DIRECTIVE: 'a line that starts with % is a directive, and this one is unknown',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts no known escape. Use single quotes',
  BAD_INDENT: 'the indentation is wrong, or a bracket is not closed',
  BAD_SCALAR_START: `a value starts with a character that YAML reserves. ${QUOTE_IT}`,
  BLOCK_AS_IMPLICIT_KEY: INDENTATION,
  MISSING_CHAR: 'a closing quote or bracket, a comma, a colon or a space is missing',
  MULTILINE_IMPLICIT_KEY: "a key lacks its ': ', or the indentation is wrong",
  TAB_AS_INDENT: 'YAML takes no tabs for indentation. Use spaces',
  TAG_RESOLVE_FAILED: TAG,
};
const UNEXPECTED = 'this is not valid YAML. Put quotes around a value that starts with a sign such as | or >';
const NO_BREAK_SPACES = 'The file has no-break spaces where plain ones belong';

/** What text that was copied from a page brings along. */
function pasteHint(text: string): string {
  if (/^\s*```/.test(text)) return '. Take out the ``` lines';
  return /^ *\u00a0|[:-]\u00a0/m.test(text) ? `. ${NO_BREAK_SPACES}` : '';
}

/** A pass of its own, since the parser takes many times as long, and a kilobyte for each value. */
function checkLength(parsing: Parsing): void {
  const { Lexer, CST } = yaml();
  const { text } = parsing;
  let count = 0;
  // One token may have any number of lines.
  for (let end = text.indexOf('\n'); end >= 0; end = text.indexOf('\n', end + 1))
    parsing.checkTokens(++count);
  let [offset, quoted] = [0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    if (lexeme === CST.SCALAR) continue;
    if (lexeme.trim() !== '') parsing.checkTokens(++count);
    if (lexeme.startsWith('"') && (quoted += lexeme.length) > MOST_QUOTED_MIB * 2 ** 20)
      parsing.fail(offset, `more text stands in double quotes than the limit of ${MOST_QUOTED_MIB} MiB`);
    offset += lexeme.length;
  }
}

function* tokensOf(parsing: Parsing): Generator<CST.Token> {
  const { Lexer, Parser } = yaml();
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(parsing.text)) {
    yield* parser.next(lexeme);
    // The stack also holds the document, and the scalar at hand.
    parsing.checkDepth(parser.stack.length - 2, parser.offset);
  }
  yield* parser.end();
}

interface Anchored {
  value: unknown;
  /** Its characters and its levels, with the aliases in it written out. */
  length: number;
  height: number;
}

/** Makes plain values of nodes. The parser's own way takes quadratic time over keys and aliases. */
class Values {
  readonly #anchors = new Map<string, Anchored>();
  #repeated = 0;
  #deepest = 0;

  constructor(private readonly parsing: Parsing) {}

  ofDocument({ contents }: Document.Parsed): unknown {
    this.#anchors.clear();
    return this.#of(contents, 0, false);
  }

  #fail(node: ParsedNode, reason: string): never {
    this.parsing.fail(node.range[0], reason);
  }

  #reach(depth: number, node: ParsedNode): void {
    this.parsing.checkDepth(depth, node.range[0]);
    this.#deepest = Math.max(this.#deepest, depth);
  }

  #of(node: ParsedNode | null, depth: number, inFlow: boolean): unknown {
    const { isAlias, isMap, isScalar } = yaml();
    if (!node) return null;
    if (isAlias(node)) {
      const anchored = this.#anchors.get(node.source);
      if (!anchored)
        this.#fail(node, `a value that starts with * is an alias, and this one has no anchor. ${QUOTE_IT}`);
      this.#reach(depth + anchored.height, node);
      this.#repeated += anchored.length;
      if (this.#repeated > MOST_REPEATED_MIB * 2 ** 20)
        this.#fail(node, `aliases repeat more than the limit of ${MOST_REPEATED_MIB} MiB`);
      return anchored.value;
    }
    if (node.tag === '!') this.#fail(node, TAG);
    const [repeated, deepest] = [this.#repeated, this.#deepest];
    this.#deepest = depth;
    let value: unknown;
    if (isScalar(node)) value = this.#ofScalar(node, inFlow);
    else {
      this.#reach(depth + 1, node);
      value = isMap(node)
        ? this.#ofMap(node, depth + 1)
        : node.items.map((item) => this.#of(item, depth + 1, node.flow === true));
    }
    if (node.anchor) {
      const length = node.range[1] - node.range[0] + this.#repeated - repeated;
      this.#anchors.set(node.anchor, { value, length, height: this.#deepest - depth });
    }
    this.#deepest = Math.max(this.#deepest, deepest);
    return value;
  }

  #ofScalar(node: Scalar.Parsed, inFlow: boolean): unknown {
    const { source, value, range, type } = node;
    const { text, options } = this.parsing;
    // A block's first line may end in a comment.
    const start = type?.startsWith('BLOCK') ? text.indexOf('\n', range[0]) : range[0];
    this.parsing.checkText(start < 0 ? range[1] : start, range[1]);
    if (type === 'PLAIN') {
      if (source === '' && node.anchor)
        this.#fail(node, `a value that starts with & is an anchor, and this one names nothing. ${QUOTE_IT}`);
      if (source === '' && options.wholeValues && /^[ \t]*#\S/.test(text.slice(range[0], range[0] + 80)))
        this.#fail(node, `a value that starts with # is a comment. ${QUOTE_IT}`);
      if (/^\u00a0|^-\u00a0|:\u00a0/.test(source))
        this.#fail(node, `this is not valid YAML. ${NO_BREAK_SPACES}`);
      if (source.startsWith('\ufeff'))
        this.#fail(node, 'a byte-order mark stands in the middle of the file. Take it out');
      if (inFlow && /^\/(\/\s|\/.*\s|\*.*\*\/)|\s\/[/*]/.test(source.slice(0, 1000)))
        this.#fail(node, `only a file that is all JSON may have // and /* comments. ${QUOTE_IT}`);
      if (options.wordsAsBooleans && !node.tag && (TRUE_WORD.test(source) || FALSE_WORD.test(source)))
        return TRUE_WORD.test(source);
      if (options.octalNumbers && !node.tag && /^[+-]?0[0-7]+$/.test(source)) return parseInt(source, 8);
    }
    const isKept = /^(number|boolean)$/.test(typeof value) && !options.scalarsAsText;
    return value === null || isKept ? value : source;
  }

  #ofMap({ items, flow = false }: YAMLMap.Parsed, depth: number): Record<string, unknown> {
    const { isScalar } = yaml();
    const entries = new Map<string, unknown>();
    const merged: unknown[] = [];
    for (const { key, value } of items) {
      const resolved = this.#of(key, depth, flow);
      const name = isScalar(key) ? key.source : resolved;
      if (typeof name !== 'string')
        this.#fail(
          key,
          `a key must be plain text. If this is a {{ template }}, render it first. ${QUOTE_IT}`,
        );
      if (!value && this.parsing.options.wholeValues)
        this.#fail(key, 'a key has no value. Put quotes around a value with a comma or braces in it');
      const item = this.#of(value, depth, flow);
      if (name === '<<' && isScalar(key) && key.type === 'PLAIN') {
        if (![item].flat().every(isRecord)) this.#fail(key, '<< merges only mappings');
        merged.push(item);
      } else if (entries.has(name) && !this.parsing.options.lastKeyWins) this.#fail(key, REPEATED_KEY);
      else entries.set(name, item);
    }
    for (const source of merged.flat() as object[])
      for (const [name, item] of Object.entries(source)) if (!entries.has(name)) entries.set(name, item);
    return Object.fromEntries(entries);
  }
}

export function parseYaml(parsing: Parsing): DataDocument[] {
  checkLength(parsing);
  const composer = new (yaml().Composer)({ uniqueKeys: false, resolveKnownTags: false });
  const values = new Values(parsing);
  return Array.from(composer.compose(tokensOf(parsing), true, parsing.text.length), (document) => {
    const mistake = document.errors[0] ?? document.warnings[0];
    if (mistake) parsing.fail(mistake.pos[0], (CAUSES[mistake.code] ?? UNEXPECTED) + pasteHint(parsing.text));
    const where = (path: DataPath): string => {
      const { range } = (document.getIn(path, true) ?? {}) as { range?: number[] };
      return range || path.length === 0 ? parsing.at(range?.[0] ?? 0) : where(path.slice(0, -1));
    };
    return { value: values.ofDocument(document), where };
  });
}
