import type { TimerPurpose } from "../kube/clock.js";
import type { DeleteOptions, Patch } from "../kube/cluster.js";
import { messageOf } from "../kube/errors.js";
import { sameJson } from "../kube/json.js";
import type { Kind } from "../kube/kinds.js";
import { keyOf } from "../kube/metadata.js";
import type { Draft, KubeObject, Pod } from "../kube/objects.js";
import { hasReason } from "../kube/status.js";
import type { Index } from "./view.js";

/** Why an effect is wanted: a rule in a user's words, and what it was applied to. */
export interface Cause {
  rule: string;
  /** The revisions that were read, the most telling first. */
  objects: readonly KubeObject[];
  /** The UID of an object whose absence is the reason. */
  gone?: string;
}

export function because(rule: string, ...objects: KubeObject[]): Cause {
  return { rule, objects };
}

export function becauseGone(rule: string, gone: string | undefined, ...objects: KubeObject[]): Cause {
  return { rule, objects, gone };
}

/** Continues with an effect's result, ahead of the effects that follow it. */
export type Next<Result> = (result: Result) => Effect[];

interface Sequel {
  next?(result: unknown): Effect[];
}

type Write =
  | { type: "create"; kind: Kind; object: Draft }
  | { type: "update"; kind: Kind; object: KubeObject; subresource?: "status" | "finalize" }
  | { type: "patch"; kind: Kind; object: KubeObject; patch: Patch; subresource?: "status" }
  | { type: "delete"; kind: Kind; object: KubeObject; options: DeleteOptions }
  | { type: "bind"; object: Pod; nodeName: string }
  | { type: "call"; service: object; method: string; request: unknown };

export type Action = Write & { cause: Cause } & Sequel;

export type Lookup = (
  | { type: "read"; kind: Kind; key: string }
  | { type: "find"; kind: Kind; index: Index<KubeObject>; key: string; namespace: string | undefined }
) &
  Sequel;

export interface Notice {
  type: "event";
  object: KubeObject;
  severity: "Normal" | "Warning";
  reason: string;
  message: string;
}

/** Effects are performed in order, and the first that fails ends the list and has the key tried again. */
export type Effect =
  | Action
  | Lookup
  | Notice
  | { type: "together"; branches: Effect[][] }
  | { type: "inOneGo"; effects: Effect[] }
  | { type: "attempt"; effects: Effect[]; onFailure(error: unknown): Effect[] }
  | { type: "wake"; atMs: number; purpose: TimerPurpose }
  | { type: "afterwards"; next(): Effect[] }
  | { type: "nudge"; key: string }
  | { type: "retry"; error: unknown };

export function create<T extends KubeObject>(kind: Kind<T>, object: Draft<T>, cause: Cause, next?: Next<T>): Effect {
  return { type: "create", kind, object, cause, next };
}

export function update<T extends KubeObject>(kind: Kind<T>, object: T, cause: Cause, next?: Next<T>): Effect {
  return { type: "update", kind, object, cause, next };
}

/** Updates the object only if `wanted` differs from it, and continues either way with the outcome. */
export function ensure<T extends KubeObject>(
  kind: Kind<T>,
  current: T,
  wanted: T,
  cause: Cause,
  next: Next<T> = () => [],
): Effect[] {
  return sameJson(current, wanted) ? next(current) : [update(kind, wanted, cause, next)];
}

/** Like `ensure`, for the status. */
export function ensureStatus<T extends KubeObject & { status?: object }>(
  kind: Kind<T>,
  current: T,
  status: T["status"],
  cause: Cause,
  next: Next<T> = () => [],
): Effect[] {
  if (sameJson(current.status, status)) return next(current);
  const object = { ...current, status };
  return [{ type: "update", kind, object, subresource: "status", cause, next }];
}

/** A merge patch of the status, for fields that have one writer while others write the rest. */
export function patchStatus<T extends KubeObject>(
  kind: Kind<T>,
  object: T,
  status: object,
  cause: Cause,
  resourceVersion?: string,
): Effect {
  const patch: Patch = {
    type: "merge",
    body: { metadata: { uid: object.metadata.uid, ...(resourceVersion && { resourceVersion }) }, status },
  };
  return { type: "patch", kind, object, patch, subresource: "status", cause };
}

export function finalize<T extends KubeObject>(kind: Kind<T>, object: T, cause: Cause): Effect {
  return { type: "update", kind, object, subresource: "finalize", cause };
}

