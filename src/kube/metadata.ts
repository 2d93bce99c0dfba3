import { withFields } from "./json.js";
import type { KubeObject, ObjectMeta, ObjectReference, OwnerReference, StringMap } from "./objects.js";

/** "namespace/name", or the name alone for a cluster-scoped object. */
export function keyFor(namespace: string | undefined, name: string): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function keyOf({ metadata }: KubeObject): string {
  return keyFor(metadata.namespace, metadata.name);
}

export function splitKey(key: string): { namespace: string | undefined; name: string } {
  const slash = key.indexOf("/");
  return slash < 0
    ? { namespace: undefined, name: key }
    : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function isTerminating(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

export function annotationOf(object: { metadata?: Partial<ObjectMeta> }, key: string): string | undefined {
  return object.metadata?.annotations?.[key];
}

export function hasFinalizer(object: KubeObject, finalizer: string): boolean {
  return object.metadata.finalizers?.includes(finalizer) ?? false;
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

export function referenceTo({ apiVersion, kind, metadata }: KubeObject): ObjectReference {
  const { namespace, name, uid, resourceVersion } = metadata;
  return { kind, namespace, name, uid, apiVersion, resourceVersion };
}

export function controllerReferenceTo({ apiVersion, kind, metadata }: KubeObject): OwnerReference {
  return { apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true, blockOwnerDeletion: true };
}

/** Kubernetes leaves out empty lists. */
export function unlessEmpty<T>(items: T[] | undefined): T[] | undefined {
  return items?.length ? items : undefined;
}

export function withMetadata<T extends KubeObject>(object: T, changes: Partial<ObjectMeta>): T {
  return { ...object, metadata: withFields(object.metadata, changes) };
}

/** Sets annotations; an undefined value removes one. */
export function withAnnotations<T extends KubeObject>(object: T, changes: Record<string, string | undefined>): T {
  const annotations = withFields<StringMap>(object.metadata.annotations);
  for (const [key, value] of Object.entries(changes)) {
    if (value === undefined) delete annotations[key];
    else annotations[key] = value;
  }
  return withMetadata(object, { annotations: Object.keys(annotations).length > 0 ? annotations : undefined });
}

export function withFinalizer<T extends KubeObject>(object: T, finalizer: string): T {
  if (hasFinalizer(object, finalizer)) return object;
  return withMetadata(object, { finalizers: [...(object.metadata.finalizers ?? []), finalizer] });
}

export function withoutFinalizer<T extends KubeObject>(object: T, finalizer: string): T {
  if (!hasFinalizer(object, finalizer)) return object;
  return withMetadata(object, {
    finalizers: unlessEmpty(object.metadata.finalizers?.filter((name) => name !== finalizer)),
  });
}

export function withOwners<T extends KubeObject>(object: T, owners: OwnerReference[]): T {
  return withMetadata(object, { ownerReferences: unlessEmpty(owners) });
}
