import { sameJson } from "../../kube/json.js";
import { withMetadata } from "../../kube/metadata.js";
import type { KubeObject, ManagedFieldsEntry, Timestamp } from "../../kube/objects.js";
import type { Shape } from "../schema/shape.js";
import { type Comparison, compare } from "./compare.js";
import { difference, type FieldSet, isFieldSet, MEMBER, SELF, union, withChild } from "./field-set.js";

/** Who makes a write, and when. */
export interface Author {
  manager: string;
  apiVersion: string;
  subresource?: string;
  time: Timestamp;
}

type Operation = "Apply" | "Update";

const OWNED_METADATA = ["f:generateName", "f:labels", "f:annotations", "f:ownerReferences", "f:finalizers"];
const MOST_UPDATERS = 10;

/** Leaves out what identifies the object, and what the server maintains. */
export function ownable(set: FieldSet | undefined): FieldSet | undefined {
  let result: FieldSet | undefined;
  for (const step in set) {
    if (step === SELF || step === "f:apiVersion" || step === "f:kind") continue;
    let child = set[step];
    if (child && step === "f:metadata") {
      const owned = Object.entries(child).filter(([field]) => OWNED_METADATA.includes(field));
      child = owned.length > 0 ? Object.fromEntries(owned) : undefined;
    }
    result = withChild(result, step, child);
  }
  return result;
}

export function fieldsOf(entry: ManagedFieldsEntry | undefined): FieldSet | undefined {
  return entry?.fieldsV1 as FieldSet | undefined;
}

export function isBy(entry: ManagedFieldsEntry, author: Author, operation: Operation): boolean {
  return (
    entry.manager === author.manager &&
    entry.operation === operation &&
    entry.subresource === author.subresource &&
    (operation === "Apply" || entry.apiVersion === author.apiVersion)
  );
}

export function entryFor(author: Author, operation: Operation, fieldsV1: FieldSet | undefined): ManagedFieldsEntry {
  const { manager, apiVersion, time, subresource } = author;
  return { manager, operation, apiVersion, time, fieldsType: "FieldsV1", fieldsV1, subresource };
}

/** The entries once they have lost the fields that a write changed or removed. */
export function dispossess(entries: ManagedFieldsEntry[], { changed, removed }: Comparison): ManagedFieldsEntry[] {
  return entries.map((entry) => {
    const fieldsV1 = difference(difference(fieldsOf(entry), changed), removed);
    return fieldsV1 === entry.fieldsV1 ? entry : { ...entry, fieldsV1 };
  });
}

function order(a = "", b = ""): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Stores entries as Kubernetes does: none that owns nothing, appliers first, and then by time. */
export function withEntries<T extends KubeObject>(object: T, entries: ManagedFieldsEntry[]): T {
  let kept = entries
    .filter(({ fieldsV1 }) => fieldsV1)
    .sort((a, b) => order(a.operation, b.operation) || order(a.time, b.time) || order(a.manager, b.manager));
  const updaters = kept.length > MOST_UPDATERS ? kept.filter(({ operation }) => operation === "Update") : [];
  if (updaters.length > MOST_UPDATERS) {
    const oldest = updaters.slice(0, 1 - MOST_UPDATERS);
    const fieldsV1 = oldest.map(fieldsOf).reduce(union);
    const merged = { ...oldest.at(-1), manager: "ancient-changes", subresource: undefined, fieldsV1 };
    kept = kept.flatMap((entry) => (entry === oldest[0] ? [merged] : oldest.includes(entry) ? [] : [entry]));
  }
  return withMetadata(object, { managedFields: kept.length > 0 ? kept : undefined });
}

function isWellFormed({ operation, apiVersion, fieldsType, fieldsV1 = MEMBER }: ManagedFieldsEntry): boolean {
  const isKnown = operation === "Apply" || operation === "Update";
  return isKnown && !!apiVersion && fieldsType === "FieldsV1" && isFieldSet(fieldsV1);
}

/** A client may rewrite the entries, or clear them with one empty entry. Anything malformed is ignored. */
function startingEntries(object: KubeObject, old: KubeObject | undefined, author: Author): ManagedFieldsEntry[] {
  const stored = old?.metadata.managedFields ?? [];
  const given = object.metadata.managedFields;
  if (!given || given === stored || author.subresource) return stored;
  if (sameJson(given, [{}])) return [];
  return given.every(isWellFormed) ? given : stored;
}

/** Records a create, update or patch: its author takes each field that it changed. `blank` stands in for no object. */
export function recordUpdate<T extends KubeObject>(
  object: T,
  old: T | undefined,
  { shape, blank }: { shape: Shape; blank: object },
  author: Author,
): T {
  const entries = startingEntries(object, old, author);
  // An object whose entries were cleared is not tracked again until someone applies.
  if (old && entries.length === 0) return withEntries(object, entries);
  const comparison = compare(old ?? blank, object, shape);
  const changed = ownable(comparison.changed);
  if (!changed) return withEntries(object, dispossess(entries, comparison));
  const own = entries.find((entry) => isBy(entry, author, "Update"));
  const others = entries.filter((entry) => entry !== own);
  const fields = union(difference(fieldsOf(own), comparison.removed), changed);
  return withEntries(object, [...dispossess(others, comparison), entryFor(author, "Update", fields)]);
}
