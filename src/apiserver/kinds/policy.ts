import { qualifiedName } from "../../kube/formats.js";
import type { PodDisruptionBudget, ResourceQuota } from "../../kube/objects.js";
import { compareQuantities } from "../../kube/quantity.js";
import type { Limit, LimitRange } from "../../rules/limit-range.js";
import type { Behaviour } from "../resource.js";
import { AGE, count, text } from "../tables/columns.js";
import { validateLabelSelector } from "../validation/selectors.js";
import { validateIntOrPercent } from "../validation/workloads.js";

const UNQUALIFIED_QUOTAS =
  /^(((requests|limits)\.)?(cpu|memory|ephemeral-storage)|(requests\.)?hugepages-.+|requests\.storage|pods|services(\.nodeports|\.loadbalancers)?|replicationcontrollers|resourcequotas|secrets|configmaps|persistentvolumeclaims)$/;

function usageText({ status: { hard = {}, used = {} } = {} }: ResourceQuota, ofLimits: boolean): string {
  const names = Object.keys(hard).filter((name) => name.startsWith("limits.") === ofLimits);
  return names
    .sort()
    .map((name) => `${name}: ${used[name] ?? "0"}/${hard[name]}`)
    .join(", ");
}

export const quotaBehaviour: Behaviour<ResourceQuota> = {
  validate({ spec }, at, old) {
    for (const [name, quantity] of Object.entries(spec?.hard ?? {})) {
      const here = at.child("spec.hard").item(name);
      here.matches(name, qualifiedName);
      if (!name.includes("/") && !UNQUALIFIED_QUOTAS.test(name)) {
        here.invalid(name, "must be a standard resource type or fully qualified");
        here.invalid(name, "must be a standard resource for quota");
      }
      if (quantity.startsWith("-")) here.invalid(quantity, "must be greater than or equal to 0");
    }
    if (old) at.child("spec.scopes").unchanged(spec?.scopes, old.spec?.scopes);
  },
  returnsDeleted: true,
  columns: [text("Request", (quota) => usageText(quota, false)), text("Limit", (quota) => usageText(quota, true)), AGE],
};

function completeLimit(limit: Limit): Limit {
  if (limit.type !== "Container") return limit;
  const defaults = (limit.max ?? limit.default) && { ...limit.max, ...limit.default };
  const defaultRequest = (defaults ?? limit.min ?? limit.defaultRequest) && {
    ...limit.min,
    ...defaults,
    ...limit.defaultRequest,
  };
  return { ...limit, default: defaults, defaultRequest };
}

export const limitRangeBehaviour: Behaviour<LimitRange> = {
  complete: (range) => ({ ...range, spec: { limits: range.spec.limits?.map(completeLimit) } }),
  validate({ spec }, at) {
    at.child("spec.limits").each(spec.limits, ({ type, min = {}, max = {} }, at) => {
      if (type === "PersistentVolumeClaim" && !min.storage && !max.storage) {
        at.child("limits").required("either minimum or maximum storage value is required, but neither was provided");
      }
      for (const [name, most] of Object.entries(max)) {
        const least = Object.hasOwn(min, name) ? min[name] : undefined;
        if (!least || compareQuantities(least, most) <= 0) continue;
        at.child("min").item(name).invalid(least, `min value ${least} is greater than max value ${most}`);
      }
    });
  },
  createsOnUpdate: true,
};

export const budgetBehaviour: Behaviour<PodDisruptionBudget> = {
  validate({ spec }, root) {
    const at = root.child("spec");
    if (spec.minAvailable !== undefined && spec.maxUnavailable !== undefined) {
      at.invalid(spec, "minAvailable and maxUnavailable cannot be both set");
    }
    for (const field of ["minAvailable", "maxUnavailable"] as const) validateIntOrPercent(spec[field], at.child(field));
    validateLabelSelector(spec.selector, at.child("selector"));
    at.child("unhealthyPodEvictionPolicy").oneOf(spec.unhealthyPodEvictionPolicy, ["AlwaysAllow", "IfHealthyBudget"]);
  },
  countsGenerations: true,
  needsVersion: true,
  columns: [
    text("Min Available", "spec.minAvailable", "N/A"),
    text("Max Unavailable", "spec.maxUnavailable", "N/A"),
    count("Allowed Disruptions", "status.disruptionsAllowed"),
    AGE,
  ],
};
