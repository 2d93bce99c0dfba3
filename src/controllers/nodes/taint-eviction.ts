import { sameJson } from "../../kube/json.js";
import { Nodes, Pods } from "../../kube/kinds.js";
import { isTerminating, keyOf } from "../../kube/metadata.js";
import type { Node, Taint } from "../../kube/objects.js";
import { toleratedForMs } from "../../rules/taints.js";
import { type Controller, on } from "../../runtime/controller.js";
import { because, note, remove, wakeAt } from "../../runtime/effects.js";
import { podsByNode } from "../../runtime/indexes.js";
import { markDisrupted } from "./disruption-target.js";

function evictingTaints(node: Node | undefined): Taint[] {
  return node?.spec?.taints?.filter((taint) => taint.effect === "NoExecute") ?? [];
}

/** Deletes each pod once it has stayed under a NoExecute taint for as long as it tolerates. */
export function taintEviction(): Controller {
  /** When each pod was first seen under a taint. Forgetting it only gives the pod its full time again. */
  const taintedSinceMs = new Map<string, number>();
  return {
    name: "taint-eviction-controller",
    watches: [
      on(Nodes, ({ object, before, after }, view) =>
        sameJson(evictingTaints(before), evictingTaints(after))
          ? []
          : view.find(podsByNode, object.metadata.name).map(keyOf),
      ),
      on(Pods, ({ object, after }, view) => {
        if (!after) taintedSinceMs.delete(keyOf(object));
        return evictingTaints(view.get(Nodes, after?.spec.nodeName ?? "")).length > 0 ? [keyOf(object)] : [];
      }),
    ],
    reconcile(key, view) {
      const pod = view.get(Pods, key);
      const node = view.get(Nodes, pod?.spec.nodeName ?? "");
      const taints = evictingTaints(node);
      if (!pod || !node || isTerminating(pod) || taints.length === 0) {
        taintedSinceMs.delete(key);
        return [];
      }
      const sinceMs = taintedSinceMs.get(key) ?? view.now();
      taintedSinceMs.set(key, sinceMs);
      const dueAtMs = sinceMs + Math.min(...taints.map((taint) => toleratedForMs(taint, pod.spec)));
      if (view.now() < dueAtMs) return wakeAt(dueAtMs);
      const cause = because(`Pod ${pod.metadata.name} is evicted by a taint of node ${node.metadata.name}`, node);
      const why = { reason: "DeletionByTaintManager", message: "Taint manager: deleting due to NoExecute taint" };
      return [
        note(pod, "TaintManagerEviction", `Marking for deletion Pod ${key}`),
        ...markDisrupted(pod, why, cause, view.now()),
        remove(Pods, pod, cause),
      ];
    },
  };
}
