import { invariant } from "../../kube/errors.js";
import facts from "./api-facts.generated.json" with { type: "json" };
import { DEFAULTS } from "./defaults.js";
import { type FieldShape, mapOf, type ObjectShape, type ScalarType, type Shape } from "./shape.js";

export interface ResourceFacts {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  type: string;
  verbs: string;
  shortNames?: string[];
  categories?: string[];
  subresources: string[];
}

export const KUBERNETES_VERSION: { major: string; minor: string; gitVersion: string } = facts.version;
export const RESOURCE_FACTS: ResourceFacts[] = facts.resources;

/** Each field is a line of words: its protobuf number, its type, and then "fact" or "fact=value". */
const TYPES: Record<string, Record<string, string>> = facts.types;
const ZEROS: Record<string, unknown> = { string: "", boolean: false, int32: 0, int64: 0 };
const shapes = new Map<string, ObjectShape>();

/** The shape of a built-in type such as "core.v1.Pod". Types are read from the table as they are reached. */
export function shapeNamed(name: string): ObjectShape {
  let shape = shapes.get(name);
  if (!shape) {
    shape = readType(name);
    shapes.set(name, shape);
  }
  return shape;
}

function readType(name: string): ObjectShape {
  const lines = TYPES[name];
  invariant(lines, `the table of facts has ${name}`);
  const shape = mapOf(undefined, { name, atomic: facts.atomicTypes.includes(name) });
  const zeros: ObjectShape["defaults"] = [];
  for (const [field, line] of Object.entries(lines)) {
    const [numbers = "", type = "", ...words] = line.split(" ");
    const traits = new Map(words.map((word) => word.split("=") as [string, string | undefined]));
    const zero = traits.has("byValue") ? (type in TYPES ? {} : ZEROS[type]) : undefined;
    if (zero !== undefined && (type in TYPES || traits.has("required"))) zeros.push([field, () => zero]);
    let resolved: Shape | undefined;
    shape.fields.set(field, {
      get shape(): Shape {
        resolved ??= shapeOf(type, traits);
        return resolved;
      },
      dropsZero: (type in ZEROS || type === "intOrString") && traits.has("byValue"),
      isAlwaysThere: type.startsWith("[]") ? traits.has("required") : type in TYPES && traits.has("byValue"),
      patchReplaces: traits.get("patch") === "replace",
      numbers: numbers === "-" ? undefined : numbers.split(".").map(Number),
    } satisfies FieldShape);
  }
  for (const [field, value] of Object.entries(DEFAULTS[name] ?? {})) {
    shape.defaults.push([field, typeof value === "function" ? (value as () => unknown) : () => value]);
  }
  shape.defaults.push(...zeros);
  return shape;
}

function shapeOf(type: string, traits = new Map<string, string | undefined>()): Shape {
  const atomic = traits.has("atomic");
  if (type === "{}quantity") return mapOf({ shape: { type: "quantity", inThousandths: true } });
  if (type.startsWith("{}")) return mapOf({ shape: shapeOf(type.slice(2)) }, { atomic });
  if (type.startsWith("[]")) {
    return {
      type: "list",
      items: shapeOf(type.slice(2)),
      identity: traits.has("set") ? "value" : traits.get("keys")?.split(",").sort(),
      patchIdentity: traits.get("patch")?.includes("merge") ? (traits.get("patchKey") ?? true) : undefined,
    };
  }
  if (!(type in TYPES)) return { type: type as ScalarType };
  return atomic || traits.has("granular") ? { ...shapeNamed(type), atomic } : shapeNamed(type);
}
