import {
  Claims,
  ConfigMaps,
  Namespaces,
  Pods,
  Revisions,
  StatefulSets,
  StorageClasses,
  Volumes,
} from "../../src/kube/kinds.js";

export const KINDS = {
  namespace: Namespaces,
  class: StorageClasses,
  volume: Volumes,
  claim: Claims,
  set: StatefulSets,
  revision: Revisions,
  pod: Pods,
  configmap: ConfigMaps,
};

export type KindName = keyof typeof KINDS;

/** Stands for the sequence's namespace, which also starts the names of its volumes and classes. */
export const OWN = "$own";
/** Stands for the present resourceVersion of an operation's object. */
export const PRESENT_VERSION = "$version";

/** Stands for the UID that an object has, or last had, on the cluster that gets the request. */
export function uidOf(kind: KindName, name: string): string {
  return `$uid(${kind}/${name})`;
}

/** One request, in a form that suits any cluster and any namespace. */
export interface Operation {
  /** The body of an `update` is what it changes in the object before it puts that back. */
  verb: "create" | "update" | "merge" | "json" | "strategic" | "apply" | "delete";
  kind: KindName;
  name: string;
  body: object;
  subresource?: "status" | "scale";
  query?: Record<string, string | boolean>;
}

export interface Answer {
  code: number;
  reason?: string;
  message?: string;
}

export function describe({ verb, kind, name, subresource, query, body }: Operation): string {
  const parameters = query
    ? `?${Object.entries(query)
        .map((pair) => pair.join("="))
        .join("&")}`
    : "";
  return `${verb} ${kind}/${name}${subresource ? `/${subresource}` : ""}${parameters} ${JSON.stringify(body)}`;
}