/** Deletes this very object, never a later one of the same name. One that is gone already is no failure. */
export function remove<T extends KubeObject>(
  kind: Kind<T>,
  object: T,
  cause: Cause,
  options: DeleteOptions = {},
  next?: Next<T | undefined>,
): Effect {
  const preconditions = { ...options.preconditions, uid: object.metadata.uid };
  return { type: "delete", kind, object, options: { ...options, preconditions }, cause, next };
}

export function bindPod(object: Pod, nodeName: string, cause: Cause, next?: Next<void>): Effect {
  return { type: "bind", object, nodeName, cause, next };
}

type Operation<Service, Method extends keyof Service> = Service[Method] extends (
  request: infer Request,
) => Promise<infer Result>
  ? { request: Request; result: Result }
  : never;

/** Calls a driver, or another service outside the API. */
export function call<Service extends object, Method extends keyof Service & string>(
  service: Service,
  method: Method,
  request: Operation<Service, Method>["request"],
  cause: Cause,
  next?: Next<Operation<Service, Method>["result"]>,
): Effect {
  return { type: "call", service, method, request, cause, next };
}

/** Reads an object past the cache. */
export function readFresh<T extends KubeObject>(kind: Kind<T>, key: string, next: Next<T | undefined>): Effect {
  return { type: "read", kind, key, next };
}

/**
 * Goes on only if the object has not changed, for a call that no write with a revision comes before.
 * A newer revision wakes the caller again when it reaches the cache.
 */
export function ifUnchanged<T extends KubeObject>(kind: Kind<T>, object: T, next: () => Effect[]): Effect[] {
  const { resourceVersion } = object.metadata;
  return [readFresh(kind, keyOf(object), (live) => (live?.metadata.resourceVersion === resourceVersion ? next() : []))];
}

/** Looks up an index as the API server would answer now. The objects sought must lie in `namespace`. */
export function findFresh<T extends KubeObject>(
  kind: Kind<T>,
  search: { index: Index<T>; key: string; namespace: string | undefined },
  next: Next<T[]>,
): Effect {
  return { type: "find", kind, ...search, next };
}

export function note(object: KubeObject, reason: string, message: string): Effect {
  return { type: "event", object, severity: "Normal", reason, message };
}

export function warn(object: KubeObject, reason: string, message: string): Effect {
  return { type: "event", object, severity: "Warning", reason, message };
}

/** Performs independent lists side by side. One that fails does not stop the others. */
export function together(branches: Effect[][]): Effect[] {
  const busy = branches.filter((branch) => branch.length > 0);
  return busy.length > 1 ? [{ type: "together", branches: busy }] : (busy[0] ?? []);
}

/**
 * Lets each update follow the last without waiting for the disk, where the cluster is in this process, so that
 * they share one flush. Their sequels must only make further updates, and must not read the view.
 */
export function inOneGo(effects: Effect[]): Effect[] {
  return effects.length > 0 ? [{ type: "inOneGo", effects }] : [];
}

/** If one of the effects fails, those of `onFailure` take the place of all that would have followed. */
export function attempt(effects: Effect[], onFailure: (error: unknown) => Effect[]): Effect[] {
  return effects.length > 0 ? [{ type: "attempt", effects, onFailure }] : [];
}

/** Looks at the key again at this time, unless something wakes it sooner. */
export function wakeAt(atMs: number, purpose: TimerPurpose = "deadline"): Effect[] {
  return Number.isFinite(atMs) ? [{ type: "wake", atMs, purpose }] : [];
}

/** Decides on further effects only once those before it have succeeded. */
export function afterwards(next: () => Effect[]): Effect {
  return { type: "afterwards", next };
}

/** Has the controller look at another of its keys, because of something that only it knows. */
export function nudge(key: string): Effect {
  return { type: "nudge", key };
}

/** Ends the list, and tries the key again with backoff. */
export function retry(error: unknown): Effect {
  return { type: "retry", error };
}

/** An `onFailure` that tries again, and tells the user through an event unless it only lost a race. */
export function warnAndRetry(object: KubeObject, reason: string, prefix = ""): (error: unknown) => Effect[] {
  return (error) => [
    ...(hasReason(error, "Conflict", "AlreadyExists") ? [] : [warn(object, reason, prefix + messageOf(error))]),
    retry(error),
  ];
}
