import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Attributes, holds, recordsIn, stringOf, UNKNOWN } from "./read.js";

/* A helm_release's values, as flags for Helm. What may be secret goes in a file, since any user can read a command line. */

interface Setting {
  name: string;
  value: string | typeof UNKNOWN;
  type: string;
}

/** Helm gives these a type, and they are too short to hide anything. */
const TYPED = /^(true|false|null|\d{1,3})$/i;
const SEVERAL = /^\{|(?<!\\),/;

/** Of two with one name, the later counts. */
function settingsOf(release: Attributes): Setting[] {
  const all = ["set", "set_list", "set_sensitive"].flatMap((attribute) =>
    recordsIn(release[attribute]).map(({ name, value, type }): Setting => {
      const text = Array.isArray(value) ? `{${value.filter((item) => typeof item === "string")}}` : stringOf(value);
      // Only --set can take such a text apart, and a secret may not go there.
      const isWithheld = attribute === "set_sensitive" && SEVERAL.test(text);
      return {
        name: stringOf(name),
        value: isWithheld || holds(value, UNKNOWN) ? UNKNOWN : text,
        type: stringOf(type),
      };
    }),
  );
  return [...new Map(all.map((setting) => [setting.name, setting])).values()];
}

/** The names of the single values that are not known until apply. */
export function unknownSettingsOf(release: Attributes): string[] {
  return settingsOf(release).flatMap(({ name, value }) => (value === UNKNOWN ? name : []));
}

/** The attributes that leave open even which values there will be. */
export function openAttributesOf(release: Attributes): string[] {
  const isOpen = (value: unknown): boolean =>
    value === UNKNOWN ||
    (Array.isArray(value) && (value.includes(UNKNOWN) || recordsIn(value).some(({ name }) => name === UNKNOWN)));
  return [
    ...["values", "set", "set_list", "set_sensitive"].filter((attribute) => isOpen(release[attribute])),
    ...(release.set_wo_revision ? ["set_wo"] : []),
  ];
}

export async function valueFlags(
  release: Attributes,
  folder: string,
  suppose: (name: string) => string,
): Promise<string[]> {
  let count = 0;
  const saved = async (text: string): Promise<string> => {
    const file = join(folder, `values-${count++}`);
    await writeFile(file, text, { mode: 0o600 });
    return file;
  };
  const flags: string[] = [];
  for (const document of Array.isArray(release.values) ? release.values : [])
    if (stringOf(document)) flags.push(`--values=${await saved(document)}`);
  for (const { name, value: given, type } of settingsOf(release)) {
    const value = given === UNKNOWN ? suppose(name) : given;
    const isText = type === "string" && given !== UNKNOWN;
    // A literal is YAML, under a name whose dots lead nowhere.
    if (type === "literal") flags.push(`--values=${await saved(`${name}: ${value}`)}`);
    else if (value === "" || TYPED.test(value) || SEVERAL.test(value))
      flags.push(`--set${isText ? "-string" : ""}=${name}=${value}`);
    else if (/^-?[1-9]\d*$/.test(value) && !isText && /^[\w.-]+$/.test(name))
      flags.push(`--values=${await saved(name.split(".").reduceRight((inner, key) => `{"${key}": ${inner}}`, value))}`);
    else flags.push(`--set-file=${name}=${await saved(value.replace(/\\(.)/gs, "$1"))}`);
  }
  return flags;
}
