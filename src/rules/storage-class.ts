import { annotationOf } from "../kube/metadata.js";
import { Annotation } from "../kube/names.js";
import type { Node, ObjectMeta, StorageClass } from "../kube/objects.js";

interface Classed {
  metadata?: Partial<ObjectMeta>;
  spec: { storageClassName?: string };
}

/** The class of a claim or volume, or "" for none. The old annotation outranks the field. */
export function classNameOf(object: Classed): string {
  return annotationOf(object, Annotation.betaStorageClass) ?? object.spec.storageClassName ?? "";
}

/** Whether a claim leaves its class to the cluster's default. An empty name asks for no class instead. */
export function omitsClass(claim: Classed): boolean {
  return claim.spec.storageClassName === undefined && annotationOf(claim, Annotation.betaStorageClass) === undefined;
}

export function isDefaultClass(storageClass: StorageClass): boolean {
  return [Annotation.defaultClass, Annotation.betaDefaultClass].some(
    (key) => annotationOf(storageClass, key) === "true",
  );
}

/** Of several defaults the newest wins, and then the first by name. */
export function defaultClassAmong(classes: Iterable<StorageClass>): StorageClass | undefined {
  return [...classes]
    .filter(isDefaultClass)
    .sort(
      ({ metadata: a }, { metadata: b }) =>
        Date.parse(b.creationTimestamp) - Date.parse(a.creationTimestamp) || (a.name < b.name ? -1 : 1),
    )[0];
}

export function waitsForConsumer(storageClass: StorageClass | undefined): boolean {
  return storageClass?.volumeBindingMode === "WaitForFirstConsumer";
}

/** The provisioner that the binder has asked to serve a claim. */
export function provisionerOf(claim: Classed): string | undefined {
  return annotationOf(claim, Annotation.provisioner) ?? annotationOf(claim, Annotation.betaProvisioner);
}

export function allowsTopologyOf({ allowedTopologies }: StorageClass, node: Node): boolean {
  if (!allowedTopologies?.length) return true;
  return allowedTopologies.some((term) =>
    term.matchLabelExpressions?.every(({ key, values }) => values.includes(node.metadata.labels?.[key] ?? "")),
  );
}

export function hasCompletedBinding(claim: Classed): boolean {
  return annotationOf(claim, Annotation.bindCompleted) !== undefined;
}
