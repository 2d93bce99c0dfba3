import { timestamp } from "../../kube/clock.js";
import type { DeleteOptions, Propagation } from "../../kube/cluster.js";
import { Definitions, Namespaces, resourceOf } from "../../kube/kinds.js";
import { hasFinalizer, isTerminating, withFinalizer, withMetadata, withoutFinalizer } from "../../kube/metadata.js";
import { Finalizer } from "../../kube/names.js";
import type { KubeObject } from "../../kube/objects.js";
import { conflict } from "../../kube/status.js";
import { present, type Resource, type Write } from "../resource.js";

export interface Deleted {
  object: KubeObject;
  isGone: boolean;
}

const DEFINITIONS = resourceOf(Definitions);
const NAMESPACES = resourceOf(Namespaces);
const CLEANUP = "customresourcecleanup.apiextensions.k8s.io";

export function checkPreconditions(
  resource: Resource,
  { metadata }: KubeObject,
  wanted: DeleteOptions["preconditions"],
  isDeletion = false,
): void {
  for (const [field, label] of [
    ["uid", "UID"],
    ["resourceVersion", "ResourceVersion"],
  ] as const) {
    if (!wanted?.[field] || wanted[field] === metadata[field]) continue;
    if (!isDeletion) {
      const why = `Precondition failed: ${label} in precondition: ${wanted[field]}, ${label} in object meta: ${metadata[field]}`;
      throw conflict(resource, metadata.name, why);
    }
    const guess = field === "uid" ? "deleted and then recreated" : "modified";
    const why = `the ${label} in the precondition (${wanted[field]}) does not match the ${label} in record (${metadata[field]}). The object might have been ${guess}`;
    throw conflict({ ...resource, plural: resource.kind }, metadata.name, why);
  }
}

/** Whether a terminating object has nothing left to wait for. */
export function isReleased({ behaviour }: Resource, object: KubeObject): boolean {
  const { deletionGracePeriodSeconds, finalizers } = object.metadata;
  return isTerminating(object) && !deletionGracePeriodSeconds && !finalizers?.length && !behaviour.isHeld?.(object);
}

/** The garbage collector reads the policy from a finalizer. A request that names none leaves an earlier choice alone. */
function withPropagation(object: KubeObject, { behaviour }: Resource, policy: Propagation | undefined): KubeObject {
  if (!policy) {
    const orphans = behaviour.orphansByDefault && !hasFinalizer(object, Finalizer.foreground);
    return orphans ? withFinalizer(object, Finalizer.orphan) : object;
  }
  const orphaning = (policy === "Orphan" ? withFinalizer : withoutFinalizer)(object, Finalizer.orphan);
  return (policy === "Foreground" ? withFinalizer : withoutFinalizer)(orphaning, Finalizer.foreground);
}

/** A second request may shorten the grace period, and never lengthens it. */
function withDeadline(object: KubeObject, { resource, nowMs }: Write, requested: number | undefined): KubeObject {
  const { deletionTimestamp, deletionGracePeriodSeconds: granted = 0, generation } = object.metadata;
  const seconds = Math.min(resource.behaviour.gracePeriodSeconds?.(object, requested) ?? 0, 2 ** 31);
  if (deletionTimestamp && (requested === undefined || seconds >= granted)) return object;
  const askedMs = deletionTimestamp ? Date.parse(deletionTimestamp) - granted * 1000 : nowMs;
  return withMetadata(object, {
    deletionTimestamp: timestamp(askedMs + seconds * 1000),
    deletionGracePeriodSeconds: resource.collection === NAMESPACES ? undefined : seconds,
    generation: generation && !deletionTimestamp ? generation + 1 : generation,
  });
}

export function deleteObject(write: Write, old: KubeObject, options: DeleteOptions): Deleted {
  const { resource, transaction } = write;
  const { behaviour, collection } = resource;
  checkPreconditions(resource, old, options.preconditions, true);
  let object = isTerminating(old) ? old : (behaviour.beginDeletion?.(old, write) ?? old);
  if (collection === DEFINITIONS && !isTerminating(old)) object = deleteInstances(write, object);
  if (collection !== "events") object = withPropagation(object, resource, options.propagationPolicy);
  if (resource.kind === "Job" && behaviour.orphansByDefault && !options.propagationPolicy) {
    write.warn(
      "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress this warning",
    );
  }
  object = withDeadline(object, write, options.gracePeriodSeconds);
  if (isReleased(resource, object))
    return { object: remove(write, behaviour.gracePeriodSeconds ? object : old), isGone: true };
  return { object: object === old ? old : transaction.put(collection, object), isGone: false };
}

/** Takes an object out of the store. The last instance of a terminating definition takes the definition with it. */
export function remove(write: Write, object: KubeObject): KubeObject {
  const { resource, transaction } = write;
  const removed = transaction.remove(resource.collection, object);
  const definition = resource.isCustom && transaction.get(DEFINITIONS, resource.collection);
  if (definition && hasFinalizer(definition, CLEANUP) && transaction.all(resource.collection).next().done) {
    const cleaned = withoutFinalizer(definition, CLEANUP);
    if (cleaned.metadata.finalizers) transaction.put(DEFINITIONS, cleaned);
    else transaction.remove(DEFINITIONS, definition);
  }
  return removed;
}

/** Deletes what a definition defines. Instances that finalizers hold keep the definition too. */
function deleteInstances(write: Write, definition: KubeObject): KubeObject {
  const { name } = definition.metadata;
  const resource = write.resourceHolding(name);
  if (!resource) {
    // With no version served, nobody could release a finalizer.
    for (const instance of [...write.transaction.all(name)]) write.transaction.remove(name, instance);
  }
  if (!resource?.isCustom) return definition;
  const outcomes = [...write.transaction.all(resource.collection)].map((instance) =>
    deleteObject({ ...write, resource }, present(resource, instance), {}),
  );
  return outcomes.every(({ isGone }) => isGone) ? definition : withFinalizer(definition, CLEANUP);
}
