import { CephClients, FENCE_PARAMETER, type Fence, type FenceService, Fences } from "../../../kube/fence.js";
import { Nodes } from "../../../kube/kinds.js";
import { keyOf } from "../../../kube/metadata.js";
import { liftVerdict } from "../../../rules/fences.js";
import { type Controller, on, onEach } from "../../../runtime/controller.js";
import { attempt, because, call, note, warnAndRetry } from "../../../runtime/effects.js";
import type { View } from "../../../runtime/view.js";

export type Unfence = Pick<FenceService, "unfenceClusterNetwork">;

export function liftRequest({ metadata, spec }: Fence): Parameters<Unfence["unfenceClusterNetwork"]>[0] {
  return { cidrs: [spec.cidr], parameters: { clusterID: spec.clusterID, [FENCE_PARAMETER]: metadata.name } };
}

/** Asks the driver to lift each of its fences that has become safe to lift. The driver checks again, past the cache. */
export function fenceLifter(driverName: string, driver: Unfence): Controller {
  const everyFence = (_: unknown, view: View): string[] => view.all(Fences).map(keyOf);
  return {
    name: "fence-lifter",
    watches: [onEach(Fences), on(Nodes, everyFence), on(CephClients, everyFence)],
    reconcile(key, view) {
      const fence = view.get(Fences, key);
      if (fence?.spec.driver !== driverName) return [];
      const { liftable, why } = liftVerdict(fence, view.all(Nodes), view.all(CephClients));
      if (!liftable) return [];
      const subject = view.get(Nodes, fence.spec.node ?? "") ?? fence;
      const lift = call(driver, "unfenceClusterNetwork", liftRequest(fence), because(why, fence));
      return [
        ...attempt([lift], warnAndRetry(subject, "FenceLiftFailed")),
        note(subject, "FenceLifted", `Lifted the fence on ${fence.spec.cidr}: ${why}`),
      ];
    },
  };
}
