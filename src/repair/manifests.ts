import { keeperOf } from "../doctor/keepers.js";
import type { Inventory } from "../inventory/inventory.js";
import { UserError } from "../kube/errors.js";
import { annotationOf, controllerOf } from "../kube/metadata.js";
import type { KubeObject, StatefulSet } from "../kube/objects.js";
import { called } from "../verdict/standing/words.js";

/* A repair changes the cluster, and not what that was made from. */

export function whatToChange(object: KubeObject, field: string, value: string, inventory: Inventory): string {
  const keeper = keeperOf(object, inventory);
  if (keeper?.isWrittenInGit)
    return `In ${keeper.place}, set ${field} of ${called(object)} to ${value}, or the next sync is refused.`;
  const release = annotationOf(object, "meta.helm.sh/release-name");
  return release
    ? `In the values of Helm release ${release}, set what fills ${field} to ${value}, or the next upgrade is refused.`
    : `In the manifest of ${called(object)}, set ${field} to ${value}, or the next apply is refused.`;
}

export function requireNoOperator(set: StatefulSet, what: string, otherwise = ""): void {
  const operator = controllerOf(set);
  if (operator)
    throw new UserError(
      `${called(set)} belongs to ${operator.kind} ${operator.name}, which would put the old ${what} back; change the ${what} there${otherwise}`,
    );
}
