import { resourceOf } from "../kube/kinds.js";
import type { KubeObject, PersistentVolumeClaim, Pod, ResourceList, ResourceQuota, Service } from "../kube/objects.js";
import { guessKind } from "../kube/plural.js";
import { hasFinished } from "../kube/pods.js";
import {
  type Amount,
  addAmounts,
  compareQuantities,
  formatQuantity,
  parseQuantity,
  roundUp,
} from "../kube/quantity.js";
import { classNameOf } from "./storage-class.js";

export type Usage = Map<string, Amount>;
type Scope = { scopeName: string; operator: string; values?: string[] };

/** Core resources that a quota may also count by their bare name. */
const COUNTED_BY_NAME = [
  "configmaps",
  "persistentvolumeclaims",
  "replicationcontrollers",
  "resourcequotas",
  "secrets",
  "services",
];
const NOTHING: Amount = { nanos: 0n, format: "decimal" };
const ONE = parseQuantity("1");

/**
 * What one object is charged against a quota of its namespace, under the names that the quota limits.
 * Pass `resource` ("widgets.example.com") for a custom kind, whose plural cannot always be guessed.
 */
export function usageOf(object: KubeObject, quota: ResourceQuota, resource = resourceOf(guessKind(object))): Usage {
  if (!scopesOf(quota).every((scope) => isInScope(object, resource, scope))) return new Map();
  const charges: [string, Amount][] = [[`count/${resource}`, ONE]];
  if (COUNTED_BY_NAME.includes(resource)) charges.push([resource, ONE]);
  if (resource === "persistentvolumeclaims") charges.push(...claimCharges(object as PersistentVolumeClaim));
  if (resource === "services") charges.push(...serviceCharges(object as Service));
  if (resource === "pods") charges.push(...podCharges(object as Pod));
  const limited = { ...quota.status?.hard, ...quota.spec?.hard };
  return new Map(charges.filter(([name]) => Object.hasOwn(limited, name)));
}

function listOf(amounts: (readonly [string, Amount])[]): ResourceList {
  return Object.fromEntries(amounts.map(([key, amount]) => [key, formatQuantity(amount)]));
}

/** What a quota would count as used after these charges, or why it refuses them. */
export function chargedTo(quota: ResourceQuota, increases: [string, Amount][]): ResourceList | string {
  const { hard = {}, used = {} } = quota.status ?? {};
  const totals = increases.map(([key, amount]) => [key, addAmounts(parseQuantity(used[key] ?? "0"), amount)] as const);
  const exceeded = totals.filter(([key, total]) => total.nanos > parseQuantity(hard[key] ?? "0").nanos);
  if (exceeded.length === 0) return listOf(totals);
  const show = (list: ResourceList): string => exceeded.map(([key]) => `${key}=${list[key]}`).join(",");
  const amounts = `requested: ${show(listOf(increases))}, used: ${show(used)}, limited: ${show(hard)}`;
  return `exceeded quota: ${quota.metadata.name}, ${amounts}`;
}

/** A claim whose expansion is being taken back is charged what was allocated, until that shrinks too. */
function claimCharges(claim: PersistentVolumeClaim): [string, Amount][] {
  const requested = claim.spec.resources.requests.storage;
  const allocated = claim.status?.allocatedResources?.storage ?? requested;
  const size = parseQuantity(compareQuantities(allocated, requested) > 0 ? allocated : requested);
  const storage = roundUp(size, ONE.nanos);
  const prefix = `${classNameOf(claim)}.storageclass.storage.k8s.io/`;
  return [
    ["requests.storage", storage],
    [`${prefix}requests.storage`, storage],
    [`${prefix}persistentvolumeclaims`, ONE],
  ];
}

function serviceCharges({ spec }: Service): [string, Amount][] {
  const nodePorts = spec.ports?.filter(({ nodePort }) => nodePort).length ?? 0;
  return [
    ["services.loadbalancers", spec.type === "LoadBalancer" ? ONE : NOTHING],
    ["services.nodeports", parseQuantity(String(nodePorts))],
  ];
}

function podCharges(pod: Pod): [string, Amount][] {
  if (hasFinished(pod)) return [];
  const charges: [string, Amount][] = [["pods", ONE]];
  for (const [name, amount] of podTotals(pod, "requests")) charges.push([name, amount], [`requests.${name}`, amount]);
  for (const [name, amount] of podTotals(pod, "limits")) charges.push([`limits.${name}`, amount]);
  return charges;
}

/** The most that a pod needs at once: its containers and sidecars, or one init container and the sidecars before it. */
function podTotals({ spec }: Pod, side: "requests" | "limits"): Usage {
  const running: Usage = new Map();
  const peak: Usage = new Map();
  for (const container of [...(spec.initContainers ?? []), ...spec.containers]) {
    const stays = container.restartPolicy === "Always" || spec.containers.includes(container);
    for (const [name, quantity] of Object.entries(container.resources?.[side] ?? {})) {
      const total = addAmounts(running.get(name) ?? NOTHING, parseQuantity(quantity));
      if (stays) running.set(name, total);
      if (total.nanos >= (peak.get(name) ?? NOTHING).nanos) peak.set(name, total);
    }
  }
  return peak;
}

/** A pod that asks for no processor or memory at all. */
export function isBestEffort({ spec }: Pod): boolean {
  return [...(spec.initContainers ?? []), ...spec.containers]
    .flatMap(({ resources }) => [resources?.requests, resources?.limits])
    .every((list) => (list?.cpu ?? "0") === "0" && (list?.memory ?? "0") === "0");
}

function scopesOf({ spec }: ResourceQuota): Scope[] {
  const named = spec?.scopes?.map((scopeName) => ({ scopeName, operator: "Exists" })) ?? [];
  return [...named, ...(spec?.scopeSelector?.matchExpressions ?? [])];
}

function meetsScope(value: string | undefined, { operator, values = [] }: Scope): boolean {
  if (operator === "Exists" || operator === "DoesNotExist") return (operator === "Exists") === !!value;
  return (operator === "In") === (!!value && values.includes(value));
}

function isInScope(object: KubeObject, resource: string, scope: Scope): boolean {
  if (resource === "persistentvolumeclaims" && scope.scopeName === "VolumeAttributesClass") {
    const { spec, status } = object as PersistentVolumeClaim;
    const classes = [spec.volumeAttributesClassName, status?.currentVolumeAttributesClassName].filter(Boolean);
    return classes.length > 0 ? classes.some((name) => meetsScope(name, scope)) : meetsScope(undefined, scope);
  }
  if (resource !== "pods") return false;
  const pod = object as Pod & { spec: { priorityClassName?: string } };
  switch (scope.scopeName) {
    case "Terminating":
    case "NotTerminating":
      return (pod.spec.activeDeadlineSeconds !== undefined) === (scope.scopeName === "Terminating");
    case "BestEffort":
    case "NotBestEffort":
      return isBestEffort(pod) === (scope.scopeName === "BestEffort");
    case "PriorityClass":
      return meetsScope(pod.spec.priorityClassName, scope);
    case "CrossNamespacePodAffinity":
      return reachesOtherNamespaces(pod);
    default:
      return false;
  }
}

function reachesOtherNamespaces({ spec }: Pod): boolean {
  return [spec.affinity?.podAffinity, spec.affinity?.podAntiAffinity]
    .flatMap((affinity) => [
      ...(affinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
      ...(affinity?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map((term) => term.podAffinityTerm),
    ])
    .some((term) => term.namespaces || term.namespaceSelector);
}
