import { RESOURCE_FACTS, type ResourceFacts, shapeNamed } from "../../apiserver/schema/facts.js";
import type { ObjectShape, ScalarType, Shape } from "../../apiserver/schema/shape.js";
import { isRecord } from "../../kube/json.js";
import { type Attributes, recordsIn, UNKNOWN } from "./read.js";

/* The kubernetes provider writes an object's fields in snake case, lists in the singular, and each struct as a list of one. */

/** Where its name for a field is not Kubernetes' own. */
const RENAMED: Record<string, string> = {
  ceph_monitors: "monitors",
  data_disk_uri: "diskURI",
  endpoints_name: "endpoints",
  rados_user: "user",
  rbd_image: "image",
  rbd_pool: "pool",
  storage_provisioner: "provisioner",
  strategy: "updateStrategy",
};
const SET_BY_SERVER = new Set(["generation", "resource_version", "self_link", "uid", "status"]);
/** Any other number that is not set reads as 0. */
const MAY_BE_ZERO = new Set(["replicas", "backoffLimit", "parallelism", "terminationGracePeriodSeconds", "start"]);

export function resourceOfType(type: string): ResourceFacts | undefined {
  const name = type.replace(/^kubernetes_(default_)?|_v\d\w*$/g, "").replaceAll("_", "");
  return RESOURCE_FACTS.find(({ kind }) => kind.toLowerCase() === name);
}

function fieldFor(attribute: string, { fields }: ObjectShape): string | undefined {
  const flat = attribute.replaceAll("_", "");
  const spellings = [flat, `${flat}s`, `${flat}es`, flat.replace(/y$/, "ies"), RENAMED[attribute]?.toLowerCase()];
  const names = [...fields.keys()];
  return spellings.flatMap((spelling) => names.filter((name) => name.toLowerCase() === spelling))[0];
}

function scalarOf(value: unknown, type: ScalarType, field: string): unknown {
  if (value === "" || (value === 0 && !MAY_BE_ZERO.has(field))) return undefined;
  if (typeof value !== "string") return value;
  if (type === "bytes") return Buffer.from(value).toString("base64");
  if (!type.startsWith("int") || !/^\d+$/.test(value)) return value;
  return Number.parseInt(value, /^(defaultM|m)ode$/.test(field) ? 8 : 10);
}

function fieldsOf(block: Attributes, shape: ObjectShape): Attributes {
  const [source] = recordsIn(block.persistent_volume_source);
  // The state keeps the last rolling update's settings, which the provider does not send with another strategy.
  const stale = block.type === "Recreate" || block.type === "OnDelete" ? { rolling_update: null } : {};
  return Object.fromEntries(
    Object.entries({ ...block, ...source, ...stale }).flatMap(([attribute, value]) => {
      const field = SET_BY_SERVER.has(attribute) ? undefined : fieldFor(attribute, shape);
      const inner = field && shape.fields.get(field)?.shape;
      const converted = inner ? convert(value, inner, field) : undefined;
      return converted === undefined ? [] : [[field, converted]];
    }),
  );
}

function convert(value: unknown, shape: Shape, field: string): unknown {
  if (value === UNKNOWN) return value;
  if (value === null || (Array.isArray(value) && value.length === 0)) return undefined;
  // An empty block, such as `empty_dir {}`, is a null in its list.
  if (shape.type === "list")
    return [value]
      .flat()
      .map((item) => convert(item ?? {}, shape.items, field) ?? item)
      .filter((item) => item !== null);
  if (shape.type !== "object") return scalarOf(value, shape.type, field);
  const block: unknown = Array.isArray(value) ? (value[0] ?? {}) : value;
  if (!isRecord(block)) return block;
  const { rest } = shape;
  if (!rest) return fieldsOf(block, shape);
  const entries = Object.entries(block).map(([key, each]) => [key, convert(each, rest.shape, key) ?? ""]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The fields of a built-in type, such as "core.v1.EnvVar", from the provider's block for it. */
export function structOf(block: Attributes, type: string): Attributes {
  return fieldsOf(block, shapeNamed(type));
}

/** The object that a typed resource, such as a kubernetes_stateful_set_v1, stands for. */
export function objectOf(attributes: Attributes, { apiVersion, kind, type }: ResourceFacts): Attributes {
  const object: Attributes = { ...structOf(attributes, type), apiVersion, kind };
  if (kind !== "Secret" || !isRecord(attributes.binary_data) || object.data === UNKNOWN) return object;
  return { ...object, data: { ...(object.data as object), ...attributes.binary_data } };
}
