// RFC 7386, and Kubernetes' strategic merge, which merges some lists item by item.
import { isRecord, listOf } from '../../harness/support/records.js';
import { badRequest } from './status.js';

type Fields = Record<string, unknown>;

/** The field that identifies an item, by the name of its list. Other lists are replaced whole. */
const MERGE_KEYS = new Map([
  ['addresses', 'type'],
  ['conditions', 'type'],
  ['containers', 'name'],
  ['drivers', 'name'],
  ['env', 'name'],
  ['hostIPs', 'ip'],
  ['initContainers', 'name'],
  ['ownerReferences', 'uid'],
  ['podIPs', 'ip'],
  ['resourceClaimStatuses', 'name'],
  ['volumeMounts', 'mountPath'],
  ['volumes', 'name'],
]);

const fieldsOf = (value: unknown): Map<string, unknown> =>
  new Map(isRecord(value) ? Object.entries(value) : []);

export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = fieldsOf(target);
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) merged.delete(name);
    else merged.set(name, mergePatch(merged.get(name), value));
  }
  return Object.fromEntries(merged);
}

function mergeList(name: string, target: unknown[], patch: unknown[]): unknown[] {
  if (name === 'finalizers') return [...new Set([...patch, ...target])];
  const items = patch.filter((item) => !(isRecord(item) && item.$patch === 'replace'));
  const key = MERGE_KEYS.get(name);
  if (!key || items.length < patch.length) return items;
  const idOf = (item: unknown): unknown => fieldsOf(item).get(key);
  const [added, merged] = [[] as unknown[], [...target]];
  for (const item of items) {
    if (idOf(item) === undefined) throw badRequest(`an item of ${name} lacks its merge key, ${key}`);
    const index = merged.findIndex((old) => idOf(old) === idOf(item));
    if (index < 0) added.push(strategicMergePatch({}, item));
    else merged[index] = strategicMergePatch(merged[index], item);
  }
  return [...added, ...merged].filter((item) => item !== undefined);
}

/** Items that `order` does not name keep their places. */
function reorder(name: string, items: unknown[], order: unknown[]): unknown[] {
  const idOf = (item: unknown): unknown => (isRecord(item) ? item[MERGE_KEYS.get(name) ?? ''] : item);
  const rank = (item: unknown): number => order.map(idOf).indexOf(idOf(item));
  const named = items.filter((item) => rank(item) >= 0).sort((a, b) => rank(a) - rank(b));
  return items.map((item) => (rank(item) >= 0 ? named.shift() : item));
}

function applyDirectives(merged: Map<string, unknown>, patch: Fields): void {
  for (const [field, value] of Object.entries(patch)) {
    const [directive, name = ''] = field.split('/');
    const operands = listOf(value);
    if (directive === '$retainKeys') {
      for (const kept of merged.keys()) if (!operands.includes(kept)) merged.delete(kept);
    } else if (directive === '$setElementOrder' && merged.has(name)) {
      merged.set(name, reorder(name, listOf(merged.get(name)), operands));
    } else if (directive === '$deleteFromPrimitiveList' && merged.has(name)) {
      merged.set(
        name,
        listOf(merged.get(name)).filter((item) => !operands.includes(item)),
      );
    }
  }
}

/** Gives `undefined` where the patch deletes its target. */
export function strategicMergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  if (patch.$patch === 'delete') return undefined;
  const merged = fieldsOf(patch.$patch === 'replace' ? {} : target);
  for (const [name, value] of Object.entries(patch)) {
    if (name.startsWith('$')) continue;
    const old = merged.get(name);
    const next = Array.isArray(value) ? mergeList(name, listOf(old), value) : strategicMergePatch(old, value);
    if (next === null || next === undefined) merged.delete(name);
    else merged.set(name, next);
  }
  applyDirectives(merged, patch);
  return Object.fromEntries(merged);
}
