import { lookUp } from "../doctor/references.js";
import { dangerFromOthers, volumesSharing } from "../doctor/shared-disk.js";
import type { Survey } from "../doctor/survey.js";
import { holdsData, isOrphan, useOf, workloadsOf } from "../doctor/usage.js";
import { called, listed, namesOf } from "../doctor/words.js";
import { UserError } from "../kube/errors.js";
import { Claims, Namespaces, Volumes } from "../kube/kinds.js";
import { keyOf } from "../kube/metadata.js";
import type { PersistentVolume, PersistentVolumeClaim } from "../kube/objects.js";
import { deleterOf } from "../rules/reclaim.js";
import { claimsByVolume } from "../runtime/indexes.js";
import { type Planner, requireClaimsBehind, requireKind, volumeBehind } from "./request.js";
import { type Fact, isGone, isRetained, type Plan, planOf, retain, type Step, targetOf, waitUntil } from "./steps.js";

function whyNoOrphan(claim: PersistentVolumeClaim, survey: Survey): string {
  if (!holdsData(claim)) return `it is ${claim.metadata.deletionTimestamp ? "Terminating" : claim.status?.phase}`;
  switch (useOf(claim, survey)) {
    case "pod":
      return `${listed(survey.podsOf(claim).map(called))} uses it`;
    case "template":
      return `${listed(workloadsOf(claim, survey).map(called))} keeps it for its return`;
    case "owned":
      return `${listed(claim.metadata.ownerReferences?.map(({ kind, name }) => `${kind} ${name}`) ?? [])} owns it`;
    default:
      return "this user may not list all the pods and workloads that could name it";
  }
}

function isReleased(volume: PersistentVolume): Fact {
  const has = { status: { phase: "Released" }, spec: { claimRef: { uid: volume.spec.claimRef?.uid } } };
  return { ...targetOf(volume), has, says: `${called(volume)} is Released` };
}

function destroy(volume: PersistentVolume, survey: Survey): Step {
  const others = volumesSharing(volume, survey).filter((other) => other !== volume);
  if (others.length > 0) throw new UserError(`the disk of ${called(volume)} is also that of ${namesOf(others)}`);
  const deleter = deleterOf(volume);
  if (deleter.kind === "nobody")
    throw new UserError(
      `nothing in the cluster can destroy the disk of ${called(volume)}; remove it in the storage system`,
    );
  return {
    does: "patch",
    says: `Set ${called(volume)} to Delete, which DESTROYS its disk of ${volume.spec.capacity.storage}`,
    target: targetOf(volume),
    patch: { spec: { persistentVolumeReclaimPolicy: "Delete" } },
    requires: [isReleased(volume)],
    unless: isGone(volume),
    removes: true,
  };
}

function destruction(volumes: PersistentVolume[], survey: Survey): Pick<Plan, "steps" | "destroys"> {
  return {
    steps: [
      ...waitUntil(...volumes.map(isReleased)),
      ...volumes.map((volume) => destroy(volume, survey)),
      ...waitUntil(...volumes.map(isGone)),
    ],
    destroys: volumes.map(({ metadata }) => metadata.name),
  };
}

function pruneVolume(volume: PersistentVolume, destroys: boolean, survey: Survey): Plan {
  const [wanted] = survey.find(claimsByVolume, volume.metadata.name);
  if (volume.status?.phase !== "Released")
    throw new UserError(`${called(volume)} is ${volume.status?.phase}, and only a Released volume can be pruned`);
  if (wanted) throw new UserError(`${called(wanted)} asks for ${called(volume)} by name`);
  if (!destroys) throw new UserError("a volume is the only record of its disk, so it is pruned only with --destroy");
  return planOf(destruction([volume], survey));
}

export const prune: Planner = ({ reference, options }, survey) => {
  requireKind(reference, "prune", Claims, Namespaces, Volumes);
  const object = lookUp(reference, survey);
  if (reference.kind === Volumes) return pruneVolume(object as PersistentVolume, options.destroy ?? false, survey);
  const claims = requireClaimsBehind(object, survey);
  const doubted = claims.find((claim) =>
    claim === object ? !isOrphan(claim, survey) : useOf(claim, survey) === "unknown",
  );
  if (doubted) throw new UserError(`${called(doubted)} is not known to be an orphan: ${whyNoOrphan(doubted, survey)}`);
  const pairs = claims
    .filter((claim) => isOrphan(claim, survey))
    .map((claim) => ({ claim, volume: volumeBehind(claim, survey) }));
  const volumes = pairs.map(({ volume }) => volume);
  // Even a disk that is to go is retained until its claim has gone, in case a pod takes the claim up at the last moment.
  const steps = [
    ...pairs.flatMap(({ claim, volume }): Step[] => [
      ...retain(volume),
      {
        does: "delete",
        says: `Delete ${called(claim)}`,
        target: targetOf(claim),
        ifOrphan: true,
        requires: [isRetained(volume)],
      },
    ]),
    ...waitUntil(...pairs.map(({ claim }) => isGone(claim))),
  ];
  if (pairs.length === 0) return planOf({ notes: [`There are no orphans in ${called(object)}.`] });
  if (options.destroy) {
    const end = destruction(volumes, survey);
    return planOf({ ...end, steps: [...steps, ...end.steps] });
  }
  return planOf({
    steps,
    volumes: volumes.map(({ metadata }) => metadata.name),
    notes: pairs.map(({ claim, volume }) => {
      const danger = dangerFromOthers(volume, survey);
      return `The data of ${keyOf(claim)} stays${danger ? ` for now. ${danger}` : "."} To have it back: stowage fix rebind pv/${volume.metadata.name}`;
    }),
  });
};
