import { fieldOf, isRecord, sameJson } from "../../kube/json.js";
import { fieldOrDefault, fieldShapeOf, type ListShape, type Shape, UNTYPED } from "../schema/shape.js";
import { type FieldSet, MEMBER, nodeOf, withChild } from "./field-set.js";

export interface Comparison {
  /** What was added or given another value. */
  changed?: FieldSet;
  removed?: FieldSet;
}

const SAME: Comparison = {};
const REPLACED: Comparison = { changed: MEMBER };

/** The step that leads to a list's item. */
export function stepTo(item: unknown, { identity, items }: ListShape): string {
  if (!Array.isArray(identity) || !isRecord(item)) return `v:${JSON.stringify(item)}`;
  return `k:${JSON.stringify(Object.fromEntries(identity.map((key) => [key, fieldOrDefault(item, items, key)])))}`;
}

export function hasOwnedKeys(value: unknown, shape: Shape): value is Record<string, unknown> {
  return shape.type === "object" && !shape.atomic && isRecord(value);
}

export function hasOwnedItems(value: unknown, shape: Shape): shape is ListShape {
  return shape.type === "list" && shape.identity !== undefined && Array.isArray(value);
}

export function shapeAt(shape: Shape, key: string): Shape {
  return fieldShapeOf(shape, key)?.shape ?? UNTYPED;
}

export function itemsByStep(list: unknown, shape: ListShape): Map<string, unknown> {
  return new Map((list as unknown[]).map((item) => [stepTo(item, shape), item]));
}

/**
 * The paths in a value. An update owns the containers that it adds; an applied configuration owns only
 * its leaves, list items and empty objects.
 */
export function fieldsIn(value: unknown, shape: Shape, ownsContainers: boolean, isItem = false): FieldSet | undefined {
  if (value === undefined) return undefined;
  let children: FieldSet | undefined;
  if (hasOwnedKeys(value, shape)) {
    for (const key in value) {
      const isMapKey = shape.type === "object" && !shape.fields.has(key);
      children = withChild(children, `f:${key}`, fieldsIn(value[key], shapeAt(shape, key), ownsContainers, isMapKey));
    }
  } else if (hasOwnedItems(value, shape)) {
    for (const [step, item] of itemsByStep(value, shape)) {
      children = withChild(children, step, fieldsIn(item, shape.items, ownsContainers, true));
    }
    if (!children && !ownsContainers) return undefined;
  }
  return nodeOf(children, ownsContainers || isItem || !children);
}

/** Which paths differ between two versions of a value. The parts that they share are not walked. */
export function compare(before: unknown, after: unknown, shape: Shape): Comparison {
  if (before === after) return SAME;
  if (before === undefined) return { changed: fieldsIn(after, shape, true) };
  if (after === undefined) return { removed: fieldsIn(before, shape, true) };
  const result: Comparison = { changed: undefined, removed: undefined };
  if (hasOwnedKeys(before, shape) && hasOwnedKeys(after, shape)) {
    for (const key in after) {
      const previous = fieldOf(before, key);
      if (previous !== after[key]) note(result, `f:${key}`, compare(previous, after[key], shapeAt(shape, key)));
    }
    for (const key in before) {
      if (!Object.hasOwn(after, key)) note(result, `f:${key}`, compare(before[key], undefined, shapeAt(shape, key)));
    }
  } else if (Array.isArray(before) && hasOwnedItems(after, shape)) {
    const [previous, next] = [itemsByStep(before, shape), itemsByStep(after, shape)];
    for (const step of new Set([...previous.keys(), ...next.keys()])) {
      note(result, step, compare(previous.get(step), next.get(step), shape.items));
    }
  } else {
    return sameJson(before, after) ? SAME : REPLACED;
  }
  return result;
}

function note(parent: Comparison, step: string, { changed, removed }: Comparison): void {
  parent.changed = withChild(parent.changed, step, changed);
  parent.removed = withChild(parent.removed, step, removed);
}
