import type { Kind } from "../kube/kinds.js";
import type { KubeObject } from "../kube/objects.js";

/** Files objects under keys of their own choosing. The cache builds an index when it is first asked. */
export interface Index<T extends KubeObject> {
  /** Undefined for an index over every kind. */
  readonly kind: Kind<T> | undefined;
  keysOf(object: T): readonly string[];
}

export function indexOf<T extends KubeObject>(kind: Kind<T>, keysOf: (object: T) => readonly string[]): Index<T> {
  return { kind, keysOf };
}

/** A list of one key, or of none. */
export function keysFrom(key: string | undefined | false): string[] {
  return key ? [key] : [];
}

/** What a controller sees: the cluster as last reported, which may be out of date. */
export interface View {
  now(): number;
  get<T extends KubeObject>(kind: Kind<T>, key: string): T | undefined;
  /** For kinds that stay few, such as nodes and classes. Use an index for the others. */
  all<T extends KubeObject>(kind: Kind<T>): T[];
  find<T extends KubeObject>(index: Index<T>, key: string): T[];
  count<T extends KubeObject>(index: Index<T>, key: string): number;
  /** The followed kind that `groupKindOf` gives this name. */
  kindNamed(groupKind: string): Kind | undefined;
}

/** One change to the cache. `object` is the latest state known, even of an object that is gone. */
export interface Transition<T extends KubeObject = KubeObject> {
  object: T;
  before: T | undefined;
  after: T | undefined;
}
