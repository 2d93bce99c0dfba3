import { isTrue } from "../../kube/conditions.js";
import { Nodes, Pods } from "../../kube/kinds.js";
import { isTerminating, keyOf } from "../../kube/metadata.js";
import type { Node, Pod } from "../../kube/objects.js";
import { hasFinished } from "../../kube/pods.js";
import { isOutOfService } from "../../rules/taints.js";
import { type Controller, on } from "../../runtime/controller.js";
import { because, type Cause, type Effect, readFresh, remove, wakeAt } from "../../runtime/effects.js";
import { podsByNode } from "../../runtime/indexes.js";
import { markDisrupted } from "./disruption-target.js";

/** A node that has just gone may be about to register again. */
const QUARANTINE_MS = 40_000;

function isWrittenOff(node: Node | undefined): boolean {
  return !node || (isOutOfService(node) && !isTrue(node, "Ready"));
}

function forceOut(pod: Pod, message: string, cause: Cause, nowMs: number): Effect[] {
  const why = { reason: "DeletionByPodGC", message, phase: "Failed" } as const;
  return [
    ...(hasFinished(pod) ? [] : markDisrupted(pod, why, cause, nowMs)),
    remove(Pods, pod, cause, { gracePeriodSeconds: 0 }),
  ];
}

/** Removes the pods that no kubelet will ever confirm as stopped: their node is gone, or out of service. */
export function podCollector(): Controller {
  const nodelessSinceMs = new Map<string, number>();
  return {
    name: "pod-garbage-collector",
    watches: [
      on(Nodes, ({ object, after }, view) =>
        isWrittenOff(after) ? view.find(podsByNode, object.metadata.name).map(keyOf) : [],
      ),
      on(Pods, ({ object }, view) =>
        object.spec.nodeName && isWrittenOff(view.get(Nodes, object.spec.nodeName)) ? [keyOf(object)] : [],
      ),
    ],
    reconcile(key, view) {
      const pod = view.get(Pods, key);
      const nodeName = pod?.spec.nodeName;
      const node = view.get(Nodes, nodeName ?? "");
      if (node || !pod) nodelessSinceMs.delete(key);
      if (!pod || !nodeName || !isWrittenOff(node) || pod.metadata.deletionGracePeriodSeconds === 0) return [];
      if (node) {
        const cause = because(`Pod ${pod.metadata.name} is removed, as node ${nodeName} is out of service`, node);
        return isTerminating(pod) ? forceOut(pod, "PodGC: node is out of service", cause, view.now()) : [];
      }
      const sinceMs = nodelessSinceMs.get(key) ?? view.now();
      nodelessSinceMs.set(key, sinceMs);
      if (view.now() < sinceMs + QUARANTINE_MS) return wakeAt(sinceMs + QUARANTINE_MS);
      const cause = because(`Pod ${pod.metadata.name} is removed, as node ${nodeName} is gone`, pod);
      return [
        readFresh(Nodes, nodeName, (live) =>
          live ? [] : forceOut(pod, "PodGC: node no longer exists", cause, view.now()),
        ),
      ];
    },
  };
}
