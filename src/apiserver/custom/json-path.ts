import { fieldOf, isRecord, textOf } from "../../kube/json.js";

const STEP = /\.((?:\\.|[^.[\\])+)|\[(-?\d+|\*)\]|\['([^']*)'\]|\[\?\(@([^=!]*)(==|!=)(.*?)\)\]/gy;

type Step = (value: unknown) => unknown[];

function childrenOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : isRecord(value) ? Object.values(value) : [];
}

function stepOf([, name, index, quoted, left = "", operator, literal = ""]: RegExpMatchArray): Step {
  if (name === "*" || index === "*") return childrenOf;
  if (index) return (value) => (Array.isArray(value) ? [value.at(Number(index))] : []);
  if (!operator) return (value) => [fieldOf(value, quoted ?? name?.replace(/\\(.)/g, "$1") ?? "")];
  const read = readerOf(left.trimEnd());
  const right = literal.trim().replace(/^["']|["']$/g, "");
  return (value) => childrenOf(value).filter((item) => (textOf(read(item)) === right) === (operator === "=="));
}

/**
 * Reads the first match of a JSONPath as printer columns use them: fields, indexes, wildcards, and
 * filters such as `[?(@.type=="Ready")]`. Any other path matches nothing.
 */
export function readerOf(path: string): (root: unknown) => unknown {
  const matches = [...path.matchAll(STEP)];
  if (matches.map(([text]) => text).join("") !== path) return () => undefined;
  const steps = matches.map(stepOf);
  return (root) =>
    steps.reduce((values: unknown[], step) => values.flatMap(step), [root]).find((value) => value !== undefined);
}
