export interface SizeLimits {
  depth: number;
  values: number;
  /** Of all strings and keys. */
  characters: number;
}

/**
 * The first limit that a value passes, once written out as JSON. It gives up there, so it is quick and safe
 * on the shared parts and cycles that YAML aliases make.
 */
export function limitPassedBy(root: unknown, limits: SizeLimits): keyof SizeLimits | undefined {
  let { values, characters } = limits;
  const visit = (value: unknown, depth: number): keyof SizeLimits | undefined => {
    if (--values < 0) return "values";
    if (typeof value === "string") characters -= value.length;
    if (characters < 0) return "characters";
    if (typeof value !== "object" || value === null) return undefined;
    if (depth === limits.depth) return "depth";
    if (Array.isArray(value)) {
      for (const child of value) {
        const passed = visit(child, depth + 1);
        if (passed) return passed;
      }
      return undefined;
    }
    for (const key in value) {
      characters -= key.length;
      const passed = visit((value as Record<string, unknown>)[key], depth + 1);
      if (passed) return passed;
    }
    return undefined;
  };
  return visit(root, 0);
}

export const MAX_NESTING = 200;
/** What aliases may add to a YAML text, beyond one value and one character for each character of the text. */
export const MAX_ALIASED_VALUES = 1_000_000;
const MAX_ALIASED_CHARACTERS = 64 * 2 ** 20;

export const NESTS_TOO_DEEP = `it nests more than ${MAX_NESTING} levels deep`;

/** Why the documents of a YAML text of this length are too much to work with, if they are. */
export function whyOverexpanded(documents: unknown[], textLength: number): string | undefined {
  const passed = limitPassedBy(documents, {
    depth: MAX_NESTING + 1,
    values: textLength + MAX_ALIASED_VALUES,
    characters: textLength + MAX_ALIASED_CHARACTERS,
  });
  if (passed === "values") return `its aliases expand to more than ${MAX_ALIASED_VALUES} values`;
  if (passed === "characters") return `its aliases expand to more than ${MAX_ALIASED_CHARACTERS / 2 ** 20} MiB of text`;
  return passed && NESTS_TOO_DEEP;
}
