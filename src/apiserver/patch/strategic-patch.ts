import { fieldOf, isRecord, setField } from "../../kube/json.js";
import { badRequest } from "../../kube/status.js";
import { type Fields, fieldShapeOf, type Shape } from "../schema/shape.js";

const ORDER = "$setElementOrder/";
const DELETE_VALUES = "$deleteFromPrimitiveList/";
const MOST_REPEATS = 100;

type Identify = (item: unknown) => unknown;

/** Kubernetes' strategic merge patch. The target is not changed, and what the patch leaves alone is shared with it. */
export function strategicPatch(target: unknown, patch: Fields, shape: Shape | undefined): Fields {
  const { $patch: directive, $retainKeys: retained } = patch;
  if (directive === "delete") return {};
  if (directive !== undefined && directive !== "replace") throw unknownDirective(directive);
  const base = isRecord(target) && directive !== "replace" ? target : {};
  const result = { ...base };
  if (retained !== undefined) {
    const kept = new Set(listIn(patch, "$retainKeys"));
    for (const key in base) if (!kept.has(key)) delete result[key];
  }
  for (const [key, value] of Object.entries(patch)) {
    if (value === undefined || key === "$patch" || key === "$retainKeys") continue;
    if (key.startsWith(ORDER) || key.startsWith(DELETE_VALUES)) continue;
    const field = fieldShapeOf(shape, key);
    setField(result, key, patchValue(field?.patchReplaces ? undefined : fieldOf(result, key), value, field?.shape));
  }
  for (const key in patch) {
    if (!key.startsWith(ORDER) && !key.startsWith(DELETE_VALUES)) continue;
    const name = key.slice(key.indexOf("/") + 1);
    const [items, named] = [fieldOf(result, name), listIn(patch, key)];
    if (!Array.isArray(items)) continue;
    const identify = identifierFor(fieldShapeOf(shape, name)?.shape);
    const next = key.startsWith(ORDER)
      ? arrange(items, named, fieldOf(base, name), identify)
      : without(items, named, (item) => item);
    setField(result, name, next);
  }
  return result;
}

function unknownDirective(directive: unknown): Error {
  return badRequest(`unknown patch type: ${JSON.stringify(directive)}`);
}

function listIn(patch: Fields, key: string): unknown[] {
  const list = patch[key];
  if (!Array.isArray(list)) throw badRequest(`invalid patch: ${key} must be a list`);
  return list;
}

function patchValue(target: unknown, patch: unknown, shape: Shape | undefined): unknown {
  if (patch === null) return undefined;
  if (isRecord(patch))
    return target === undefined && patch.$patch === "delete" ? undefined : strategicPatch(target, patch, shape);
  if (!Array.isArray(patch)) return patch;
  const given = patch.filter((item) => fieldOf(item, "$patch") === undefined);
  if (shape?.type !== "list" || !shape.patchIdentity) return given;

  const identify = identifierFor(shape);
  let items: unknown[] = Array.isArray(target) ? target : [];
  const deleted: unknown[] = [];
  for (const item of patch) {
    const directive = fieldOf(item, "$patch");
    if (directive === "replace") items = [];
    else if (directive === "delete") deleted.push(item);
    else if (directive !== undefined) throw unknownDirective(directive);
  }
  items = without(items, deleted, identify);
  const merged = [...items];
  const places = placesIn(merged, identify);
  let repeats = 0;
  for (const item of given) {
    const identity = identify(item);
    if (identity === undefined) {
      throw badRequest(`map: ${JSON.stringify(item)} does not contain declared merge key: ${shape.patchIdentity}`);
    }
    const place = places.get(identity) ?? merged.length;
    places.set(identity, place);
    // Each repeat merges into all that the earlier ones made.
    if (merged[place] !== items[place] && isRecord(item) && ++repeats > MOST_REPEATS)
      throw badRequest(`invalid patch: more than ${MOST_REPEATS} items of a list repeat an earlier one's merge key`);
    merged[place] = isRecord(item) ? strategicPatch(merged[place], item, shape.items) : item;
  }
  return arrange(merged, given, items, identify);
}

function identifierFor(shape: Shape | undefined): Identify {
  const key = shape?.type === "list" ? shape.patchIdentity : undefined;
  return typeof key === "string" ? (item) => fieldOf(item, key) : (item) => item;
}

function without(items: unknown[], unwanted: unknown[], identify: Identify): unknown[] {
  const identities = new Set(unwanted.map(identify));
  return items.filter((item) => !identities.has(identify(item)));
}

function placesIn(items: unknown[], identify: Identify): Map<unknown, number> {
  return new Map(items.map((item, index): [unknown, number] => [identify(item), index]).reverse());
}

/**
 * Puts the items that `order` names in that order. One that it does not name goes before a named item
 * only if it was before it in the original list, so new items come first.
 */
function arrange(items: unknown[], order: unknown[], original: unknown, identify: Identify): unknown[] {
  const ranks = placesIn(order, identify);
  const before = placesIn(Array.isArray(original) ? original : [], identify);
  const rankOf = (item: unknown): number => ranks.get(identify(item)) ?? -1;
  const placeOf = (item: unknown): number => before.get(identify(item)) ?? Number.NaN;
  const unnamed = items.filter((item) => rankOf(item) < 0);
  const result: unknown[] = [];
  let taken = 0;
  for (const item of items.filter((item) => rankOf(item) >= 0).sort((a, b) => rankOf(a) - rankOf(b))) {
    while (taken < unnamed.length && placeOf(unnamed[taken]) < placeOf(item)) result.push(unnamed[taken++]);
    result.push(item);
  }
  return result.concat(unnamed.slice(taken));
}
