// Reads the manifests that a user gives, as kubectl and Helm would.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { SpecOf } from '../../fakes/api-server/kinds.js';
import { fieldOf, type ApiObject } from '../../fakes/api-server/objects.js';
import { readDataDocuments, type DataDocument } from '../../harness/input/data-file.js';
import { AS_KUBERNETES } from '../../harness/input/document.js';
import { withListsOpened } from '../../harness/input/manifests.js';
import { UsageError } from '../../harness/model/outcomes.js';
import { secretsInMountOptions, secretsInParameter } from '../../harness/secrets/parts.js';
import { orUndefined } from '../../harness/support/or-undefined.js';
import { isRecord } from '../../harness/support/records.js';

/** Plain JSON, since only the command can read a pipe, and the worker needs it. */
export interface Manifest {
  object: ApiObject;
  /** `file:line` of the object, and of its fields by their dotted path. */
  where: string;
  fields: Record<string, string>;
}

export type PodSpec = SpecOf<'Pod'>;

/** A chart's CRDs can be this long. */
const MOST_TOKENS = 2_000_000;
const DEEPEST_FOLDER = 8;
const KUSTOMIZATION = /^kustomization(\.ya?ml)?$/i;

function filesAt(path: string, depth = 0): string[] {
  if (path === '-' || !orUndefined(() => statSync(path))?.isDirectory()) return [path];
  const names = readdirSync(path).toSorted();
  if (names.includes('Chart.yaml'))
    throw new UsageError(
      `${path} is a Helm chart. Render it: helm template ${path} | kubeproof cluster --manifests -`,
    );
  for (const name of names.filter((one) => KUSTOMIZATION.test(one))) {
    const [document] = readDataDocuments(join(path, name), AS_KUBERNETES);
    const change = Object.keys(document?.value ?? {}).find(
      (key) => !/^(apiVersion|kind|metadata|resources)$/.test(key),
    );
    if (change)
      throw new UsageError(
        `${document!.where([change])}: '${change}' changes the manifests. Render them: kubectl kustomize ${path} | kubeproof cluster --manifests -`,
      );
  }
  if (depth > DEEPEST_FOLDER)
    throw new UsageError(`${path} is nested deeper than the limit of ${DEEPEST_FOLDER} folders`);
  return names
    .filter((name) => !name.startsWith('.') && !KUSTOMIZATION.test(name))
    .map((name) => join(path, name))
    .filter((entry) => /\.(ya?ml|json)$/i.test(entry) || orUndefined(() => statSync(entry))?.isDirectory())
    .flatMap((entry) => filesAt(entry, depth + 1));
}

function fieldLines({ value, where }: DataDocument): Record<string, string> {
  const lines: Record<string, string> = {};
  const visit = (item: unknown, path: (string | number)[], name: string): void => {
    if (name) lines[name] = where(path);
    if (Array.isArray(item))
      item.forEach((entry, index) => visit(entry, [...path, index], `${name}[${index}]`));
    else if (isRecord(item) && !name.endsWith('openAPIV3Schema'))
      for (const [key, entry] of Object.entries(item))
        visit(entry, [...path, key], name ? `${name}.${key}` : key);
  };
  visit(value, [], '');
  return lines;
}

/** Helm runs such a hook at another time than the installation: for a test, an upgrade or the removal. */
function isForAnotherTime({ metadata }: ApiObject): boolean {
  const hook: unknown = metadata.annotations?.['helm.sh/hook'];
  return typeof hook === 'string' && !hook.includes('install');
}

function manifestOf(document: DataDocument): Manifest {
  const { value } = document;
  const fields = fieldLines(document);
  const where = Object.values(fields)[0] ?? document.where([]);
  const missing = ['apiVersion', 'kind', 'metadata.name'].find(
    (field) => typeof fieldOf(value, field) !== 'string',
  );
  if (missing)
    throw new UsageError(`${where}: this is no Kubernetes object: it has no ${missing} that is text`);
  return { object: value as ApiObject, where, fields };
}

export function readManifests(paths: readonly string[]): Manifest[] {
  const options = { ...AS_KUBERNETES, lastKeyWins: true, mostTokens: MOST_TOKENS };
  return [...new Set(paths)].flatMap((path) => {
    const documents = withListsOpened(filesAt(path).flatMap((file) => readDataDocuments(file, options)));
    // A testdriver.yaml often lies beside the manifests.
    const objects = documents.filter(({ value }) => fieldOf(value, 'DriverInfo') === undefined);
    if (objects.length === 0)
      throw new UsageError(`${path === '-' ? 'standard input' : path} has no Kubernetes object`);
    return objects.map(manifestOf).filter(({ object }) => !isForAnotherTime(object));
  });
}

export const WORKLOADS = ['DaemonSet', 'Deployment', 'Job', 'Pod', 'ReplicaSet', 'StatefulSet'];

/** The entries of a list that the API server has not checked yet. */
export const entriesOf = <T>(list: T[] | undefined): T[] =>
  Array.isArray(list) ? list.filter(isRecord) : [];

/** The pod that an object runs on Linux nodes. */
export function podSpecOf(object: ApiObject): PodSpec | undefined {
  const spec = fieldOf(object, object.kind === 'Pod' ? 'spec' : 'spec.template.spec');
  if (!WORKLOADS.includes(object.kind) || !isRecord(spec) || fieldOf(object, 'spec.replicas') === 0)
    return undefined;
  const pod = spec as unknown as PodSpec;
  const system =
    pod.nodeSelector?.['kubernetes.io/os'] ?? pod.nodeSelector?.['beta.kubernetes.io/os'] ?? pod.os?.name;
  return system === 'windows' ? undefined : pod;
}

export const podSpecsOf = (manifests: readonly Manifest[]): PodSpec[] =>
  manifests.flatMap(({ object }) => podSpecOf(object) ?? []);

export const containersOf = (pod: PodSpec): PodSpec['containers'] => [
  ...entriesOf(pod.initContainers),
  ...entriesOf(pod.containers),
];

/** The values of the Secrets, as a driver gets them, and the passwords in classes. */
export function secretsIn(manifests: readonly Manifest[]): string[] {
  const texts = (values: unknown): [string, string][] =>
    Object.entries(values ?? {}).filter(([, value]) => typeof value === 'string');
  return manifests
    .flatMap(({ object }) =>
      object.kind === 'Secret'
        ? [
            ...texts(object.stringData).map(([, value]) => value),
            ...texts(object.data).map(([, value]) => Buffer.from(value, 'base64').toString()),
          ]
        : [
            ...texts(object.parameters).flatMap(([key, value]) => secretsInParameter(key, value)),
            ...secretsInMountOptions(texts(object.mountOptions).map(([, value]) => value)),
          ],
    )
    .filter(Boolean);
}
