import { dnsLabel, type Format, labelValue, qualifiedName } from "../../kube/formats.js";
import { Finalizer } from "../../kube/names.js";
import type { ObjectMeta, OwnerReference, StringMap } from "../../kube/objects.js";
import type { Field } from "./field.js";

const MOST_ANNOTATION_BYTES = 256 * 1024;
const STANDARD_FINALIZERS: string[] = [Finalizer.namespace, Finalizer.orphan, Finalizer.foreground];

export function validateLabels(labels: StringMap | undefined, at: Field): void {
  for (const key in labels) {
    at.matches(key, qualifiedName);
    at.matches(labels[key], labelValue);
  }
}

export function validateAnnotations(annotations: StringMap | undefined, at: Field): void {
  let bytes = 0;
  for (const key in annotations) {
    at.matches(key.toLowerCase(), qualifiedName, key);
    bytes += key.length + Buffer.byteLength(annotations[key] ?? "");
  }
  if (bytes > MOST_ANNOTATION_BYTES) at.tooLong(MOST_ANNOTATION_BYTES);
}

function validateOwners(owners: OwnerReference[] = [], at: Field): void {
  for (const owner of owners) {
    if (!owner.apiVersion) at.child("apiVersion").invalid("", "version must not be empty");
    for (const part of ["kind", "name", "uid"] as const)
      if (!owner[part]) at.child(part).invalid("", "must not be empty");
  }
  const [first, ...rivals] = owners.filter(({ controller }) => controller).map(({ kind, name }) => `${kind}/${name}`);
  for (const rival of rivals) {
    const found = `Found "true" in references for ${first} and ${rival}`;
    at.invalid(owners, `Only one reference can have Controller set to true. ${found}`);
  }
}

function validateFinalizers(finalizers: string[], at: Field): void {
  for (const name of finalizers) at.matches(name, qualifiedName);
  if (finalizers.includes(Finalizer.orphan) && finalizers.includes(Finalizer.foreground)) {
    at.invalid(finalizers, "finalizer orphan and foregroundDeletion cannot be both set");
  }
}

export function validateName({ name, generateName, namespace }: ObjectMeta, at: Field, format: Format): void {
  if (generateName) at.child("generateName").matches(generateName.replace(/-$/, "a"), format, generateName);
  if (at.child("name").present(name, "name or generateName is required")) at.child("name").matches(name, format);
  at.child("namespace").matches(namespace, dnsLabel);
}

/** Checks what is new since `old`. */
export function validateMetadata(meta: ObjectMeta, at: Field, old: ObjectMeta | undefined, isCustom: boolean): void {
  if (meta.labels !== old?.labels) validateLabels(meta.labels, at.child("labels"));
  if (meta.annotations !== old?.annotations) validateAnnotations(meta.annotations, at.child("annotations"));
  if (meta.ownerReferences !== old?.ownerReferences) validateOwners(meta.ownerReferences, at.child("ownerReferences"));
  const finalizers = meta.finalizers === old?.finalizers ? undefined : meta.finalizers;
  if (finalizers) validateFinalizers(finalizers, at.child("finalizers"));
  if (old) validateChange(meta, old, at);
  if (!finalizers || isCustom) return;
  at.child("finalizers").each(finalizers, (name, at) => {
    if (!name.includes("/") && !STANDARD_FINALIZERS.includes(name))
      at.invalid(name, "name is neither a standard finalizer name nor is it fully qualified");
  });
}

function validateChange(meta: ObjectMeta, old: ObjectMeta, at: Field): void {
  const added = old.deletionTimestamp && meta.finalizers?.filter((name) => !old.finalizers?.includes(name));
  if (added && added.length > 0) {
    const found = `found new finalizers []string{${[...new Set(added)]
      .sort()
      .map((name) => JSON.stringify(name))
      .join(", ")}}`;
    at.child("finalizers").forbidden(`no new finalizers can be added if the object is being deleted, ${found}`);
  }
  for (const field of ["uid", "deletionTimestamp", "deletionGracePeriodSeconds"] as const) {
    if (meta[field] !== old[field]) at.child(field).unchanged(meta[field], old[field]);
  }
}
