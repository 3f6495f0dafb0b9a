import type { Expression } from '../syntax/expressions.js';
import type { ValueType } from '../syntax/fields.js';

/** A named set or map. A rule may use it before its table declares it. */
export interface NamedSet {
  /** Such as `map backends`. */
  title: string;
  keys: ValueType[];
  values: ValueType[];
  /** The sets of elements that were added. */
  contents: Expression[];
  /** Elements are deleted, or come from packets, so `contents` does not tell what it holds. */
  changing: boolean;
}

export interface Table {
  family: string;
  name: string;
  sets: Map<string, NamedSet>;
}

export function setIn({ sets }: Table, name: string): NamedSet {
  const set = sets.get(name) ?? { title: `set ${name}`, keys: [], values: [], contents: [], changing: false };
  sets.set(name, set);
  return set;
}

const TYPE_NAMES = new Map<string, ValueType>([
  ['ipv4_addr', 'IPv4'],
  ['ipv6_addr', 'IPv6'],
  ['inet_service', 'port'],
  ['iface_index', 'interface'],
]);

export const typeNamed = (name: string): ValueType => TYPE_NAMES.get(name) ?? 'other';
