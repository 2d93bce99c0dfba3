import type { Kind } from "./kinds.js";
import type { KubeObject } from "./objects.js";

/** An object's kind, with the plural guessed. The guess is right for every built-in kind. */
export function guessKind({ apiVersion, kind, metadata }: KubeObject): Kind {
  const singular = kind.toLowerCase();
  const stem = singular.replace(/(?<=[^aeiou])y$/, "ie").replace(/(s|x|ch|sh)$/, "$1e");
  return {
    apiVersion,
    kind,
    plural: singular === "endpoints" ? singular : `${stem}s`,
    namespaced: !!metadata.namespace,
  };
}
