import { messageOf } from "../../kube/errors.js";
import { Claims, Pods } from "../../kube/kinds.js";
import { isTerminating, keyFor, withMetadata, withOwners } from "../../kube/metadata.js";
import { Label } from "../../kube/names.js";
import type { ControllerRevision, PersistentVolumeClaim, Pod, StatefulSet, StringMap } from "../../kube/objects.js";
import { hasReason } from "../../kube/status.js";
import { claimFromTemplate, ownershipOf, templateClaimKeys } from "../../rules/claim-retention.js";
import {
  attempt,
  because,
  type Cause,
  create,
  type Effect,
  note,
  remove,
  retry,
  update,
  warn,
} from "../../runtime/effects.js";
import type { View } from "../../runtime/view.js";
import { podFrom } from "../ownership.js";
import { templateIn } from "../revisions.js";

/* What a StatefulSet does to one pod and its claims. */

/** Performs the effects, and records on the set how that went. */
function reported(
  set: StatefulSet,
  verb: "Create" | "Delete" | "Update",
  subject: string,
  effects: Effect[],
): Effect[] {
  const action = `${verb.toLowerCase()} ${subject} in StatefulSet ${set.metadata.name}`;
  const done = subject.startsWith("Claim") ? "success" : "successful";
  return attempt([...effects, note(set, `Successful${verb}`, `${action} ${done}`)], (error) => [
    ...(hasReason(error, "Conflict")
      ? []
      : [warn(set, `Failed${verb}`, `${action} failed error: ${messageOf(error)}`)]),
    retry(error),
  ]);
}

function identityLabels(podName: string, ordinal: number): StringMap {
  return { [Label.podName]: podName, [Label.podIndex]: String(ordinal) };
}

export function claimsOfPod(set: StatefulSet, podName: string, view: View): PersistentVolumeClaim[] {
  return templateClaimKeys(set, podName).flatMap((key) => view.get(Claims, key) ?? []);
}

export function createMissingClaims(set: StatefulSet, podName: string, view: View): Effect[] {
  const { namespace } = set.metadata;
  return (set.spec.volumeClaimTemplates ?? []).flatMap((template) => {
    const claim = claimFromTemplate(set, template, podName);
    const { name } = claim.metadata;
    if (view.get(Claims, keyFor(namespace, name))) return [];
    const cause = because(`StatefulSet ${set.metadata.name} makes claim ${name} for Pod ${podName}`, set);
    return reported(set, "Create", `Claim ${name} Pod ${podName}`, [create(Claims, claim, cause)]);
  });
}

function ownershipRule(set: StatefulSet, pod: Pod, owner: "pod" | "set" | "nobody"): string {
  const { name } = set.metadata;
  switch (owner) {
    case "pod":
      return `Pod ${pod.metadata.name} becomes the claim's owner, as StatefulSet ${name} has whenScaled: Delete`;
    case "set":
      return `StatefulSet ${name} becomes the claim's owner, as it has whenDeleted: Delete`;
    case "nobody":
      return `StatefulSet ${name} retains the claim`;
  }
}

/** Gives a pod's claims the owner that the retention policy calls for. The garbage collector does the deleting. */
export function alignClaimOwners(set: StatefulSet, pod: Pod, view: View): Effect[] {
  return claimsOfPod(set, pod.metadata.name, view).flatMap((claim) => {
    const ownership = ownershipOf(claim, set, pod);
    if (ownership.kind === "settled") return [];
    const change = update(
      Claims,
      withOwners(claim, ownership.owners),
      because(ownershipRule(set, pod, ownership.owner), set, claim),
    );
    const message = `PersistentVolumeClaim ${claim.metadata.name} has a conflicting OwnerReference that acts as a managing controller, the retention policy is ignored for this claim`;
    return ownership.rival ? [warn(set, "ConflictingController", message), change] : [change];
  });
}

export function createPod(set: StatefulSet, ordinal: number, revision: ControllerRevision, view: View): Effect[] {
  const name = `${set.metadata.name}-${ordinal}`;
  const departing = claimsOfPod(set, name, view).find(isTerminating);
  if (departing)
    return reported(set, "Create", `Pod ${name}`, [retry(`pvc ${departing.metadata.name} is being deleted`)]);

  const labels = { ...identityLabels(name, ordinal), [Label.revisionHash]: revision.metadata.name };
  const pod = podFrom(templateIn(revision), set, { name, labels });
  const claimed = (set.spec.volumeClaimTemplates ?? []).map(({ metadata }) => ({
    name: metadata?.name ?? "",
    persistentVolumeClaim: { claimName: `${metadata?.name}-${name}` },
  }));
  const volumes = [
    ...claimed,
    ...(pod.spec.volumes ?? []).filter((volume) => !claimed.some((taken) => taken.name === volume.name)),
  ];
  const spec = {
    ...pod.spec,
    hostname: name,
    subdomain: set.spec.serviceName || undefined,
    volumes: volumes.length > 0 ? volumes : undefined,
  };
  const cause = because(`StatefulSet ${set.metadata.name} makes Pod ${name}`, set);
  return [
    ...createMissingClaims(set, name, view),
    ...reported(set, "Create", `Pod ${name}`, [
      create(Pods, { ...pod, spec }, cause, (created) => alignClaimOwners(set, created, view)),
    ]),
  ];
}

export function deletePod(set: StatefulSet, pod: Pod, cause: Cause): Effect[] {
  return isTerminating(pod) ? [] : reported(set, "Delete", `Pod ${pod.metadata.name}`, [remove(Pods, pod, cause)]);
}

/** Mends the labels of an adopted or edited pod, and the owners of its claims. */
export function maintainPod(set: StatefulSet, pod: Pod, ordinal: number, view: View): Effect[] {
  const { name, labels } = pod.metadata;
  const owners = alignClaimOwners(set, pod, view);
  if (labels?.[Label.podName] === name) return owners;
  const labelled = withMetadata(pod, { labels: { ...labels, ...identityLabels(name, ordinal) } });
  return [
    ...reported(set, "Update", `Pod ${name}`, [
      update(Pods, labelled, because("a set's pod is labelled with its name", pod)),
    ]),
    ...owners,
  ];
}
