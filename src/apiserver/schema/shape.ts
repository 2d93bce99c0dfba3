import { fieldOf } from "../../kube/json.js";

export type Fields = Record<string, unknown>;

export type ScalarType =
  | "string"
  | "boolean"
  | "int32"
  | "int64"
  | "number"
  | "bytes"
  | "quantity"
  | "time"
  | "microTime"
  | "intOrString"
  /** Any JSON, owned and replaced as a whole. */
  | "raw";

export interface ScalarShape {
  type: ScalarType;
  /** The quantities of a resource list are rounded up to three decimal places. */
  inThousandths?: boolean;
}

export interface ListShape {
  type: "list";
  items: Shape;
  /** How apply tells items apart: by these fields, by their own value, or not at all. */
  identity?: string[] | "value";
  /** The same for a strategic merge patch, which sometimes differs. */
  patchIdentity?: string | true;
  /** Lets a value of another type pass, for a schema to refuse later in its own words. */
  lenient?: boolean;
}

export interface FieldShape {
  readonly shape: Shape;
  /** Whether Go cannot tell "", 0 or false from absence here. */
  dropsZero?: boolean;
  /** A struct or list that even an empty Go object has. */
  isAlwaysThere?: boolean;
  keepsNull?: boolean;
  /** Replaced, not merged, by a strategic merge patch. */
  patchReplaces?: boolean;
  /** Its protobuf number, or a path of numbers where JSON inlines a message. */
  numbers?: number[];
}

/** A struct, a map, or a mix of the two. */
export interface ObjectShape {
  type: "object";
  name: string;
  fields: Map<string, FieldShape>;
  /** The shape of every other key. Without it, other keys are unknown fields. */
  rest?: FieldShape;
  /** What absent fields become, in order. Each may depend on those before it. */
  defaults: [field: string, valueFor: (object: Fields) => unknown][];
  atomic?: boolean;
  lenient?: boolean;
}

/** What decoding, patching and field ownership need to know of a value, for built-in and custom kinds alike. */
export type Shape = ScalarShape | ListShape | ObjectShape;

export const RAW: ScalarShape = { type: "raw" };

export function mapOf(rest: FieldShape | undefined, options?: Partial<ObjectShape>): ObjectShape {
  return { type: "object", name: "map", fields: new Map(), rest, defaults: [], ...options };
}

/** JSON with no schema: objects are owned key by key, and all else as a whole. */
export const UNTYPED: ObjectShape = mapOf(undefined, { lenient: true });
UNTYPED.rest = { shape: UNTYPED, keepsNull: true };

export function fieldShapeOf(shape: Shape | undefined, key: string): FieldShape | undefined {
  return shape?.type === "object" ? (shape.fields.get(key) ?? shape.rest) : undefined;
}

/** A field's value, or else its default. */
export function fieldOrDefault(object: Fields, shape: Shape, key: string): unknown {
  const value = fieldOf(object, key);
  if (value !== undefined || shape.type !== "object") return value;
  return shape.defaults.find(([field]) => field === key)?.[1](object);
}
