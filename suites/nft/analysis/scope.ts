import { UsageError } from '../../../harness/model/outcomes.js';
import { ExpressionParser, type Expression } from '../syntax/expressions.js';
import type { Cursor } from '../syntax/tree.js';

const DEEPEST_DEFINE = 500;

interface Definition {
  value: Expression | undefined;
  /** How many defines it is built on, one within the other. */
  depth: number;
}

/** The variables of one block. */
export class Scope {
  readonly #definitions = new Map<string, Definition>();

  constructor(private readonly outer?: Scope) {}

  #find(name: string): Definition | undefined {
    return this.#definitions.get(name) ?? (this.outer && this.outer.#find(name));
  }

  /** A parser for fields and constants. */
  expressions(cursor: Cursor): ExpressionParser {
    return new ExpressionParser(cursor, (name) => this.#find(name)?.value, false);
  }

  constant(cursor: Cursor): Expression | undefined {
    return new ExpressionParser(cursor, (name) => this.#find(name)?.value, true).expression();
  }

  /** Reads `NAME = VALUE`. */
  define(cursor: Cursor): void {
    const name = cursor.name();
    cursor.accept('=');
    let depth = 0;
    const resolve = (used: string): Expression | undefined => {
      const definition = this.#find(used);
      depth = Math.max(depth, (definition?.depth ?? 0) + 1);
      return definition?.value;
    };
    const value = new ExpressionParser(cursor, resolve, true).expression();
    if (depth > DEEPEST_DEFINE)
      throw new UsageError(`$${name} is built on defines nested deeper than ${DEEPEST_DEFINE}`);
    this.#definitions.set(name, { value, depth });
  }

  undefine(name: string): void {
    if (!this.#definitions.delete(name)) this.outer?.undefine(name);
  }
}
