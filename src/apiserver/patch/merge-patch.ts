import { fieldOf, isRecord, setField } from "../../kube/json.js";

/** RFC 7386. The target is not changed, and what the patch leaves alone is shared with it. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const result = isRecord(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value !== undefined)
      setField(result, key, value === null ? undefined : mergePatch(fieldOf(target, key), value));
  }
  return result;
}
