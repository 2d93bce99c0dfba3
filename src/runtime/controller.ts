import type { Kind } from "../kube/kinds.js";
import { keyOf } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import type { Effect } from "./effects.js";
import type { Transition, View } from "./view.js";

/** Says which keys a change to an object concerns. */
export interface Watch<T extends KubeObject = KubeObject> {
  /** Undefined for every kind, those defined later included. */
  readonly kind: Kind<T> | undefined;
  keysFor(transition: Transition<T>, view: View): Iterable<string>;
}

/**
 * A controller is told which key to look at, never what happened to it, and answers with effects.
 * One key is never reconciled twice at once. Whatever it keeps in memory must be safe to lose.
 */
export interface Controller {
  /** Its field manager, and the source of its events. */
  readonly name: string;
  readonly watches: readonly Watch[];
  reconcile(key: string, view: View): Effect[];
}

export function on<T extends KubeObject>(kind: Kind<T>, keysFor: Watch<T>["keysFor"]): Watch<T> {
  return { kind, keysFor };
}

export function onEveryKind(keysFor: Watch["keysFor"]): Watch {
  return { kind: undefined, keysFor };
}

/** Wakes the key of each object of this kind that changes. */
export function onEach<T extends KubeObject>(kind: Kind<T>, wanted: (object: T) => boolean = () => true): Watch<T> {
  return on(kind, ({ object }) => (wanted(object) ? [keyOf(object)] : []));
}

/** Keeps a kind in the view without being woken by it. */
export function reading(kind: Kind): Watch {
  return on(kind, () => []);
}
