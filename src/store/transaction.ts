import { keyOf, withMetadata } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { badRequest } from "../kube/status.js";
import type { Collection, Indexer, Revision } from "./collection.js";

const LONE_SURROGATE = /\p{Surrogate}/u;

/** The latest write to each object that is not yet committed, by collection and key. */
export type Staged = Map<string, Map<string, Revision>>;

export interface Base {
  collection(name: string): Collection;
  staged: Staged;
  nextRevision(): number;
}

/**
 * Reads and writes that happen together or not at all. It sees its own writes and those that wait
 * for the disk, so a check made here cannot be overtaken by a concurrent write.
 */
export class Transaction {
  readonly revisions: Revision[] = [];
  private readonly displaced: (Revision | undefined)[] = [];

  constructor(
    private readonly base: Base,
    private readonly dryRun: boolean,
  ) {}

  get<T extends KubeObject>(collection: string, key: string): T | undefined {
    const staged = this.base.staged.get(collection)?.get(key);
    if (!staged) return this.base.collection(collection).objects.get(key) as T | undefined;
    return staged.type === "DELETED" ? undefined : (staged.object as T);
  }

  /** The objects that an index files under a value. */
  find<T extends KubeObject>(collection: string, indexer: Indexer<T>, value: string): T[] {
    const committed = this.base.collection(collection).find(indexer as Indexer, value);
    return [...this.overlay(collection, committed, (object: T) => indexer(object).includes(value))];
  }

  all<T extends KubeObject>(collection: string): Generator<T> {
    return this.overlay<T>(collection, this.base.collection(collection).objects, () => true);
  }

  /** Stores the object, and gives it back with its new resourceVersion. */
  put<T extends KubeObject>(collection: string, object: T): T {
    return this.stage(collection, object, false);
  }

  /** Removes an object, given in its last state, and gives that back with the resourceVersion of the removal. */
  remove<T extends KubeObject>(collection: string, object: T): T {
    return this.stage(collection, object, true);
  }

  undo(): void {
    for (let revision = this.revisions.pop(); revision; revision = this.revisions.pop()) {
      const displaced = this.displaced.pop();
      const staged = this.base.staged.get(revision.collection);
      if (displaced) staged?.set(revision.key, displaced);
      else staged?.delete(revision.key);
    }
  }

  private *overlay<T extends KubeObject>(
    collection: string,
    committed: ReadonlyMap<string, KubeObject> | undefined,
    wanted: (object: T) => boolean,
  ): Generator<T> {
    const staged = this.base.staged.get(collection);
    for (const [key, object] of committed ?? []) if (!staged?.has(key)) yield object as T;
    for (const { type, object } of staged?.values() ?? []) {
      if (type !== "DELETED" && wanted(object as T)) yield object as T;
    }
  }

  private stage<T extends KubeObject>(collection: string, given: T, removing: boolean): T {
    const key = keyOf(given);
    const previous = this.get(collection, key);
    // On disk a key is UTF-8, in which two such names would be one.
    if (!previous && LONE_SURROGATE.test(key)) throw badRequest(`the name ${JSON.stringify(key)} is not valid Unicode`);
    const number = this.dryRun ? 0 : this.base.nextRevision();
    const object = this.dryRun ? given : withMetadata(given, { resourceVersion: String(number) });
    const type = removing ? "DELETED" : previous ? "MODIFIED" : "ADDED";
    const revision: Revision = { type, object, collection, key, number, previous };
    let staged = this.base.staged.get(collection);
    if (!staged) {
      staged = new Map();
      this.base.staged.set(collection, staged);
    }
    this.revisions.push(revision);
    this.displaced.push(staged.get(key));
    staged.set(key, revision);
    return object;
  }
}
