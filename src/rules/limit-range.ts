import * as kinds from "../kube/kinds.js";
import type { Container, KubeObject, ResourceList } from "../kube/objects.js";
import { compareQuantities } from "../kube/quantity.js";

export interface Limit {
  type: string;
  min?: ResourceList;
  max?: ResourceList;
  default?: ResourceList;
  defaultRequest?: ResourceList;
}

export interface LimitRange extends KubeObject {
  spec: { limits?: Limit[] };
}

export const LimitRanges = kinds.LimitRanges as kinds.Kind<LimitRange>;

/** How the resources go against a limit, in the API server's words. */
export function breaches(
  { type, min = {}, max = {} }: Limit,
  resources: Container["resources"],
  capped: "request" | "limit",
): string[] {
  const check = (bound: string, list: ResourceList, side: string, sign: number): string[] =>
    Object.entries(list).flatMap(([name, limit]) => {
      const given = resources?.[side === "limit" ? "limits" : "requests"]?.[name];
      const rule = `${bound} ${name} usage per ${type} is ${limit}`;
      if (given === undefined) return `${rule}.  No ${side} is specified`;
      return compareQuantities(given, limit) === sign ? `${rule}, but ${side} is ${given}` : [];
    });
  return [...check("minimum", min, "request", -1), ...check("maximum", max, capped, 1)];
}
