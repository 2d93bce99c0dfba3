import { timestamp } from "../kube/clock.js";
import { isTrue, withCondition } from "../kube/conditions.js";
import { annotationOf, controllerOf } from "../kube/metadata.js";
import type { Condition, Container, ContainerState, ContainerStatus, Pod, PodStatus } from "../kube/objects.js";
import type { Machine } from "./machines.js";

/** No image runs, so this annotation says how a pod behaves: `running`, `unready`, `succeeded` or `failed`. */
export const STATE_ANNOTATION = "stowage/state";
const RUNTIME = "stowage://";

export type Stage =
  | { is: "waiting"; reason: "ContainerCreating" | "CreateContainerConfigError"; message?: string }
  | { is: "running" | "unready" | "succeeded" }
  | { is: "failed"; reason?: string; message?: string };

/** How a pod goes on once its volumes are mounted. */
export function stageOnceMounted(pod: Pod): Stage {
  const asked = annotationOf(pod, STATE_ANNOTATION);
  if (asked === "running" || asked === "unready" || asked === "succeeded" || asked === "failed") return { is: asked };
  const runsOnce =
    controllerOf(pod)?.kind === "Job" || (annotationOf(pod, "helm.sh/hook") && pod.spec.restartPolicy !== "Always");
  return { is: runsOnce ? "succeeded" : "running" };
}

/** Whether the pod was started by another kubelet, before its cluster was saved. */
export function isInherited(pod: Pod): boolean {
  return pod.status?.phase === "Running" && !pod.status.containerStatuses?.[0]?.containerID?.startsWith(RUNTIME);
}

function containerStatus(
  container: Container,
  previous: ContainerStatus | undefined,
  stage: Stage,
  bootId: string,
  now: string,
): ContainerStatus {
  const { name, image } = container;
  const base = {
    name,
    image,
    imageID: "",
    ready: false,
    started: false,
    restartCount: previous?.restartCount ?? 0,
    lastState: previous?.lastState ?? {},
  };
  if (stage.is === "waiting")
    return {
      ...base,
      containerID: previous?.containerID,
      state: { waiting: { reason: stage.reason, message: stage.message } },
    };

  const containerID = `${RUNTIME}${bootId}/${name}`;
  if (stage.is === "succeeded" || stage.is === "failed") {
    const [exitCode, reason] = stage.is === "succeeded" ? [0, "Completed"] : [1, "Error"];
    const terminated = previous?.state?.terminated ?? {
      exitCode,
      reason,
      startedAt: previous?.state?.running?.startedAt ?? now,
      finishedAt: now,
    };
    return { ...base, containerID, state: { terminated } };
  }
  const restarted =
    previous?.containerID !== undefined && (previous.containerID !== containerID || previous.image !== image);
  const state: ContainerState = { running: (restarted ? undefined : previous?.state?.running) ?? { startedAt: now } };
  return {
    ...base,
    containerID,
    state,
    started: true,
    ready: stage.is === "running",
    restartCount: base.restartCount + Number(restarted),
  };
}

function conditionsAt(pod: Pod, stage: Stage, nowMs: number): Condition[] {
  const ended = stage.is === "succeeded" || stage.is === "failed";
  const names = pod.spec.containers.map(({ name }) => name).join(" ");
  const whyNot = ended
    ? { reason: stage.is === "succeeded" ? "PodCompleted" : "PodFailed" }
    : { reason: "ContainersNotReady", message: `containers with unready status: [${names}]` };
  const containers: Omit<Condition, "type"> =
    stage.is === "running" ? { status: "True" } : { status: "False", ...whyNot };
  const gated =
    stage.is === "running" && pod.spec.readinessGates?.some(({ conditionType }) => !isTrue(pod, conditionType));
  const wanted: Condition[] = [
    { type: "PodReadyToStartContainers", status: stage.is === "waiting" || ended ? "False" : "True" },
    { type: "Initialized", status: stage.is === "waiting" && pod.spec.initContainers?.length ? "False" : "True" },
    { type: "Ready", ...(gated ? { status: "False", reason: "ReadinessGatesNotReady" } : containers) },
    { type: "ContainersReady", ...containers },
    { type: "PodScheduled", status: "True" },
  ];
  let conditions = pod.status?.conditions ?? [];
  for (const condition of wanted) {
    conditions = withCondition(
      conditions,
      {
        ...conditions.find(({ type }) => type === condition.type),
        reason: undefined,
        message: undefined,
        ...condition,
      },
      nowMs,
    );
  }
  return conditions;
}

export function statusAt(
  pod: Pod,
  stage: Stage,
  machine: Machine,
  podIP: string | undefined,
  nowMs: number,
): PodStatus {
  const { status, spec } = pod;
  const now = timestamp(nowMs);
  const statusOf = (container: Container, known: ContainerStatus[] | undefined, at: Stage): ContainerStatus =>
    containerStatus(
      container,
      known?.find(({ name }) => name === container.name),
      at,
      machine.bootId,
      now,
    );
  const initStatusOf = (container: Container): ContainerStatus => {
    if (stage.is === "waiting" || container.restartPolicy === "Always")
      return statusOf(container, status?.initContainerStatuses, stage);
    return { ...statusOf(container, status?.initContainerStatuses, { is: "succeeded" }), ready: true };
  };
  const phases = {
    waiting: status?.phase ?? "Pending",
    running: "Running",
    unready: "Running",
    succeeded: "Succeeded",
    failed: "Failed",
  } as const;
  return {
    ...status,
    phase: phases[stage.is],
    ...(stage.is === "failed" && { reason: stage.reason, message: stage.message }),
    observedGeneration: pod.metadata.generation,
    conditions: conditionsAt(pod, stage, nowMs),
    startTime: status?.startTime ?? now,
    hostIP: machine.address,
    hostIPs: [{ ip: machine.address }],
    podIP,
    podIPs: podIP ? [{ ip: podIP }] : undefined,
    initContainerStatuses: spec.initContainers?.map(initStatusOf),
    containerStatuses: spec.containers.map((container) => statusOf(container, status?.containerStatuses, stage)),
  };
}
