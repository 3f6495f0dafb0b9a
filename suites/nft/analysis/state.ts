import type { Expression } from '../syntax/expressions.js';
import type { Token } from '../syntax/tokens.js';
import { Findings } from './findings.js';
import type { Pick } from './modulus.js';
import type { NamedSet, Table } from './named-sets.js';
import { ValueChecker } from './values.js';

export interface Chain {
  table: Table;
  rules: number;
  /** The last rule, so that of a fragment and its base, the fragment is named. */
  lastRule?: Token;
  /** The picks so far that a later rule could back up, by the matches before them. */
  openPicks: Map<string, Pick[]>;
}

export const namelessChain = (table: Table): Chain => ({ table, rules: 0, openPicks: new Map() });

/** What the reading of one ruleset has gathered. */
export class State {
  readonly findings = new Findings();
  readonly values = new ValueChecker(this.findings);
  /** By `FAMILY TABLE`. */
  readonly tables = new Map<string, Table>();
  /** By `FAMILY TABLE CHAIN`. */
  readonly chains = new Map<string, Chain>();
  /** By the map that they are looked up in. */
  readonly picks = new Map<NamedSet | Expression, Pick[]>();
  /** The IPv6 targets of statements that set no port, with the ports that their rules match. */
  readonly portlessTargets = new Map<NamedSet | Expression, Set<number>>();
  /** What is flushed or deleted, each as the first words of a key of `chains`: '' is the whole ruleset. */
  readonly emptied = new Set<string>();
  /** Whether `flush ruleset` comes before any table. */
  startsAfresh = false;
  /** Checks that wait until every set is declared and filled. */
  readonly atEnd: (() => void)[] = [];

  table(family: string, name: string): Table {
    const key = `${family} ${name}`;
    if (!this.tables.has(key)) this.tables.set(key, { family, name, sets: new Map() });
    return this.tables.get(key)!;
  }

  isEmptied(chainKey: string): boolean {
    const words = chainKey.split(' ');
    return [0, 1, 2, 3].some((count) => this.emptied.has(words.slice(0, count).join(' ')));
  }

  chain(table: Table, name: string): Chain {
    const key = `${table.family} ${table.name} ${name}`;
    const chain = this.chains.get(key) ?? namelessChain(table);
    this.chains.set(key, Object.assign(chain, { table }));
    return chain;
  }
}
