import { isRecord } from "../kube/json.js";

/** JSON byte for byte as Go writes a map: keys in order, and the characters of HTML escaped. */
export function goJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(goJson).join(",")}]`;
  if (!isRecord(value)) {
    const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return JSON.stringify(value ?? null).replace(/[<>&\u2028\u2029]/g, escaped);
  }
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys
    .sort()
    .map((key) => `${goJson(key)}:${goJson(value[key])}`)
    .join(",")}}`;
}
