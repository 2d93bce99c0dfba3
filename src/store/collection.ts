import type { Change } from "../kube/cluster.js";
import type { KubeObject } from "../kube/objects.js";
import { bulkOf } from "./serialise.js";

/** One write to one object. */
export interface Revision extends Change {
  collection: string;
  key: string;
  number: number;
  previous: KubeObject | undefined;
}

/** The values under which an object can be found. The function itself names the index, so declare it once. */
export type Indexer<T extends KubeObject = KubeObject> = (object: T) => readonly string[];

export const byNamespace: Indexer = ({ metadata }) => [metadata.namespace ?? ""];

/** Each collection remembers up to this many of its latest changes, for watches and paged lists. */
export const HISTORY_LENGTH = 10_000;
/** It remembers fewer once the large objects that they replaced add up to this many characters. */
const HISTORY_BULK = 64 * 2 ** 20;
/** Compaction leaves this many, so that a quiet watch can resume however far the clock has been pushed. */
const COMPACTED_LENGTH = 1000;
/** Forgetting copies the history, so it waits until there is this much of it. */
const SLACK = 1.25;

export interface Snapshot {
  /** In order. */
  keys: readonly string[];
  get(key: string): KubeObject | undefined;
}

type Index = Map<string, Map<string, KubeObject>>;

/** The committed objects of one resource, and their recent history. */
export class Collection {
  private history: Revision[] = [];
  private historyBulk = 0;
  private listeners: ((revision: Revision) => void)[] = [];
  private readonly indexes = new Map<Indexer, Index>();
  private sortedKeys: string[] | undefined;

  /** `forgotten` is the newest revision whose change the history may lack. */
  constructor(
    private forgotten: number,
    readonly objects = new Map<string, KubeObject>(),
  ) {}

  /** The objects that an index files under a value, by key. The index is built on first use. */
  find(indexer: Indexer, value: string): ReadonlyMap<string, KubeObject> | undefined {
    let index = this.indexes.get(indexer);
    if (!index) {
      index = new Map();
      for (const [key, object] of this.objects) file(index, indexer(object), key, object);
      this.indexes.set(indexer, index);
    }
    return index.get(value);
  }

  remembersAllAfter(revision: number): boolean {
    return revision >= this.forgotten;
  }

  /** Up to `limit` changes after a revision, oldest first; undefined if some have been forgotten. */
  changesAfter(revision: number, limit = Number.POSITIVE_INFINITY): Revision[] | undefined {
    if (!this.remembersAllAfter(revision)) return undefined;
    let start = 0;
    for (let end = this.history.length; start < end; ) {
      const middle = (start + end) >>> 1;
      if ((this.history[middle]?.number ?? 0) <= revision) start = middle + 1;
      else end = middle;
    }
    return this.history.slice(start, start + limit);
  }

  /** The objects as they were at a revision, to be read at once; undefined if that is too long ago. */
  snapshot(revision: number, namespace?: string): Snapshot | undefined {
    const later = this.changesAfter(revision);
    if (!later) return undefined;
    const undone = new Map<string, KubeObject | undefined>();
    for (const { key, object, previous } of later.reverse()) {
      if (!namespace || object.metadata.namespace === namespace) undone.set(key, previous);
    }
    let keys = this.keys(namespace);
    const get = (key: string): KubeObject | undefined => (undone.has(key) ? undone : this.objects).get(key);
    if (undone.size > 0) keys = [...new Set([...keys, ...undone.keys()])].filter(get).sort();
    return { keys, get };
  }

  /** Calls back at each commit, until the returned function is called. */
  listen(listener: (revision: Revision) => void): () => void {
    this.listeners = [...this.listeners, listener];
    return () => {
      this.listeners = this.listeners.filter((other) => other !== listener);
    };
  }

  commit(revision: Revision): void {
    const { type, key, object, previous } = revision;
    if (type === "DELETED") this.objects.delete(key);
    else this.objects.set(key, object);
    if (type !== "MODIFIED") this.sortedKeys = undefined;
    for (const [indexer, index] of this.indexes) {
      const values = type === "DELETED" ? [] : indexer(object);
      for (const value of previous ? indexer(previous) : []) if (!values.includes(value)) unfile(index, value, key);
      file(index, values, key, object);
    }
    this.historyBulk += bulkOf(previous);
    if (this.history.push(revision) >= HISTORY_LENGTH * SLACK || this.historyBulk >= HISTORY_BULK * SLACK)
      this.forgetOldest();
    for (const listener of this.listeners) {
      try {
        listener(revision);
      } catch (error) {
        // A listener's bug must surface, but not by leaving a commit half shown.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  }

  /** Forgets the changes up to a revision, other than the latest few. */
  compact(revision: number): void {
    const newer = this.changesAfter(revision)?.length ?? HISTORY_LENGTH;
    this.forgetOldest(Math.max(newer, COMPACTED_LENGTH));
  }

  private forgetOldest(keep = HISTORY_LENGTH): void {
    let start = this.history.length;
    this.historyBulk = 0;
    while (start > 0 && this.history.length - start < keep && this.historyBulk < HISTORY_BULK)
      this.historyBulk += bulkOf(this.history[--start]?.previous);
    this.forgotten = this.history[start - 1]?.number ?? this.forgotten;
    this.history = this.history.slice(start);
  }

  private keys(namespace: string | undefined): string[] {
    if (namespace) return [...(this.find(byNamespace, namespace)?.keys() ?? [])].sort();
    this.sortedKeys ??= [...this.objects.keys()].sort();
    return this.sortedKeys;
  }
}

function file(index: Index, values: readonly string[], key: string, object: KubeObject): void {
  for (const value of values) {
    const filed = index.get(value);
    if (filed) filed.set(key, object);
    else index.set(value, new Map([[key, object]]));
  }
}

function unfile(index: Index, value: string, key: string): void {
  const filed = index.get(value);
  if (filed?.delete(key) && filed.size === 0) index.delete(value);
}
