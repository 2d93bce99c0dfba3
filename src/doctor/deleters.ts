import { Claims, Pods, StatefulSets, Volumes } from "../kube/kinds.js";
import { isTerminating } from "../kube/metadata.js";
import type { KubeObject, PersistentVolume, PersistentVolumeClaim, Pod } from "../kube/objects.js";
import { splitOrdinal } from "../kube/pods.js";
import { firstOrdinalOf, ownershipOf, wantsOrdinal } from "../rules/claim-retention.js";
import { holdsClaim } from "../rules/claim-use.js";
import { deadlyTwinsOf, deadlyVolumesAround } from "./shared-disk.js";
import type { Survey } from "./survey.js";
import { setsOf } from "./usage.js";
import { called, diesWithClaim, listed } from "./words.js";

function ownersOf(object: KubeObject): string[] {
  const { namespace, ownerReferences = [] } = object.metadata;
  return ownerReferences.map(({ kind, name }) => called({ kind, namespace, name }));
}

/** Asks the retention rule who would own the claim if its set were scaled to just below its pod. */
function scalingDown(claim: PersistentVolumeClaim, survey: Survey): string[] {
  const { name, namespace } = claim.metadata;
  const ordinal = splitOrdinal(name)?.ordinal;
  if (ordinal === undefined) return [];
  const sets = setsOf(claim, survey);
  if (sets.length === 0 && !survey.sees(StatefulSets, namespace))
    return ["scaling down, if a StatefulSet that was not read has whenScaled: Delete"];
  return sets.flatMap((set) => {
    const podName = `${set.metadata.name}-${ordinal}`;
    // A pod that the set wants may only be unread, or between two lives.
    const wanted = { apiVersion: Pods.apiVersion, kind: Pods.kind, metadata: { name: podName, namespace } } as Pod;
    const pod =
      survey.podsOf(claim).find(({ metadata }) => metadata.name === podName) ?? (wantsOrdinal(set, ordinal) && wanted);
    const replicas = ordinal - firstOrdinalOf(set);
    const ownership = pod ? ownershipOf(claim, { ...set, spec: { ...set.spec, replicas } }, pod) : undefined;
    const deleted = ownership?.kind === "change" && ownership.owner === "pod";
    return deleted ? `scaling ${called(set)} to ${replicas}${replicas > 0 ? " or fewer" : ""}` : [];
  });
}

function ofClaim(claim: PersistentVolumeClaim, survey: Survey): string[] {
  if (!isTerminating(claim)) return [...scalingDown(claim, survey), ...ofDependent(claim)];
  const holders = survey.podsOf(claim).filter((pod) => holdsClaim(pod, claim));
  return [holders.length > 0 ? `the end of ${listed(holders.map(called))}` : "its finalizers letting go"];
}

function ofDependent(object: KubeObject): string[] {
  const owners = ownersOf(object);
  return owners.length > 0 ? [`deleting ${listed(owners)}`] : [];
}

function ofVolume(volume: PersistentVolume, survey: Survey): string[] {
  if (!volume.spec.claimRef?.uid) return [];
  if (volume.status?.phase !== "Bound")
    return diesWithClaim(volume) ? ["its driver, with the disk, at any moment"] : [];
  const claim = survey.claimNamedBy(volume);
  const going = `the deletion of ${claim ? called(claim) : "its claim"}`;
  if (diesWithClaim(volume)) return [`${going}, which DESTROYS the data`];
  return isTerminating(volume) ? [`${going}, which leaves the disk`] : [];
}

function ofDisk(volume: PersistentVolume, survey: Survey): string[] {
  return [...deadlyTwinsOf(volume, survey), ...deadlyVolumesAround(volume, survey)].map(
    (other) => `the reclaiming of ${called(other)}, which leaves this volume but DESTROYS its data`,
  );
}

function ofPod(pod: Pod, survey: Survey): string[] {
  const workload = survey.workloadOf(pod);
  return workload === pod ? ofDependent(pod) : [`deleting, scaling down or updating ${called(workload)}`];
}

/** What would delete an object, apart from a command that names it or its namespace. */
export function deletersOf(object: KubeObject, survey: Survey): string[] {
  if (object.kind === Claims.kind) return ofClaim(object as PersistentVolumeClaim, survey);
  if (object.kind === Volumes.kind) {
    const volume = object as PersistentVolume;
    return [...ofVolume(volume, survey), ...ofDisk(volume, survey), ...ofDependent(volume)];
  }
  return object.kind === Pods.kind ? ofPod(object as Pod, survey) : ofDependent(object);
}
