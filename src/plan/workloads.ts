import { valueAt } from "../kube/json.js";
import { CronJobs, DaemonSets, Deployments, Jobs, type Kind, Pods, ReplicaSets, StatefulSets } from "../kube/kinds.js";
import { keyFor } from "../kube/metadata.js";
import type { KubeObject, Pod, PodSpec, StatefulSet } from "../kube/objects.js";
import { claimKeysOf, splitOrdinal } from "../kube/pods.js";
import type { Holdings } from "./fork/origin.js";

export const WORKLOAD_KINDS: Kind[] = [Pods, StatefulSets, Deployments, ReplicaSets, DaemonSets, Jobs, CronJobs];
const POD_SPEC_PATHS = [["spec", "template", "spec"], ["spec", "jobTemplate", "spec", "template", "spec"], ["spec"]];

export function isWorkload({ kind, apiVersion }: KubeObject): boolean {
  return WORKLOAD_KINDS.some((workload) => workload.kind === kind && workload.apiVersion === apiVersion);
}

export function podSpecOf(workload: KubeObject): PodSpec | undefined {
  return POD_SPEC_PATHS.map((path) => valueAt(workload, path) as PodSpec | undefined).find((spec) => spec?.containers);
}

/** The names under which a workload asks for claims: their keys, and for a claim template the key before the ordinal. */
export function claimWishesOf(workload: KubeObject): string[] {
  const { namespace, name } = workload.metadata;
  const templates =
    workload.kind === StatefulSets.kind ? ((workload as StatefulSet).spec.volumeClaimTemplates ?? []) : [];
  const spec = podSpecOf(workload);
  return [
    ...(spec ? claimKeysOf({ ...workload, spec } as Pod) : []),
    ...templates.map(({ metadata }) => `${keyFor(namespace, `${metadata?.name}-${name}`)}-*`),
  ];
}

/** The wishes that a claim would meet. */
export function wishesMetBy(claimKey: string): string[] {
  const parent = splitOrdinal(claimKey)?.parent;
  return parent ? [claimKey, `${parent}-*`] : [claimKey];
}

export function wishesIn(holdings: Holdings): Set<string> {
  return new Set(WORKLOAD_KINDS.flatMap((kind) => holdings.all(kind)).flatMap(claimWishesOf));
}
