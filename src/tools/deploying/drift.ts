import { isRecord, sameJson, valueAt, withValueAt } from "../../kube/json.js";
import { groupKindOf, SnapshotContents, StatefulSets, Volumes } from "../../kube/kinds.js";
import { annotationOf } from "../../kube/metadata.js";
import { Annotation } from "../../kube/names.js";
import type { KubeObject } from "../../kube/objects.js";
import { addressOf } from "../expressions.js";
import type { Path } from "../fields.js";
import type { Change, Reaction, Wait } from "../tool.js";

/* A change by hand that a tool puts back to what its source says. */

const RETENTION = ["spec", "persistentVolumeClaimRetentionPolicy"];
/** The fields whose return can cost a disk. */
const DECISIVE = new Map<string, Path[]>([
  [
    groupKindOf(StatefulSets),
    [
      ["spec", "replicas"],
      [...RETENTION, "whenDeleted"],
      [...RETENTION, "whenScaled"],
    ],
  ],
  [groupKindOf(Volumes), [["spec", "persistentVolumeReclaimPolicy"]]],
  [groupKindOf(SnapshotContents), [["spec", "deletionPolicy"]]],
]);

export function driftIn({ is, by, isSynced, object, before }: Change): Path[] {
  const fields = is === "changed" && by === "user" && !isSynced ? (DECISIVE.get(groupKindOf(object)) ?? []) : [];
  return fields.filter((path) => !sameJson(valueAt(before, path), valueAt(object, path)));
}

/** Who wrote a field. Undefined if the object keeps no record. */
export function managersOf({ metadata }: KubeObject, path: Path): string[] | undefined {
  const steps = path.map((step) => `f:${step}`);
  const entries = metadata.managedFields ?? [];
  if (entries.length === 0) return undefined;
  return entries.filter(({ fieldsV1 }) => valueAt(fieldsV1, steps) !== undefined).map(({ manager }) => manager ?? "");
}

export function lastAppliedTo(object: KubeObject): object | undefined {
  try {
    const applied: unknown = JSON.parse(annotationOf(object, Annotation.lastApplied) ?? "");
    return isRecord(applied) && applied.kind ? applied : undefined;
  } catch {
    return undefined;
  }
}

/** What a manager last set a field to, or undefined if it leaves the field alone. With no record it is taken to set it. */
export function valueFrom(manager: string, object: KubeObject, path: Path): unknown {
  const applied = lastAppliedTo(object);
  const isServerSide = object.metadata.managedFields?.some(
    (entry) => entry.manager === manager && entry.operation === "Apply",
  );
  // A client that creates an object is recorded for the defaults too, which its source does not hold.
  if (applied && !isServerSide) return valueAt(applied, path);
  return (managersOf(object, path)?.includes(manager) ?? true) ? valueAt(object, path) : undefined;
}

export function reverting(object: KubeObject, values: [Path, unknown][], why: string, waits: Wait): Reaction[] {
  return values
    .filter(([path, value]) => value !== undefined && !sameJson(value, valueAt(object, path)))
    .map(([path, value]) => ({
      does: "patch",
      target: addressOf(object),
      merge: withValueAt({}, path, value),
      because: `whose ${path.at(-1)} goes back to ${value} because ${why}`,
      waits,
    }));
}
