// Every verb but watch: what it checks, what it stores, and what it answers.
import { randomUUID } from 'node:crypto';
import { isRecord } from '../../harness/support/records.js';
import { jsonPatch } from './json-patch.js';
import { mergePatch, strategicMergePatch } from './merge-patch.js';
import { fieldOf, keyOf, timestamp, type ApiObject } from './objects.js';
import { unsupportedMediaType, type Route, type Verb } from './request.js';
import { selectorOf } from './selectors.js';
import { alreadyExists, badRequest, conflict, detailsOf, invalid, notFound } from './status.js';
import type { Store } from './store.js';

export interface Call extends Route {
  store: Store;
  body: unknown;
  mediaType: string;
}

const PATCHERS: Record<string, (target: unknown, patch: unknown) => unknown> = {
  'application/json-patch+json': jsonPatch,
  'application/merge-patch+json': mergePatch,
  'application/strategic-merge-patch+json': strategicMergePatch,
};

/** Deleting any other kind answers with a Status. */
const RETURNED_ON_DELETE =
  /^(Pod|Service|ServiceAccount|PersistentVolume(Claim)?|CSI(Node|Driver)|StorageClass|VolumeAttachment|Resource(Claim|Slice))$/;

const STARTS_PENDING = /^(Pod|PersistentVolume(Claim)?)$/;

function get({ store, resource, name, namespace }: Call): ApiObject {
  const object = store.get(resource.plural, keyOf({ name, namespace }));
  if (!object) throw notFound(resource, name);
  return { ...object, apiVersion: resource.apiVersion };
}

function list({ store, resource, query, namespace }: Call): unknown {
  const selected = store.list(resource.plural).filter(selectorOf(query, namespace));
  return {
    kind: `${resource.kind}List`,
    apiVersion: resource.apiVersion,
    metadata: { resourceVersion: `${store.version}` },
    items: selected.map((object) => ({ ...object, kind: undefined, apiVersion: undefined })),
  };
}

/** The body as an object of the kind and the namespace in the URL. */
function objectOf(body: unknown, { resource, namespace }: Call): ApiObject {
  if (!isRecord(body)) throw badRequest('the body is not an object');
  const { kind, apiVersion } = resource;
  if (body.kind && body.kind !== kind) throw badRequest(`the body is not a ${kind}`);
  const metadata = isRecord(body.metadata) ? body.metadata : {};
  if (namespace && metadata.namespace && metadata.namespace !== namespace) {
    throw badRequest('the namespace in the body is not the one in the URL');
  }
  const name = typeof metadata.name === 'string' ? metadata.name : '';
  return { ...body, kind, apiVersion, metadata: { ...metadata, name, namespace } };
}

function create(call: Call): ApiObject {
  const object = objectOf(call.body, call);
  const { metadata } = object;
  if (typeof metadata.generateName === 'string')
    metadata.name ||= metadata.generateName + randomUUID().slice(0, 5);
  if (!metadata.name) throw invalid('metadata.name or metadata.generateName is required');
  if (/[/%]|^\.\.?$/.test(metadata.name)) throw invalid('metadata.name cannot be part of a URL');
  if (call.store.get(call.resource.plural, keyOf(metadata)))
    throw alreadyExists(call.resource, metadata.name);
  // A kubelet registers its Node with a status. Everything else starts without one.
  if (call.resource.hasStatus && object.kind !== 'Node')
    object.status = STARTS_PENDING.test(object.kind) ? { phase: 'Pending' } : {};
  return settle(call, {
    ...object,
    metadata: { ...metadata, uid: undefined, creationTimestamp: undefined, deletionTimestamp: undefined },
  });
}

function checkPreconditions({ resource, name }: Call, stored: ApiObject, wanted: unknown): void {
  for (const field of ['uid', 'resourceVersion'] as const) {
    const value = fieldOf(wanted, field);
    if (value && value !== stored.metadata[field]) throw conflict(resource, name, `its ${field} has changed`);
  }
}

/** Stores the object, unless nothing holds up its deletion any more. */
function settle({ store, resource, query }: Call, object: ApiObject): ApiObject {
  if (query.has('dryRun')) return object;
  const { deletionTimestamp, deletionGracePeriodSeconds, finalizers } = object.metadata;
  const isDue = deletionTimestamp && !deletionGracePeriodSeconds && !finalizers?.length;
  if (!isDue) return store.put(object);
  const { resourceVersion } = store.remove(resource.plural, keyOf(object.metadata))!.metadata;
  return { ...object, metadata: { ...object.metadata, resourceVersion } };
}

function replace(call: Call, stored: ApiObject, body: unknown): ApiObject {
  const given = objectOf(body, call);
  if (given.metadata.name !== call.name) throw badRequest('the name in the body is not the one in the URL');
  checkPreconditions(call, stored, given.metadata);
  const { creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds } = stored.metadata;
  const metadata = { ...given.metadata, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds };
  if (call.subresource) return settle(call, { ...stored, metadata, status: given.status });
  return settle(call, { ...given, metadata, status: call.resource.hasStatus ? stored.status : given.status });
}

function patch(call: Call): ApiObject {
  const apply = PATCHERS[call.mediaType];
  if (!apply) throw unsupportedMediaType(call.mediaType);
  const stored = get(call);
  const patched = apply(stored, call.body);
  const uid = fieldOf(patched, 'metadata.uid');
  if (uid && uid !== stored.metadata.uid) throw invalid('metadata.uid cannot change');
  return replace(call, stored, patched);
}

/** Only a pod that may be running somewhere gets time to stop. */
function graceOf({ body, query }: Call, object: ApiObject): number {
  const hasEnded = ['Succeeded', 'Failed'].includes(fieldOf(object, 'status.phase') as string);
  if (object.kind !== 'Pod' || !fieldOf(object, 'spec.nodeName') || hasEnded) return 0;
  const asked = fieldOf(body, 'gracePeriodSeconds') ?? query.get('gracePeriodSeconds');
  const seconds = Number(asked ?? fieldOf(object, 'spec.terminationGracePeriodSeconds') ?? 30);
  return Math.min(seconds, object.metadata.deletionGracePeriodSeconds ?? Infinity);
}

function remove(call: Call): unknown {
  const object = get(call);
  const { metadata } = object;
  checkPreconditions(call, object, fieldOf(call.body, 'preconditions'));
  const seconds = graceOf(call, object);
  if (seconds !== metadata.deletionGracePeriodSeconds) {
    metadata.deletionGracePeriodSeconds = seconds;
    metadata.deletionTimestamp = timestamp(seconds);
  }
  const left = settle(call, object);
  if (RETURNED_ON_DELETE.test(object.kind) || left.metadata.finalizers?.length) return left;
  const details = { ...detailsOf(call.resource, call.name), uid: metadata.uid };
  return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details };
}

export const VERBS: Record<Exclude<Verb, 'watch'>, (call: Call) => unknown> = {
  get,
  list,
  create,
  update: (call) => replace(call, get(call), call.body),
  patch,
  delete: remove,
};
