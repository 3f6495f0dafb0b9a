import { parseField, type Field } from './fields.js';
import type { Token } from './tokens.js';
import { Cursor, isGroup, tokenOf, type Group } from './tree.js';

/** `token` is the first one. */
export type Expression = { token: Token } & (
  | { kind: 'literal' | 'reference' }
  | ({ kind: 'field' } & Field)
  | { kind: 'variable'; value: Expression | undefined }
  | { kind: 'set'; elements: Expression[] }
  | { kind: 'pair'; key: Expression; value: Expression }
  | { kind: 'concatenation' | 'bitwise'; parts: Expression[] }
  | { kind: 'range'; low: Expression; high: Expression }
  | { kind: 'prefix'; address: Expression; length: Expression }
  | { kind: 'lookup'; key: Expression; map: Expression }
  /** numgen, jhash or symhash. */
  | { kind: 'picker'; input?: Expression; modulus?: Expression; offset?: Expression }
);

export type ExpressionOf<Kind extends Expression['kind']> = Expression & { kind: Kind };

/** Gives the value of a variable at this point of the file. */
export type Resolver = (name: string) => Expression | undefined;

const BITWISE = ['&', '|', '^', '<<', '>>', 'and', 'or', 'xor', 'lshift', 'rshift'];

/**
 * From loosest to tightest: lookup, concatenation, bitwise operators, range, prefix. What it cannot read, it leaves
 * at the cursor: syntax errors are for nft to report.
 */
export class ExpressionParser {
  constructor(
    private readonly cursor: Cursor,
    private readonly resolve: Resolver,
    /** Among constants, `ip` and `tcp` are values and start no field. */
    private readonly constants: boolean,
  ) {}

  expression(): Expression | undefined {
    const key = this.#concatenation();
    if (!key || !this.cursor.accept('map', 'vmap')) return key;
    const map = new ExpressionParser(this.cursor, this.resolve, true).#primary();
    return map ? { kind: 'lookup', token: key.token, key, map } : key;
  }

  /** `KEY [options] [: VALUE]`, up to and with its comma. */
  element(): Expression | undefined {
    const { cursor } = this;
    while (cursor.peek()?.kind === 'end') cursor.next();
    const key = this.#partOfElement();
    let value: Expression | undefined;
    while (!cursor.done && !cursor.accept(',')) {
      if (!value && cursor.accept(':')) value = this.#partOfElement();
      else cursor.next();
    }
    return key && value ? { kind: 'pair', token: key.token, key, value } : key;
  }

  /** A large set is nearly all single words, which need no descent through the operators. */
  #partOfElement(): Expression | undefined {
    const [token, following] = [this.cursor.peek(), this.cursor.word(1)];
    if (!this.constants || token?.kind !== 'word' || (following !== ',' && following !== ':'))
      return this.expression();
    this.cursor.next();
    return { kind: 'literal', token };
  }

  #concatenation(): Expression | undefined {
    return this.#chain('concatenation', ['.'], () => this.#chain('bitwise', BITWISE, () => this.#range()));
  }

  #chain(
    kind: 'concatenation' | 'bitwise',
    operators: string[],
    operand: () => Expression | undefined,
  ): Expression | undefined {
    const first = operand();
    if (!first || !operators.includes(this.cursor.word())) return first;
    const parts = [first];
    for (let part; this.cursor.accept(...operators) && (part = operand());) parts.push(part);
    return { kind, token: first.token, parts };
  }

  #range(): Expression | undefined {
    const low = this.#prefix();
    const high = low && this.cursor.accept('-') && this.#prefix();
    return low && high ? { kind: 'range', token: low.token, low, high } : low;
  }

  #prefix(): Expression | undefined {
    const address = this.#primary();
    const length = address && this.cursor.accept('/') && this.#primary();
    return address && length ? { kind: 'prefix', token: address.token, address, length } : address;
  }

  #primary(): Expression | undefined {
    const { cursor } = this;
    const item = cursor.peek();
    if (!item || item.kind === 'end' || (item.kind === 'mark' && item.text !== '*')) return undefined;
    const token = tokenOf(item);
    if (!this.constants) {
      const field = parseField(cursor);
      if (field) return { kind: 'field', token, ...field };
      if (cursor.accept('numgen', 'jhash', 'symhash')) return this.#picker(token);
    }
    cursor.next();
    if (isGroup(item)) return this.#group(item);
    if (item.kind === 'variable') return { kind: 'variable', token, value: this.resolve(item.text) };
    return { kind: item.kind === 'reference' ? 'reference' : 'literal', token };
  }

  #group({ kind, token, items }: Group): Expression | undefined {
    const inner = new Cursor(items);
    if (kind === 'parentheses') return new ExpressionParser(inner, this.resolve, this.constants).expression();
    const parser = new ExpressionParser(inner, this.resolve, true);
    const elements: Expression[] = [];
    while (!inner.done) {
      const element = parser.element();
      if (element) elements.push(element);
    }
    return { kind: 'set', token, elements };
  }

  #picker(token: Token): Expression {
    const { cursor } = this;
    cursor.accept('inc', 'random');
    const input = token.text === 'jhash' && cursor.word() !== 'jhash' ? this.#concatenation() : undefined;
    const constants = new ExpressionParser(cursor, this.resolve, true);
    const [modulus, , offset] = ['mod', 'seed', 'offset'].map((word) =>
      cursor.accept(word) ? constants.#primary() : undefined,
    );
    return { kind: 'picker', token, input, modulus, offset };
  }
}

/** What a variable stands for, or the expression itself. */
export function resolved(expression: Expression): Expression {
  while (expression.kind === 'variable' && expression.value) expression = expression.value;
  return expression;
}

/** The parts of a concatenation, or the expression alone. */
export function partsOf(expression: Expression): Expression[] {
  const value = resolved(expression);
  return value.kind === 'concatenation' ? value.parts : [expression];
}

/** The elements of a set, with those of the sets in it. */
export function elementsOf(expression: Expression): Expression[] {
  const elements: Expression[] = [];
  const seen = new Set<Expression>();
  const visit = (value: Expression): void => {
    if (value.kind !== 'set') elements.push(value);
    else if (!seen.has(value)) {
      seen.add(value);
      for (const element of value.elements) visit(resolved(element));
    }
  };
  visit(resolved(expression));
  return elements;
}

/** A number as nft reads it: a leading zero makes it octal. */
export function numberOf(expression: Expression | undefined): number | undefined {
  const value = expression && resolved(expression);
  if (value?.kind !== 'literal' || !/^(\d+|0x[\da-f]+)$/i.test(value.token.text)) return undefined;
  return /^0[0-7]+$/.test(value.token.text) ? parseInt(value.token.text, 8) : Number(value.token.text);
}
