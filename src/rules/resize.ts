import { conditionOf, withoutConditions } from "../kube/conditions.js";
import type { ClaimStatus, PersistentVolumeClaim, Quantity, ResizeStatus } from "../kube/objects.js";
import { compareQuantities } from "../kube/quantity.js";

export function resizeStepOf(claim: PersistentVolumeClaim): ResizeStatus | undefined {
  return claim.status?.allocatedResourceStatuses?.storage;
}

export function wantsMoreRoom({ spec, status }: PersistentVolumeClaim): boolean {
  const capacity = status?.capacity?.storage;
  return capacity !== undefined && compareQuantities(spec.resources.requests.storage, capacity) > 0;
}

/** Whether the disk has grown, and the rest is up to the node that next mounts it. */
export function awaitsNodeResize(claim: PersistentVolumeClaim): boolean {
  // A server that does not record the step has only the condition.
  return resizeStepOf(claim)?.startsWith("Node") ?? conditionOf(claim, "FileSystemResizePending")?.status === "True";
}

/** A claim's status once its growth is complete. */
export function resizedStatus({ status }: PersistentVolumeClaim, storage: Quantity): ClaimStatus {
  const conditions = withoutConditions(
    status?.conditions,
    "Resizing",
    "FileSystemResizePending",
    "ControllerResizeError",
    "NodeResizeError",
  );
  return { ...status, capacity: { storage }, allocatedResourceStatuses: undefined, conditions };
}

/** The VolumeAttributesClass that a claim names, and its volume has yet to be given. */
export function wantedAttributesOf({ spec, status }: PersistentVolumeClaim): string | undefined {
  const name = spec.volumeAttributesClassName;
  return name && name !== status?.currentVolumeAttributesClassName ? name : undefined;
}
