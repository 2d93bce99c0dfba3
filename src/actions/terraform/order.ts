import { valueAt } from "../../kube/json.js";
import { groupBy } from "../../verdict/group-by.js";
import { type ResourceChange, stringOf } from "./read.js";

/** A replacement is two steps. */
export interface Step {
  change: ResourceChange;
  action: string;
}

/** Each after the steps of the blocks that it names. */
function afterTheirs(steps: Step[], blocksBefore: (step: Step) => string[]): Step[] {
  const stepsOf = groupBy(steps, ({ change }) => [change.block]);
  const [seen, ordered] = [new Set<Step>(), [] as Step[]];
  const visit = (step: Step): void => {
    if (seen.has(step)) return;
    seen.add(step);
    for (const earlier of blocksBefore(step).flatMap((block) => stepsOf(block))) visit(earlier);
    ordered.push(step);
  };
  for (const step of steps) visit(step);
  return ordered;
}

function rankOf({ change: { type, after }, action }: Step): number {
  const kind = (stringOf(valueAt(after, ["manifest", "kind"])) || type)
    .replace(/^kubernetes|_v1$|_/g, "")
    .toLowerCase();
  // A change to Retain protects nothing unless the plan makes the rest wait for it.
  if (kind === "persistentvolume" && action === "update") return 2;
  if (after.create_namespace === true) return 0.5;
  return /^(namespace|customresourcedefinition|storageclass|persistentvolume)$/.test(kind) ? 0 : 1;
}

/**
 * Terraform deletes a resource before it updates those that it depended on, and otherwise works side by side.
 * Of the orders that this allows, deleting first costs the most.
 */
export function stepsOf(changes: ResourceChange[]): Step[] {
  const steps = changes.flatMap((change) => change.actions.map((action) => ({ change, action })));
  const deletions = steps.filter(({ action }) => action === "delete");
  const dependentsOf = groupBy(deletions, ({ change }) => change.dependsOn);
  const dependentsFirst = (some: Step[]): Step[] =>
    afterTheirs(some, ({ change }) => dependentsOf(change.block).map((each) => each.change.block));
  const isLate = ({ change }: Step): boolean => change.isDeposed || change.actions[0] === "create";
  const writes = steps.filter(({ action }) => action !== "delete").sort((a, b) => rankOf(a) - rankOf(b));
  return [
    ...dependentsFirst(deletions.filter((step) => !isLate(step))),
    ...afterTheirs(writes, ({ change }) => change.dependsOn),
    ...dependentsFirst(deletions.filter(isLate)),
  ];
}
