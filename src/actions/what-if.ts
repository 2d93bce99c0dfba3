import type { Inventory } from "../inventory/inventory.js";
import { UserError } from "../kube/errors.js";
import type { Kind } from "../kube/kinds.js";
import { type Assessment, assess } from "../verdict/assess.js";
import type { Policy } from "../verdict/policy.js";
import { departures } from "../verdict/slice/parts.js";
import { assessLoss } from "./lose.js";
import { actionOfSteps } from "./steps.js";

/** One thing that might be done to an object, or befall a node. It needs no kubectl. */
export type Supposition = { kind: Kind; key: string } & (
  | { is: "deleted" }
  | { is: "patched"; patch: object }
  | { is: "lost" }
);

/** Previews a supposition as `plan` does a command. The page shows the whole cluster, so it is told of every disk that is going anyway. */
export function whatIf(
  inventory: Inventory,
  supposition: Supposition,
  aim: string[],
  policy?: Policy,
): Promise<Assessment> {
  const { kind, key } = supposition;
  const options = { aim, policy, seeds: [departures] };
  if (supposition.is === "lost") return assessLoss(inventory, { is: "node", name: key }, options);
  const action = actionOfSteps(async ({ cluster }) => {
    if (!(await cluster.get(kind, key))) throw new UserError(`${kind.kind} ${key} is not among what could be read`);
    if (supposition.is === "patched") await cluster.patch(kind, key, { type: "merge", body: supposition.patch });
    else await cluster.delete(kind, key, { propagationPolicy: "Background" });
  });
  return assess(inventory, action, options);
}
