import { fix } from "../doctor/commands.js";
import { objectAt } from "../doctor/references.js";
import type { Inventory } from "../inventory/inventory.js";
import { messageOf, UserError } from "../kube/errors.js";
import { Claims, StatefulSets } from "../kube/kinds.js";
import { isTerminating } from "../kube/metadata.js";
import type { ClaimTemplate, KubeObject, PersistentVolumeClaim, Quantity, StatefulSet } from "../kube/objects.js";
import { isActive } from "../kube/pods.js";
import { canonicalQuantity, compareQuantities } from "../kube/quantity.js";
import { claimStemsOf } from "../rules/claim-retention.js";
import { claimsByStem, podsOf } from "../verdict/standing/relations.js";
import { Called, called } from "../verdict/standing/words.js";
import { requireNoOperator, whatToChange } from "./manifests.js";
import { type Fact, type Plan, planOf, type Step, targetOf, waitUntil } from "./plan.js";
import { remakeSet } from "./remake-set.js";
import { type Planner, type Repair, requireKind, volumeBehind } from "./request.js";

export function sizeOf(text: string | undefined): Quantity {
  if (text === undefined) throw new UserError("give the new size with --size, such as --size 20Gi");
  try {
    return canonicalQuantity(text);
  } catch (error) {
    throw new UserError(`--size "${text}" is not a size such as 20Gi: ${messageOf(error)}`);
  }
}

function requireNoShrinking({ spec }: ClaimTemplate, size: Quantity, subject: string, object: KubeObject): void {
  const { storage } = spec.resources.requests;
  if (compareQuantities(size, storage) < 0)
    throw new UserError(
      `${subject} has ${storage}, and nothing can shrink it to ${size}. To copy the data to a smaller disk: ${fix("move", object, "--size", size)}`,
    );
}

function isGrown(claim: PersistentVolumeClaim, size: Quantity, inventory: Inventory): Fact {
  // A file system grows only when it is mounted.
  const [object, section] = isMounted(claim, inventory) ? [claim, "status"] : [volumeBehind(claim, inventory), "spec"];
  return {
    ...targetOf(object),
    atLeast: { path: [section, "capacity", "storage"], size },
    says: `${called(object)} has ${size}`,
  };
}

function isMounted(claim: PersistentVolumeClaim, inventory: Inventory): boolean {
  return podsOf(claim, inventory).some((pod) => isActive(pod) && pod.status?.phase === "Running");
}

/** `between` runs once the claims have been asked to grow, and before the wait for them. */
export function growClaims(all: PersistentVolumeClaim[], size: Quantity, between: Step[], inventory: Inventory): Plan {
  const small = all.filter(
    ({ status }) => compareQuantities(status?.capacity?.storage ?? "0", size) < 0 && status?.phase === "Bound",
  );
  const unbound = all.filter(({ status }) => status?.phase !== "Bound");
  const patch = { spec: { resources: { requests: { storage: size } } } };
  const asking = all
    .filter((claim) => !unbound.includes(claim) && compareQuantities(claim.spec.resources.requests.storage, size) < 0)
    .map(
      (claim): Step => ({ does: "patch", says: `Ask for ${size} in ${called(claim)}`, target: targetOf(claim), patch }),
    );
  return planOf({
    steps: [...asking, ...between, ...waitUntil(...small.map((claim) => isGrown(claim, size, inventory)))],
    volumes: all.flatMap(({ spec }) => spec.volumeName ?? []),
    notes: [
      ...unbound.map(
        (claim) =>
          `${Called(claim)} is ${claim.status?.phase}, and cannot grow until it is Bound: run this again then.`,
      ),
      ...small
        .filter((claim) => !isMounted(claim, inventory))
        .map((claim) => `The file system of ${called(claim)} grows when a pod next mounts it.`),
    ],
  });
}

function templateIndexOf(set: StatefulSet, wanted: string | undefined): number {
  const names = (set.spec.volumeClaimTemplates ?? []).map(({ metadata }) => metadata?.name ?? "");
  const index = wanted === undefined ? (names.length === 1 ? 0 : -1) : names.indexOf(wanted);
  if (index >= 0) return index;
  throw new UserError(
    names.length === 0
      ? `${called(set)} has no claim template`
      : `choose one of the claim templates with --template: ${names.join(", ")}`,
  );
}

function growSet(set: StatefulSet, size: Quantity, templateName: string | undefined, inventory: Inventory): Plan {
  const index = templateIndexOf(set, templateName);
  requireNoOperator(set, "size");
  const volumeClaimTemplates = (set.spec.volumeClaimTemplates ?? []).map((template, position) => {
    if (position !== index) return template;
    requireNoShrinking(template, size, `the claim template of ${called(set)}`, set);
    return {
      ...template,
      spec: { ...template.spec, resources: { ...template.spec.resources, requests: { storage: size } } },
    };
  });
  const claims = inventory.view.find(claimsByStem, claimStemsOf(set)[index] ?? "");
  const deleted = claims.find(isTerminating);
  if (deleted) throw new UserError(`${called(deleted)} is being deleted; run \`stowage fix rescue\` on it first`);
  const isCurrent =
    compareQuantities(set.spec.volumeClaimTemplates?.[index]?.spec.resources.requests.storage ?? "0", size) === 0;
  const remaking = isCurrent ? [] : remakeSet(set, volumeClaimTemplates.slice(index, index + 1));
  const plan = growClaims(claims, size, remaking, inventory);
  return {
    ...plan,
    disturbs: [set, ...claims].map(targetOf),
    notes: [
      whatToChange(set, `spec.volumeClaimTemplates[${index}].spec.resources.requests.storage`, size, inventory),
      ...plan.notes,
    ],
  };
}

const plan: Planner = ({ reference, options }, inventory) => {
  requireKind(reference, "fix grow", StatefulSets, Claims);
  const size = sizeOf(options.size);
  const object = objectAt(reference, inventory);
  if (reference.kind === StatefulSets) return growSet(object as StatefulSet, size, options.template, inventory);
  const claim = object as PersistentVolumeClaim;
  volumeBehind(claim, inventory);
  requireNoShrinking(claim, size, called(claim), claim);
  const growing = growClaims([claim], size, [], inventory);
  return {
    ...growing,
    notes: [whatToChange(claim, "spec.resources.requests.storage", size, inventory), ...growing.notes],
  };
};

export const grow: Repair = { command: "fix grow", plan };
