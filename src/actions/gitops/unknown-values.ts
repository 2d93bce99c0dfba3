import { fieldOf, isRecord, textOf, valueAt } from "../../kube/json.js";
import type { KubeObject } from "../../kube/objects.js";
import { holdsUnknown, type KnownSecret } from "../../tools/deploying/deployer.js";

/* A manifest may hold stand-ins for values that only a Secret has. */

/** The manifest, with the object's own value in place of each stand-in. */
export function filledFrom(live: unknown, wanted: unknown): unknown {
  if (!holdsUnknown(wanted)) return wanted;
  if (typeof wanted === "string") return live ?? wanted;
  if (Array.isArray(wanted)) {
    const items: unknown[] = Array.isArray(live) ? live : [];
    const twinOf = (item: unknown, index: number): unknown => {
      const name = fieldOf(item, "name");
      return name === undefined || holdsUnknown(name)
        ? items[index]
        : items.find((each) => fieldOf(each, "name") === name);
    };
    return wanted.map((item, index) => filledFrom(twinOf(item, index), item));
  }
  return Object.fromEntries(
    Object.entries(wanted as object).map(([key, inner]) => [key, filledFrom(fieldOf(live, key), inner)]),
  );
}

/** Each stand-in with its field. */
export function unknownsIn(value: unknown, field = ""): string[] {
  if (!holdsUnknown(value)) return [];
  if (Array.isArray(value))
    return value.flatMap((item) => unknownsIn(item, `${field}[${textOf(fieldOf(item, "name"))}]`));
  if (!isRecord(value)) return [`${field}=${value}`];
  return Object.entries(value).flatMap(([key, inner]) => unknownsIn(inner, `${field}.${key}`));
}

export function contentsOfSecret(secret: KubeObject): NonNullable<KnownSecret["data"]> {
  const [data, stringData] = ["data", "stringData"].map((field) => Object.entries(valueAt(secret, [field]) ?? {}));
  const texts = [
    ...(data ?? []).map(([key, value]) => [key, Buffer.from(textOf(value), "base64").toString()]),
    ...(stringData ?? []),
  ];
  return Object.fromEntries(texts.map(([key, text]) => [key, holdsUnknown(text) ? undefined : textOf(text)]));
}
