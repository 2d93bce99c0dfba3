import { shapeNamed } from "../schema/facts.js";
import { type FieldShape, mapOf, type ObjectShape, RAW, type Shape, UNTYPED } from "../schema/shape.js";
import type { JsonSchema } from "./definition.js";

const ANY_FIELD: FieldShape = { shape: UNTYPED, keepsNull: true };

function fieldFor(schema: JsonSchema): FieldShape {
  return { shape: shapeFor(schema), keepsNull: schema.nullable };
}

function shapeFor(schema: JsonSchema): Shape {
  if (schema.type === "array") {
    const keys = schema["x-kubernetes-list-map-keys"]?.toSorted();
    const identity = schema["x-kubernetes-list-type"] === "set" ? "value" : keys;
    return { type: "list", items: schema.items ? shapeFor(schema.items) : UNTYPED, identity, lenient: true };
  }
  if (schema.type !== "object" && !schema["x-kubernetes-preserve-unknown-fields"]) return RAW;
  return objectShapeFor(schema, schema["x-kubernetes-embedded-resource"] ?? false);
}

function objectShapeFor(schema: JsonSchema, isResource: boolean): ObjectShape {
  const { properties = {}, additionalProperties: others } = schema;
  const keepsUnknown = others === true || schema["x-kubernetes-preserve-unknown-fields"];
  const rest = typeof others === "object" ? fieldFor(others) : keepsUnknown ? ANY_FIELD : undefined;
  const shape = mapOf(rest, { lenient: true, atomic: schema["x-kubernetes-map-type"] === "atomic" });
  for (const [name, property] of Object.entries(properties)) {
    shape.fields.set(name, fieldFor(property));
    if (property.default !== undefined) shape.defaults.push([name, () => property.default]);
  }
  if (isResource) {
    for (const name of ["apiVersion", "kind"]) shape.fields.set(name, { shape: { type: "string" } });
    shape.fields.set("metadata", { shape: shapeNamed("meta.v1.ObjectMeta") });
  }
  return shape;
}

/** How a custom resource is pruned, defaulted and merged. Its types are checked later, by `validateSchema`. */
export function resourceShapeFor(schema: JsonSchema): ObjectShape {
  const shape = objectShapeFor(schema, true);
  shape.defaults.push(["metadata", () => ({})]);
  return shape;
}
