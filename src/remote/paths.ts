import type { Kind } from "../kube/kinds.js";
import { splitKey } from "../kube/metadata.js";
import { badRequest } from "../kube/status.js";

/** URL parsing would resolve these, and so address another object or a whole collection. */
function segment(name: string): string {
  if (name === "" || name === "." || name === "..") throw badRequest(`"${name}" is not a valid name`);
  return encodeURIComponent(name);
}

export function versionPath(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

export function collectionPath(kind: Kind, namespace?: string): string {
  const scope = kind.namespaced && namespace ? `/namespaces/${segment(namespace)}` : "";
  return `${versionPath(kind.apiVersion)}${scope}/${kind.plural}`;
}

export function objectPath(kind: Kind, key: string, subresource?: string): string {
  const { namespace, name } = splitKey(key);
  return `${collectionPath(kind, namespace)}/${segment(name)}${subresource ? `/${subresource}` : ""}`;
}
