import { withCondition } from "../../kube/conditions.js";
import { fieldOf, sameJson, valueAt } from "../../kube/json.js";
import { TaintKey } from "../../kube/names.js";
import type { Container, KubeObject, Pod, PodSpec, Toleration } from "../../kube/objects.js";
import { hasFinished } from "../../kube/pods.js";
import { compareQuantities } from "../../kube/quantity.js";
import { isBestEffort } from "../../rules/quota.js";
import { enforceContainerLimits, mapContainers, withDefaultResources } from "../admission/limit-ranges.js";
import type { Behaviour, Write } from "../resource.js";
import { POD_COLUMNS } from "../tables/pod-columns.js";
import type { Field } from "../validation/field.js";
import { validatePodSpec } from "../validation/pod-spec.js";

const DEFAULT_TOLERATION_SECONDS = 300;
const SYSTEM_PRIORITIES: Record<string, number> = {
  "system-cluster-critical": 2_000_000_000,
  "system-node-critical": 2_000_001_000,
};
const UPDATABLE =
  "`spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

/** A pod gets these defaults, while a pod template does not. */
function complete(pod: Pod): Pod {
  const lacksRequest = ({ resources }: Container): boolean =>
    Object.keys(resources?.limits ?? {}).some((name) => !resources?.requests?.[name]);
  const withRequests = (container: Container): Container => {
    const { resources } = container;
    if (!lacksRequest(container)) return container;
    return { ...container, resources: { ...resources, requests: { ...resources?.limits, ...resources?.requests } } };
  };
  const needsRequests = pod.spec.containers?.some(lacksRequest) || pod.spec.initContainers?.some(lacksRequest);
  const completed = needsRequests ? mapContainers(pod, withRequests) : pod;
  if (fieldOf(pod.spec, "enableServiceLinks") !== undefined) return completed;
  return { ...completed, spec: { ...completed.spec, enableServiceLinks: true } as PodSpec };
}

function withDefaultTolerations(tolerations: Toleration[] = []): Toleration[] {
  const isTolerated = (taint: string): boolean =>
    tolerations.some(({ key, effect }) => (!key || key === taint) && (!effect || effect === "NoExecute"));
  const added = [TaintKey.notReady, TaintKey.unreachable]
    .filter((key) => !isTolerated(key))
    .map(
      (key): Toleration => ({
        key,
        operator: "Exists",
        effect: "NoExecute",
        tolerationSeconds: DEFAULT_TOLERATION_SECONDS,
      }),
    );
  return [...tolerations, ...added];
}

function qosClassOf(pod: Pod): string {
  if (isBestEffort(pod)) return "BestEffort";
  const isFixed = ({ resources }: Container): boolean =>
    ["cpu", "memory"].every((name) => {
      const [limit = "0", request = "0"] = [resources?.limits?.[name], resources?.requests?.[name]];
      return limit !== "0" && compareQuantities(limit, request) === 0;
    });
  return [...pod.spec.containers, ...(pod.spec.initContainers ?? [])].every(isFixed) ? "Guaranteed" : "Burstable";
}

function priorityOf(spec: PodSpec, { transaction }: Write): { priority: unknown; preemptionPolicy: unknown } {
  const name = String(fieldOf(spec, "priorityClassName") ?? "");
  const priorityClass = transaction.get<KubeObject>("priorityclasses.scheduling.k8s.io", name);
  return {
    priority: fieldOf(priorityClass, "value") ?? fieldOf(SYSTEM_PRIORITIES, name) ?? 0,
    preemptionPolicy: fieldOf(priorityClass, "preemptionPolicy") ?? "PreemptLowerPriority",
  };
}

