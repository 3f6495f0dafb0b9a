// RFC 7386, and Kubernetes' strategic merge, which merges some lists item by item.
import { isRecord, listOf } from '../../harness/support/records.js';
import { fieldIn, type Field } from './fields.js';
import { badRequest } from './status.js';

/** What is known of a value's place. Without it, a list is replaced whole. */
type Place = Pick<Field, 'type' | 'mergeKey'> | undefined;

const DIRECTIVE = /^\$(patch$|retainKeys$|setElementOrder\/|deleteFromPrimitiveList\/)/;

const entriesOf = (value: unknown): Map<string, unknown> =>
  new Map(isRecord(value) ? Object.entries(value) : []);

export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = entriesOf(target);
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) merged.delete(name);
    else merged.set(name, mergePatch(merged.get(name), value));
  }
  return Object.fromEntries(merged);
}

const idOf = (item: unknown, key?: string): unknown =>
  isRecord(item) && key ? entriesOf(item).get(key) : item;

const indexIn = (list: unknown[], item: unknown, key?: string): number =>
  list.findIndex((other) => idOf(other, key) === idOf(item, key));

/** The items that `order` names come in that order. Each other item stays before those that it came before in `old`. */
function arrange(items: unknown[], order: unknown[], old: unknown[], key?: string): unknown[] {
  const rank = (item: unknown): number => indexIn(order, item, key);
  const named = items.filter((item) => rank(item) >= 0).sort((a, b) => rank(a) - rank(b));
  const others = items.filter((item) => rank(item) < 0);
  const comesFirst = (): boolean => indexIn(old, others[0], key) < indexIn(old, named[0], key);
  return items.map(() =>
    (named.length === 0 || (others.length > 0 && comesFirst()) ? others : named).shift(),
  );
}

function mergeList(place: Place, name: string, old: unknown[], patch: unknown[]): unknown[] {
  const items = patch.filter((item) => !(isRecord(item) && item.$patch === 'replace'));
  const key = place?.mergeKey;
  if (!key || items.length < patch.length) return items;
  const merged = [...old];
  for (const item of items) {
    if (idOf(item, key) === undefined) throw badRequest(`an item of ${name} lacks its merge key, ${key}`);
    const index = indexIn(merged, item, key);
    merged[index < 0 ? merged.length : index] = strategicMergePatch(merged[index], item, place);
  }
  const left = merged.filter((item) => item !== undefined);
  return arrange(left, items, old, key);
}

/** Gives `undefined` where the patch deletes its target. */
export function strategicMergePatch(target: unknown, patch: unknown, place: Place): unknown {
  if (!isRecord(patch)) return patch;
  if (patch.$patch === 'delete') return undefined;
  const old = entriesOf(patch.$patch === 'replace' ? {} : target);
  const merged = new Map(old);
  for (const [name, value] of Object.entries(patch)) {
    if (DIRECTIVE.test(name)) continue;
    const next = Array.isArray(value)
      ? mergeList(fieldIn(place, name), name, listOf(old.get(name)), value)
      : strategicMergePatch(old.get(name), value, fieldIn(place, name));
    if (next === null || next === undefined) merged.delete(name);
    else merged.set(name, next);
  }
  for (const [field, value] of Object.entries(patch)) {
    const [directive, name = ''] = field.split('/');
    const [operands, items] = [listOf(value), listOf(merged.get(name))];
    if (directive === '$retainKeys') {
      for (const kept of merged.keys()) if (!operands.includes(kept)) merged.delete(kept);
    } else if (directive === '$setElementOrder' && merged.has(name)) {
      merged.set(name, arrange(items, operands, listOf(old.get(name)), fieldIn(place, name)?.mergeKey));
    } else if (directive === '$deleteFromPrimitiveList' && merged.has(name)) {
      merged.set(
        name,
        items.filter((item) => !operands.includes(item)),
      );
    }
  }
  return Object.fromEntries(merged);
}

/** For a server-side apply: takes out what its manager applied `last` time, and has left out of `next`. */
export function withdraw(live: unknown, last: unknown, next: unknown, place: Place): unknown {
  const key = place?.mergeKey;
  if (last === undefined) return live;
  if (Array.isArray(live) && key) {
    return live.flatMap((item: unknown) => {
      const [was, is] = [listOf(last), listOf(next)].map((list) => list[indexIn(list, item, key)]);
      return was !== undefined && is === undefined ? [] : [withdraw(item, was, is, place)];
    });
  }
  if (!isRecord(live)) return next === undefined ? undefined : live;
  const [was, is] = [entriesOf(last), entriesOf(next)];
  const kept = Object.entries(live)
    .map(([name, value]) => [name, withdraw(value, was.get(name), is.get(name), fieldIn(place, name))])
    .filter(([, value]) => value !== undefined);
  return kept.length === 0 && next === undefined ? undefined : Object.fromEntries(kept);
}
