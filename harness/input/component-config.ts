// Finds a component's configuration in a file, wherever kubectl and kubeadm put it.
import { UsageError } from '../model/outcomes.js';
import { isRecord } from '../support/records.js';
import { parseDataDocuments, type DataDocument, type DataPath } from './data-file.js';
import { AS_KUBERNETES } from './document.js';
import { withListsOpened } from './manifests.js';
import { readTextFile } from './text-file.js';

export interface Found {
  value: Record<string, unknown>;
  /** The line of the entry at `path`, or of the nearest one above it. */
  lineOf(path: DataPath): number;
}

const LITERAL_BLOCK = /:\s*\|[-+\d]*\s*(#.*)?$/;

/** Where kubeadm's ConfigMaps hold each kind. */
const CONFIG_MAP_KEYS: Record<string, string> = {
  KubeProxyConfiguration: 'config.conf',
  KubeletConfiguration: 'kubelet',
};

const parse = (text: string, file: string): Found[] =>
  parseDataDocuments(text, file, AS_KUBERNETES).flatMap(foundIn);

function foundIn(document: DataDocument): Found[] {
  return withListsOpened([document]).flatMap(({ value, where }) =>
    isRecord(value) ? { value, lineOf: (path: DataPath) => Number(/\d+$/.exec(where(path))) } : [],
  );
}

function embeddedIn({ value, lineOf }: Found, kind: string, file: string, lines: string[]): Found[] {
  if (value.kind !== 'ConfigMap' || !isRecord(value.data) || !CONFIG_MAP_KEYS[kind]) return [];
  return Object.entries(value.data).flatMap(([key, text]) => {
    if (typeof text !== 'string' || !(key === CONFIG_MAP_KEYS[kind] || text.includes(kind))) return [];
    const line = lineOf(['data', key]);
    // A literal block's lines are the file's own. Any other string counts as the line on which it starts.
    if (LITERAL_BLOCK.test(lines[line - 1] ?? '')) return parse('\n'.repeat(line) + text, file);
    const inner = parse(text, `${file}:${line}: ${key}`);
    return inner.map((found) => ({ ...found, lineOf: () => line }));
  });
}

/** The objects in each document and list, and those of `kind` in ConfigMaps. */
export function readObjects(file: string, kind: string, text = readTextFile(file)): Found[] {
  const objects = parse(text, file);
  const lines = text.split('\n');
  return [...objects, ...objects.flatMap((found) => embeddedIn(found, kind, file, lines))];
}

export function theOnly(kind: string, objects: Found[], file: string): Found {
  const [first, second] = objects.filter(({ value }) => value.kind === kind);
  if (second)
    throw new UsageError(`${file}:${second.lineOf([])}: a second ${kind} begins here, but one is expected`);
  if (first) return first;
  const kinds = new Set(
    objects.map(({ value }) =>
      typeof value.kind === 'string' ? `a ${value.kind}` : 'an object without a kind',
    ),
  );
  const where = objects[0] ? `${file}:${objects[0].lineOf(['kind'])}` : file;
  throw new UsageError(`${where}: expected a ${kind}, but found ${[...kinds].join(', ') || 'no object'}`);
}
