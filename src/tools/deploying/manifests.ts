import { UserError } from "../../kube/errors.js";
import { holdsPlaceholder } from "../../kube/hidden.js";
import { fieldOf, isRecord } from "../../kube/json.js";
import { withMetadata } from "../../kube/metadata.js";
import type { KubeObject } from "../../kube/objects.js";
import { parseManifests } from "../../manifests/read.js";
import { addressOf } from "../expressions.js";
import type { Address } from "../tool.js";

/** What the others depend on comes first, and custom kinds last. */
const ORDER = `Namespace CustomResourceDefinition ResourceQuota LimitRange ServiceAccount Secret ConfigMap StorageClass
  PersistentVolume PersistentVolumeClaim ClusterRole ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicaSet
  Deployment HorizontalPodAutoscaler StatefulSet Job CronJob`.split(/\s+/);

export function inApplyOrder(manifests: KubeObject[]): KubeObject[] {
  const rankOf = ({ kind }: KubeObject): number => (ORDER.includes(kind) ? ORDER.indexOf(kind) : ORDER.length);
  return manifests.toSorted((a, b) => rankOf(a) - rankOf(b));
}

export function idOf({ kind, namespace = "", name }: Address): string {
  return `${kind} ${namespace}/${name}`;
}

export function idOfObject(object: KubeObject): string {
  return idOf(addressOf(object));
}

function requireTexts(manifest: KubeObject, field: "labels" | "annotations", source: string): void {
  const marks: unknown = manifest.metadata[field] ?? {};
  if (isRecord(marks) && Object.values(marks).every((value) => value === null || typeof value === "string")) return;
  throw new UserError(`${source}: the ${field} of ${manifest.kind} ${manifest.metadata.name} must all be text`);
}

/** One that only has the start of a name, as hooks do, gets the rest. */
export function manifestsIn(text: string, source: string): KubeObject[] {
  return (parseManifests(text, source) as unknown as KubeObject[]).map((manifest) => {
    for (const field of ["labels", "annotations"] as const) requireTexts(manifest, field, source);
    const { name, namespace, generateName } = manifest.metadata;
    return withMetadata(manifest, { name: name || `${generateName}next`, namespace: namespace || undefined });
  });
}

export function withMarks(
  manifest: KubeObject,
  { labels, annotations }: Pick<KubeObject["metadata"], "labels" | "annotations">,
): KubeObject {
  return withMetadata(manifest, {
    ...(labels && { labels: { ...manifest.metadata.labels, ...labels } }),
    ...(annotations && { annotations: { ...manifest.metadata.annotations, ...annotations } }),
  });
}

/** Maps are merged and all else is replaced, as Helm does with values. */
export function overlaid(base: unknown, top: unknown): unknown {
  if (!isRecord(base) || !isRecord(top)) return top;
  const merged = Object.keys(top).map((key) => [key, overlaid(fieldOf(base, key), top[key])]);
  return { ...base, ...Object.fromEntries(merged) };
}

/** A saved cluster hides values, and what is rendered without them proves nothing. */
export function requireUnhidden(settings: unknown): void {
  if (holdsPlaceholder(JSON.stringify(settings ?? "")))
    throw new UserError("the saved cluster hides some of its settings; preview the live cluster");
}
