import { Quotas } from "../../kube/kinds.js";
import type { KubeObject, Pod, ResourceQuota } from "../../kube/objects.js";
import type { Amount } from "../../kube/quantity.js";
import { forbidden } from "../../kube/status.js";
import { chargedTo, usageOf } from "../../rules/quota.js";
import { byNamespace } from "../../store/collection.js";
import type { Write } from "../resource.js";

const MUST_BE_STATED = /^(?:(requests|limits)\.)?(cpu|memory)$/;

/**
 * Charges a write to each quota of its namespace, or refuses it. The charge is stored in the quota's
 * status by the same transaction, so concurrent writes cannot overdraw it.
 */
export function chargeQuotas(object: KubeObject, old: KubeObject | undefined, write: Write): void {
  const { resource, transaction } = write;
  const { namespace, name } = object.metadata;
  if (!namespace || resource.collection === "events") return;
  for (const quota of transaction.find<ResourceQuota>(Quotas.plural, byNamespace, namespace)) {
    const { hard = {}, used = {} } = quota.status ?? {};
    const refuse = (why: string): Error => forbidden(resource, name, why);
    if (!old && resource.collection === "pods") {
      const unstated = unstatedResources(object as Pod, quota);
      if (unstated) throw refuse(`failed quota: ${quota.metadata.name}: must specify ${unstated}`);
    }
    const increases = increasesOf(object, old, quota, resource.collection).filter(([key]) => key in hard);
    if (increases.length === 0) continue;
    const unknown = increases.filter(([key]) => !(key in used)).map(([key]) => key);
    if (unknown.length > 0) throw refuse(`status unknown for quota: ${quota.metadata.name}, resources: ${unknown}`);

    const totals = chargedTo(quota, increases);
    if (typeof totals === "string") throw refuse(totals);
    transaction.put(Quotas.plural, { ...quota, status: { hard, used: { ...used, ...totals } } });
  }
}

function increasesOf(
  object: KubeObject,
  old: KubeObject | undefined,
  quota: ResourceQuota,
  resource: string,
): [string, Amount][] {
  const before = old && usageOf(old, quota, resource);
  return [...usageOf(object, quota, resource)]
    .map(([key, { nanos, format }]): [string, Amount] => [
      key,
      { nanos: nanos - (before?.get(key)?.nanos ?? 0n), format },
    ])
    .filter(([, { nanos }]) => nanos > 0n)
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

/** A quota on processor or memory is of no use unless every container says how much it takes. */
function unstatedResources(pod: Pod, quota: ResourceQuota): string {
  const counting = { ...quota, status: { hard: { pods: "1" } } };
  if (!usageOf(pod, counting).has("pods")) return "";
  const containers = [...pod.spec.containers, ...(pod.spec.initContainers ?? [])];
  return Object.keys(quota.status?.hard ?? {})
    .sort()
    .flatMap((key) => {
      const [, side, name] = MUST_BE_STATED.exec(key) ?? [];
      const silent = containers.filter(
        ({ resources }) => name && !resources?.[side === "limits" ? side : "requests"]?.[name],
      );
      return silent.length > 0 ? `${key} for: ${silent.map((container) => container.name).sort()}` : [];
    })
    .join("; ");
}
