import { conditionOf, isTrue } from "../../kube/conditions.js";
import { isTerminating } from "../../kube/metadata.js";
import type { ContainerStatus, Pod } from "../../kube/objects.js";
import { hasFinished } from "../../kube/pods.js";
import { AGE, type Column, NONE, since, text, wide } from "./columns.js";

function sidecarsOf({ spec }: Pod): string[] {
  return spec.initContainers?.filter(({ restartPolicy }) => restartPolicy === "Always").map(({ name }) => name) ?? [];
}

/** The containers that run for as long as the pod does. */
function lastingStatuses(pod: Pod): ContainerStatus[] {
  const sidecars = pod.status?.initContainerStatuses?.filter(({ name }) => sidecarsOf(pod).includes(name));
  return [...(sidecars ?? []), ...(pod.status?.containerStatuses ?? [])];
}

function troubleOf({ state }: ContainerStatus): string | undefined {
  if (state?.terminated) return state.terminated.reason ?? `ExitCode:${state.terminated.exitCode}`;
  return state?.waiting?.reason;
}

function initialisation(pod: Pod): string | undefined {
  const statuses = pod.status?.initContainerStatuses ?? [];
  const current = statuses.find(
    ({ name, started, state }) => state?.terminated?.exitCode !== 0 && !(started && sidecarsOf(pod).includes(name)),
  );
  if (!current || isTrue(pod, "Initialized")) return undefined;
  const trouble = troubleOf(current);
  const progress = `${statuses.indexOf(current)}/${pod.spec.initContainers?.length}`;
  return `Init:${trouble && trouble !== "PodInitializing" ? trouble : progress}`;
}

function statusOf(pod: Pod): string | undefined {
  const { phase, reason, containerStatuses = [] } = pod.status ?? {};
  if (isTerminating(pod) && reason === "NodeLost") return "Unknown";
  if (isTerminating(pod) && !hasFinished(pod)) return "Terminating";
  if (conditionOf(pod, "PodScheduled")?.reason === "SchedulingGated") return "SchedulingGated";
  const shown = initialisation(pod) ?? containerStatuses.map(troubleOf).find(Boolean) ?? reason ?? phase;
  if (shown !== "Completed" || !containerStatuses.some(({ ready, state }) => ready && state?.running)) return shown;
  return isTrue(pod, "Ready") ? "Running" : "NotReady";
}

function restartsOf(pod: Pod, nowMs: number): string {
  const statuses = lastingStatuses(pod);
  const total = statuses.reduce((sum, { restartCount }) => sum + restartCount, 0);
  const latest = statuses
    .flatMap(({ lastState }) => lastState?.terminated?.finishedAt ?? [])
    .sort()
    .at(-1);
  return total > 0 && latest ? `${total} (${since(latest, nowMs)} ago)` : String(total);
}

function gatesOf(pod: Pod): string | undefined {
  const gates = pod.spec.readinessGates;
  return gates && `${gates.filter(({ conditionType }) => isTrue(pod, conditionType)).length}/${gates.length}`;
}

export const POD_COLUMNS: Column<Pod>[] = [
  text("Ready", (pod) => {
    const ready = lastingStatuses(pod).filter(({ ready, state }) => ready && state?.running);
    return `${ready.length}/${pod.spec.containers.length + sidecarsOf(pod).length}`;
  }),
  text("Status", statusOf),
  text("Restarts", restartsOf),
  AGE,
  wide(text("IP", "status.podIP", NONE)),
  wide(text("Node", "spec.nodeName", NONE)),
  wide(text("Nominated Node", "status.nominatedNodeName", NONE)),
  wide(text("Readiness Gates", gatesOf, NONE)),
];
