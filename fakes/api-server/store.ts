import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { resourcesOf } from './custom-resources.js';
import { keyOf, timestamp, type ApiObject, type Change } from './objects.js';
import { collectionOf, DEFINITIONS, type Resource } from './resources.js';

export interface StoredChange extends Change {
  collection: string;
  version: number;
  previous?: ApiObject;
}

/** A watch can resume from this many changes ago. */
const HISTORY_LENGTH = 1000;

/** The server's objects, by the `collectionOf` their resource. What goes in and comes out is a copy. */
export class Store {
  readonly #collections = new Map<string, Map<string, ApiObject>>();
  readonly #listeners = new Set<(change: StoredChange) => void>();
  #history: StoredChange[] = [];
  #version = 1;
  #oldestVersion = 1;

  #resources: readonly Resource[];

  constructor(private readonly builtIn: readonly Resource[]) {
    this.#resources = builtIn;
  }

  /** With those that the stored definitions declare. */
  get resources(): readonly Resource[] {
    return this.#resources;
  }

  get version(): number {
    return this.#version;
  }

  get<T extends ApiObject = ApiObject>(collection: string, key: string): T | undefined {
    return structuredClone(this.#collection(collection).get(key)) as T | undefined;
  }

  list<T extends ApiObject = ApiObject>(collection: string): T[] {
    const keys = [...this.#collection(collection).keys()].sort();
    return keys.map((key) => this.get<T>(collection, key)!);
  }

  /** Creates or replaces an object, status and all. A write that changes nothing is no change. */
  put<T extends ApiObject>(given: T, resource = this.resources.find(({ kind }) => kind === given.kind)): T {
    if (!resource) throw new Error(`the fake API server has no kind ${given.kind}`);
    const object = JSON.parse(JSON.stringify({ apiVersion: resource.apiVersion, ...given })) as T;
    const { metadata } = object;
    if (resource.namespaced) metadata.namespace ||= 'default';
    else delete metadata.namespace;
    const collection = collectionOf(resource);
    const previous = this.#collection(collection).get(keyOf(metadata));
    metadata.uid ||= previous?.metadata.uid ?? randomUUID();
    metadata.creationTimestamp ||= previous?.metadata.creationTimestamp ?? timestamp();
    metadata.resourceVersion = previous?.metadata.resourceVersion;
    if (!isDeepStrictEqual(object, previous)) {
      this.#commit({ type: previous ? 'MODIFIED' : 'ADDED', collection, object, previous });
    }
    return structuredClone(object);
  }

  /** Removes an object at once, whatever its finalizers and its grace period. */
  remove(collection: string, key: string): ApiObject | undefined {
    const object = this.get(collection, key);
    if (object) this.#commit({ type: 'DELETED', collection, object });
    return structuredClone(object);
  }

  /** Returns the way to unsubscribe. The listener must leave the change as it is. */
  subscribe(listener: (change: StoredChange) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Gives `undefined` if some of them are forgotten. */
  changesSince(version: number): StoredChange[] | undefined {
    return version < this.#oldestVersion
      ? undefined
      : this.#history.filter((change) => change.version > version);
  }

  /** Forgets all changes, so that no version that a client has seen can be resumed from. */
  compact(): void {
    this.#history = [];
    this.#oldestVersion = ++this.#version;
  }

  #collection(name: string): Map<string, ApiObject> {
    if (!this.#collections.has(name)) this.#collections.set(name, new Map());
    return this.#collections.get(name)!;
  }

  #commit(unversioned: Omit<StoredChange, 'version'>): void {
    const change = { ...unversioned, version: ++this.#version };
    const { metadata } = change.object;
    metadata.resourceVersion = `${change.version}`;
    if (change.type === 'DELETED') this.#collection(change.collection).delete(keyOf(metadata));
    else this.#collection(change.collection).set(keyOf(metadata), change.object);
    if (change.collection === DEFINITIONS.plural)
      this.#resources = [
        ...this.builtIn,
        ...[...this.#collection(change.collection).values()].flatMap(resourcesOf),
      ];
    if (this.#history.push(change) > HISTORY_LENGTH) this.#oldestVersion = this.#history.shift()!.version;
    for (const listener of this.#listeners) listener(change);
  }
}
