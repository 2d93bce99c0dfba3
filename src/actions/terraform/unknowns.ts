import { fieldOf, isRecord, sameJson, valueAt } from "../../kube/json.js";
import { isCustom } from "../../kube/kinds.js";
import type { Container } from "../../kube/objects.js";
import { dataPlacesOf, isDataVariable } from "../../tools/data-directories.js";
import type { DataDirectory } from "../../tools/schema.js";
import { type Attributes, stringOf, UNKNOWN } from "./read.js";

/* Which values that are not known until apply could decide what happens to data. */

/** Takes the place of a text that does not matter, so that the fork still sees a change. */
export const STAND_IN = "unknown-until-apply";

const OF_ANY_OBJECT = ["metadata.ownerReferences", "metadata.finalizers", "metadata.name", "metadata.namespace"];
const OF_KIND: Record<string, string[]> = {
  PersistentVolume: ["metadata.annotations", "spec"],
  PersistentVolumeClaim: ["metadata.annotations", "spec.volumeName"],
  StatefulSet: [
    "replicas",
    "ordinals",
    "persistentVolumeClaimRetentionPolicy",
    "volumeClaimTemplates.*.metadata.name",
  ].map((field) => `spec.${field}`),
  HorizontalPodAutoscaler: ["spec.scaleTargetRef", "spec.minReplicas", "spec.maxReplicas"],
  Job: ["spec.template.spec"],
  Node: ["spec"],
};
const OF_POD = ["persistentVolumeClaim", "ephemeral", "hostPath", "nfs", "csi"].map((source) => `volumes.*.${source}`);
const OF_CONTAINER = ["volumeMounts", "volumeDevices"];
const OF_DATABASE = ["image", "command", "args", "envFrom"];

/** Whether a path lies within a field, or holds it. */
function touches(path: string[], fields: string[]): boolean {
  return fields.some((field) =>
    field.split(".").every((key, index) => index >= path.length || key === "*" || key === path[index]),
  );
}

/** `versions` are the object as it is and as it will be, with no unknown left in them. */
export function matters(path: string[], versions: Attributes[], described: readonly DataDirectory[]): boolean {
  const [kind = "", apiVersion = ""] = ["kind", "apiVersion"].map((key) => stringOf(versions[0]?.[key]));
  if (touches(path, [...OF_ANY_OBJECT, ...(Object.hasOwn(OF_KIND, kind) ? (OF_KIND[kind] ?? []) : [])])) return true;
  if (isCustom({ apiVersion })) return path[0] !== "metadata";
  if (kind === "ConfigMap") {
    const keys = path[1] ? [path[1]] : versions.flatMap(({ data }) => Object.keys(data ?? {}));
    return path[0] === "data" && keys.some((key) => isDataVariable(key, "/data"));
  }
  const template = kind === "CronJob" ? "spec.jobTemplate.spec.template.spec" : "spec.template.spec";
  const podPath = (kind === "Pod" ? "spec" : template).split(".");
  if (!touches(path, [podPath.join(".")]) || !/^(Pod|CronJob|Deployment|\w+Set|Replication\w+)$/.test(kind))
    return false;
  const inPod = path.slice(podPath.length);
  if (touches(inPod, OF_POD)) return true;
  if (!touches(inPod, ["containers", "initContainers"])) return false;
  const inContainer = inPod.slice(2);
  if (touches(inContainer, OF_CONTAINER)) return true;
  const containers = versions
    .map((each) => valueAt(each, podPath))
    .flatMap((spec) => {
      const all = fieldOf(spec, inPod[0] ?? "");
      return (Array.isArray(all) && (all[Number(inPod[1])] as Container | undefined)) || [];
    });
  const keepsData = containers.some((container) => dataPlacesOf(container, described).length > 0);
  if (inContainer[0] !== "env" || inContainer.length < 3)
    return keepsData && touches(inContainer, [...OF_DATABASE, "env"]);
  return containers.some(({ env }) => isDataVariable(env?.[Number(inContainer[1])]?.name ?? "", "/data"));
}

export function pathsWhere(value: unknown, isIt: (leaf: unknown) => boolean, path: string[] = []): string[][] {
  if (typeof value !== "object" || value === null) return isIt(value) ? [path] : [];
  return Object.entries(value).flatMap(([key, each]) => pathsWhere(each, isIt, [...path, key]));
}

export function differingPaths(a: unknown, b: unknown, path: string[] = []): string[][] {
  if (sameJson(a, b)) return [];
  const [inA, inB] = [a ?? {}, b ?? {}];
  if (typeof inA !== "object" || typeof inB !== "object") return [path];
  const [left, right] = [{ ...inA }, { ...inB }];
  const inner = Object.keys({ ...left, ...right }).flatMap((key) =>
    differingPaths(fieldOf(left, key), fieldOf(right, key), [...path, key]),
  );
  return inner.length > 0 ? inner : [path];
}

/** Gives each unknown the value that `choose` has for it, and leaves it out if there is none. */
export function resolved(
  value: unknown,
  old: unknown,
  choose: (path: string[], old: unknown) => unknown,
  path: string[] = [],
): unknown {
  if (value === UNKNOWN) return choose(path, old);
  if (Array.isArray(value))
    return value
      .map((item, index) => resolved(item, Array.isArray(old) ? old[index] : undefined, choose, [...path, `${index}`]))
      .filter((item) => item !== undefined);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, each]) => [
    key,
    resolved(each, fieldOf(old, key), choose, [...path, key]),
  ]);
  return Object.fromEntries(entries.filter(([, each]) => each !== undefined));
}

/** Only free text can be stood in for. Anything else stays as it was. */
export function standInAt(path: string[], old: unknown): unknown {
  const [parent = "", last = ""] = [path.at(-2), path.at(-1)];
  // One unknown entry of a Secret makes all of its data unknown.
  if (last === "data" && isRecord(old)) return Object.fromEntries(Object.keys(old).map((key) => [key, btoa(STAND_IN)]));
  if (parent === "data") return btoa(STAND_IN);
  const isText = /^(labels|annotations|stringData|args|command)$/.test(parent);
  return isText || /^(value|image|name|claimName|secretName|server|path|volumeHandle|volumeID|pdName)$/.test(last)
    ? STAND_IN
    : old;
}
