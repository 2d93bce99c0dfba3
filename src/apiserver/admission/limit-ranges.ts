import type { Container, KubeObject, PersistentVolumeClaim, Pod, ResourceList } from "../../kube/objects.js";
import { forbidden } from "../../kube/status.js";
import { breaches, type Limit, type LimitRange } from "../../rules/limit-range.js";
import { byNamespace } from "../../store/collection.js";
import type { Write } from "../resource.js";

function limitsOn(type: string, { metadata }: KubeObject, { transaction }: Write): Limit[] {
  return transaction
    .find<LimitRange>("limitranges", byNamespace, metadata.namespace ?? "")
    .flatMap(({ spec }) => spec.limits ?? [])
    .filter((limit) => limit.type === type);
}

function refuse(faults: string[], { metadata }: KubeObject, { resource }: Write): void {
  if (faults.length === 0) return;
  throw forbidden(resource, metadata.name, faults.length > 1 ? `[${faults.join(", ")}]` : String(faults));
}

export function enforceClaimLimits(claim: PersistentVolumeClaim, write: Write): void {
  const limits = limitsOn("PersistentVolumeClaim", claim, write);
  refuse(
    limits.flatMap((limit) => breaches(limit, claim.spec.resources, "request")),
    claim,
    write,
  );
}

export function enforceContainerLimits(pod: Pod, write: Write): void {
  const containers = [...pod.spec.containers, ...(pod.spec.initContainers ?? [])];
  const limits = limitsOn("Container", pod, write);
  refuse(
    limits.flatMap((limit) => containers.flatMap(({ resources }) => breaches(limit, resources, "limit"))),
    pod,
    write,
  );
}

/** Changes each container, init containers included. */
export function mapContainers(pod: Pod, change: (container: Container) => Container): Pod {
  const { containers, initContainers } = pod.spec;
  return {
    ...pod,
    spec: { ...pod.spec, containers: containers?.map(change), initContainers: initContainers?.map(change) },
  };
}

export function withDefaultResources(pod: Pod, write: Write): Pod {
  const over = (defaults?: ResourceList, given?: ResourceList): ResourceList | undefined =>
    defaults ? { ...defaults, ...given } : given;
  return limitsOn("Container", pod, write).reduce(
    (result, limit) =>
      mapContainers(result, ({ resources, ...container }) => ({
        ...container,
        resources: {
          ...resources,
          limits: over(limit.default, resources?.limits),
          requests: over(limit.defaultRequest, resources?.requests),
        },
      })),
    pod,
  );
}
