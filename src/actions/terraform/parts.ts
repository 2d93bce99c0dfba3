import type { Patch } from "../../kube/cluster.js";
import { fieldOf, isRecord, valueAt, withValueAt } from "../../kube/json.js";
import type { KubeObject } from "../../kube/objects.js";
import { structOf } from "./blocks.js";
import type { Step } from "./order.js";
import { type Attributes, recordsIn, stringOf, UNKNOWN } from "./read.js";

/* Resources that manage a part of someone else's object. Destroying one takes that part away, and leaves the object. */

export interface Part {
  /** The object before and after, with nothing in it but the part. */
  versions: [Attributes, Attributes];
  patch(after: Attributes, live: KubeObject): Patch;
}

const KINDS: Record<string, string> = {
  kubernetes_config_map_v1_data: "ConfigMap",
  kubernetes_secret_v1_data: "Secret",
  kubernetes_node_taint: "Node",
};
const PART_TYPES = ["kubernetes_labels", "kubernetes_annotations", "kubernetes_env", ...Object.keys(KINDS)];

function templatePathOf(kind: unknown): string[] {
  return kind === "Pod" ? [] : kind === "CronJob" ? ["spec", "jobTemplate", "spec", "template"] : ["spec", "template"];
}

function fragmentOf(type: string, given: Attributes, target: Attributes): Attributes {
  const [{ name, namespace } = {}] = recordsIn(target.metadata);
  const kind = KINDS[type] ?? target.kind;
  const base = { apiVersion: target.api_version ?? "v1", kind, metadata: { name, namespace } };
  const template = templatePathOf(kind);
  const structs = (value: unknown, shape: string): unknown =>
    value === UNKNOWN ? value : recordsIn(value).map((each) => structOf(each, shape));
  if (type === "kubernetes_labels") return withValueAt(base, ["metadata", "labels"], given.labels ?? {});
  if (type === "kubernetes_annotations") {
    const own = withValueAt(base, ["metadata", "annotations"], given.annotations ?? {});
    const { template_annotations: inner } = given;
    return inner ? withValueAt(own, [...template, "metadata", "annotations"], inner) : own;
  }
  if (type === "kubernetes_node_taint") return { ...base, spec: { taints: structs(given.taint, "core.v1.Taint") } };
  if (type !== "kubernetes_env") return { ...base, ...structOf({ data: given.data ?? null }, `core.v1.${kind}`) };
  const container = { name: target.init_container || target.container, env: structs(given.env, "core.v1.EnvVar") };
  return withValueAt(base, [...template, "spec", target.init_container ? "initContainers" : "containers"], [container]);
}

/** A strategic patch that sets all of `after`, and removes what only `before` has. Lists here are keyed by name. */
function replacing(before: unknown, after: unknown): unknown {
  if (Array.isArray(after)) {
    const old = new Map(recordsIn(before).map((item) => [item.name, item]));
    const kept = recordsIn(after).map((item) => replacing(old.get(item.name), item));
    const gone = [...old.keys()].filter((name) => !recordsIn(after).some((item) => item.name === name));
    return [...kept, ...gone.map((name) => ({ name, $patch: "delete" }))];
  }
  if (!isRecord(before) || (after !== undefined && !isRecord(after))) return after ?? null;
  const keys = Object.keys({ ...before, ...after });
  return Object.fromEntries(keys.map((key) => [key, replacing(before[key], fieldOf(after, key))]));
}

export function partOf({ change: { type, before, after }, action }: Step): Part | undefined {
  if (!PART_TYPES.includes(type)) return undefined;
  const target = action === "delete" ? before : after;
  const old = fragmentOf(type, action === "create" ? {} : before, target);
  const taintsOf = (object: unknown): Attributes[] => recordsIn(valueAt(object, ["spec", "taints"]));
  const idOf = ({ key, effect }: Attributes): string => `${stringOf(key)}:${stringOf(effect)}`;
  return {
    versions: [old, fragmentOf(type, action === "delete" ? {} : after, target)],
    patch(wanted, live) {
      if (type !== "kubernetes_node_taint")
        return { type: type === "kubernetes_env" ? "strategic" : "merge", body: replacing(old, wanted) as object };
      const ours = new Set([...taintsOf(old), ...taintsOf(wanted)].map(idOf));
      const others = taintsOf(live).filter((taint) => !ours.has(idOf(taint)));
      return { type: "merge", body: { spec: { taints: [...others, ...taintsOf(wanted)] } } };
    },
  };
}