function admit(given: Pod, write: Write): Pod {
  if (!given.spec.containers) return given;
  const pod = withDefaultResources(given, write);
  const account = pod.spec.serviceAccountName ?? "default";
  const spec = {
    ...priorityOf(pod.spec, write),
    ...pod.spec,
    serviceAccount: account,
    serviceAccountName: account,
    tolerations: withDefaultTolerations(pod.spec.tolerations),
  };
  const gated = { type: "PodScheduled", status: "False", reason: "SchedulingGated" } as const;
  const message = "Scheduling is blocked due to non-empty scheduling gates";
  const conditions = spec.schedulingGates && withCondition([], { ...gated, message }, write.nowMs);
  const status = { phase: "Pending", qosClass: qosClassOf(pod), conditions } as const;
  return { ...pod, spec, status };
}

function validateUpdate(spec: PodSpec, old: PodSpec, at: Field): void {
  if (spec.containers?.length !== old.containers.length) {
    at.child("containers").forbidden("pod updates may not add or remove containers");
    return;
  }
  if (
    (spec.activeDeadlineSeconds ?? Number.POSITIVE_INFINITY) > (old.activeDeadlineSeconds ?? Number.POSITIVE_INFINITY)
  ) {
    const why = spec.activeDeadlineSeconds
      ? "must be less than or equal to previous value"
      : "must not update from a positive integer to nil value";
    at.child("activeDeadlineSeconds").invalid(spec.activeDeadlineSeconds, why);
  }
  const isKept = (before: Toleration): boolean =>
    spec.tolerations?.some((now) => sameJson(now, { ...before, tolerationSeconds: now.tolerationSeconds })) ?? false;
  if (!(old.tolerations ?? []).every(isKept)) {
    at.child("tolerations").forbidden("existing toleration can not be modified except its tolerationSeconds");
  }
  at.child("schedulingGates").each(spec.schedulingGates, ({ name }, at) => {
    if (old.schedulingGates?.some((gate) => gate.name === name)) return;
    at.child("name").forbidden(`only deletion is allowed, but found new scheduling gate '${name}'`);
  });
  const fixedPart = ({ containers, initContainers, nodeSelector, affinity, ...rest }: PodSpec): object => ({
    ...rest,
    images: [containers, initContainers].map((list) => list?.map((container) => ({ ...container, image: undefined }))),
    placement: old.schedulingGates ? undefined : { nodeSelector, affinity },
    activeDeadlineSeconds: undefined,
    tolerations: undefined,
    schedulingGates: undefined,
  });
  if (!sameJson(fixedPart(spec), fixedPart(old)))
    at.forbidden(`pod updates may not change fields other than ${UPDATABLE}`);
}

const SELECTABLE = [
  "spec.nodeName",
  "spec.restartPolicy",
  "spec.schedulerName",
  "spec.serviceAccountName",
  "status.phase",
  "status.podIP",
  "status.nominatedNodeName",
];

export const podBehaviour: Behaviour<Pod> = {
  complete,
  prepare: (pod, old, write) => (old ? pod : admit(pod, write)),
  prepareStatus(pod, old) {
    const qosClass = fieldOf(old.status, "qosClass");
    return fieldOf(pod.status, "qosClass") === qosClass
      ? pod
      : { ...pod, status: { ...pod.status, qosClass } as Pod["status"] };
  },
  validate({ spec }, at, old) {
    if (sameJson(spec, old?.spec)) return;
    validatePodSpec(spec, at.child("spec"));
    if (old) validateUpdate(spec, old.spec, at.child("spec"));
  },
  guard(pod, old, write) {
    if (!old) enforceContainerLimits(pod, write);
  },
  gracePeriodSeconds(pod, requested) {
    if (!pod.spec.nodeName || hasFinished(pod)) return 0;
    const seconds = requested ?? pod.spec.terminationGracePeriodSeconds ?? 0;
    return seconds < 0 ? 1 : seconds;
  },
  countsGenerations: true,
  returnsDeleted: true,
  columns: POD_COLUMNS,
  selectableFields: {
    ...Object.fromEntries(SELECTABLE.map((path) => [path, (pod: Pod) => valueAt(pod, path.split("."))])),
    "spec.hostNetwork": ({ spec }) => spec.hostNetwork ?? false,
  },
};
