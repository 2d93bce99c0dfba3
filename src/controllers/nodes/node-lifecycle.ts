import { timestamp } from "../../kube/clock.js";
import { conditionOf, isTrue, withCondition } from "../../kube/conditions.js";
import { Leases, Nodes, Pods } from "../../kube/kinds.js";
import { keyFor, unlessEmpty } from "../../kube/metadata.js";
import { NODE_LEASE_NAMESPACE, TaintKey } from "../../kube/names.js";
import type { Lease, Node, Pod, Taint } from "../../kube/objects.js";
import { isReady } from "../../kube/pods.js";
import { NODE_GRACE_PERIOD_MS } from "../../rules/node-health.js";
import { type Controller, on, onEach, reading } from "../../runtime/controller.js";
import { because, type Effect, ensure, ensureStatus, note, together, wakeAt, warn } from "../../runtime/effects.js";
import { podsByNode } from "../../runtime/indexes.js";
import { keysFrom, type View } from "../../runtime/view.js";

const MANAGED_TAINTS: string[] = [TaintKey.notReady, TaintKey.unreachable, TaintKey.unschedulable];

function leaseOf(node: Node, view: View): Lease | undefined {
  return view.get(Leases, keyFor(NODE_LEASE_NAMESPACE, node.metadata.name));
}

function markUnreachable(node: Node, nowMs: number): Effect[] {
  const silent = {
    status: "Unknown",
    reason: "NodeStatusUnknown",
    message: "Kubelet stopped posting node status.",
  } as const;
  let conditions = node.status?.conditions;
  for (const type of ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"]) {
    conditions = withCondition(conditions, { ...conditionOf(node, type), type, ...silent }, nowMs);
  }
  const { name } = node.metadata;
  return [
    ...ensureStatus(
      Nodes,
      node,
      { ...node.status, conditions },
      because(`node ${name} has stopped renewing its lease`, node),
    ),
    note(node, "NodeNotReady", `Node ${name} status is now: NodeNotReady`),
  ];
}

function withTaintsForCondition(node: Node, nowMs: number): Node {
  const ready = conditionOf(node, "Ready")?.status;
  const wanted: Taint[] = node.spec?.unschedulable ? [{ key: TaintKey.unschedulable, effect: "NoSchedule" }] : [];
  if (ready !== "True") {
    const key = ready === "Unknown" ? TaintKey.unreachable : TaintKey.notReady;
    wanted.push({ key, effect: "NoSchedule" }, { key, effect: "NoExecute" });
  }
  const same = (a: Taint) => (b: Taint) => a.key === b.key && a.effect === b.effect;
  const kept = (node.spec?.taints ?? []).filter(
    (taint) => !MANAGED_TAINTS.includes(taint.key) || wanted.some(same(taint)),
  );
  const added = wanted
    .filter((taint) => !kept.some(same(taint)))
    .map((taint) => ({ ...taint, timeAdded: timestamp(nowMs) }));
  if (added.length === 0 && kept.length === (node.spec?.taints?.length ?? 0)) return node;
  return { ...node, spec: { ...node.spec, taints: unlessEmpty([...kept, ...added]) } };
}

function reasonForTaintsOf(node: Node): string {
  const { name } = node.metadata;
  if (!isTrue(node, "Ready")) return `node ${name} is tainted for its condition`;
  const wasDown = node.spec?.taints?.some(({ key }) => key === TaintKey.unreachable || key === TaintKey.notReady);
  if (wasDown) return `node ${name} is Ready again, so its taints are lifted`;
  return `node ${name} is ${node.spec?.unschedulable ? "cordoned" : "no longer cordoned"}`;
}

function markUnready(pod: Pod, node: Node, nowMs: number): Effect[] {
  const conditions = withCondition(pod.status?.conditions, { type: "Ready", status: "False" }, nowMs);
  return [
    ...ensureStatus(Pods, pod, { ...pod.status, conditions }, because(`node ${node.metadata.name} is not ready`, node)),
    warn(pod, "NodeNotReady", "Node is not ready"),
  ];
}

/** Notices nodes that fall silent, and turns each node's condition into taints. */
export function nodeLifecycle(): Controller {
  // Silence is counted from when we began to listen: our own downtime is not the node's.
  let listeningSinceMs: number | undefined;
  const lastHeardMs = (node: Node, view: View): number => {
    listeningSinceMs ??= view.now();
    const renewed = leaseOf(node, view)?.spec?.renewTime;
    const times = [renewed, conditionOf(node, "Ready")?.lastHeartbeatTime, node.metadata.creationTimestamp];
    return Math.max(listeningSinceMs, ...times.flatMap((time) => (time ? [Date.parse(time)] : [])));
  };
  return {
    name: "node-controller",
    watches: [
      onEach(Nodes),
      on(Leases, ({ object: { metadata } }) => keysFrom(metadata.namespace === NODE_LEASE_NAMESPACE && metadata.name)),
      reading(Pods),
    ],
    reconcile(name, view) {
      const node = view.get(Nodes, name);
      if (!node) return [];
      const nowMs = view.now();
      const deadlineMs = lastHeardMs(node, view) + NODE_GRACE_PERIOD_MS;
      const unreachable = conditionOf(node, "Ready")?.status === "Unknown";
      if (!unreachable && nowMs >= deadlineMs) return markUnreachable(node, nowMs);
      const stranded = isTrue(node, "Ready") ? [] : view.find(podsByNode, name).filter(isReady);
      return [
        // While a node renews its lease, its heartbeat comes first and moves this on.
        ...(unreachable ? [] : wakeAt(deadlineMs, leaseOf(node, view) ? "routine" : "deadline")),
        ...ensure(Nodes, node, withTaintsForCondition(node, nowMs), because(reasonForTaintsOf(node), node)),
        ...together(stranded.map((pod) => markUnready(pod, node, nowMs))),
      ];
    },
  };
}
