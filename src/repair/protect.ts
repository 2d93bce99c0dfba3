import { lookUp } from "../doctor/references.js";
import { deadlyVolumesAround, volumesSharing } from "../doctor/shared-disk.js";
import { claimsBehind } from "../doctor/usage.js";
import { called } from "../doctor/words.js";
import { Claims, Deployments, Namespaces, Pods, StatefulSets, Volumes } from "../kube/kinds.js";
import type { PersistentVolume, PersistentVolumeClaim } from "../kube/objects.js";
import { type Planner, requireClaimsBehind, requireKind, volumeBehind } from "./request.js";
import { planOf, retain } from "./steps.js";

export const protect: Planner = ({ reference }, survey) => {
  requireKind(reference, "protect", Claims, Volumes, StatefulSets, Deployments, Pods, Namespaces);
  const object = lookUp(reference, survey);
  // A namespace's volumes are found by their claimRefs.
  const claims = (reference.kind === Namespaces ? claimsBehind : requireClaimsBehind)(object, survey);
  const volumesOf = (): PersistentVolume[] => {
    if (reference.kind === Volumes) return [object as PersistentVolume];
    if (reference.kind === Claims) return [volumeBehind(object as PersistentVolumeClaim, survey)];
    // These include the volumes whose claims have gone already, but whose disks have not.
    if (reference.kind === Namespaces)
      return survey.all(Volumes).filter(({ spec }) => spec.claimRef?.namespace === reference.name);
    return claims.flatMap((claim) => survey.volumeOf(claim) ?? []);
  };
  // Any volume that names a disk, or a folder around it, can delete it.
  const volumes = [...new Set(volumesOf().flatMap((volume) => volumesSharing(volume, survey)))];
  const around = [...new Set(volumes.flatMap((volume) => deadlyVolumesAround(volume, survey)))];
  const without = claims.filter((claim) => !survey.volumeOf(claim));
  return planOf({
    steps: [...new Set([...volumes, ...around])].flatMap(retain),
    volumes: volumes.map(({ metadata }) => metadata.name),
    notes: [
      `${volumes.length === 1 ? "The volume" : `All ${volumes.length} volumes`} of ${called(object)} ${volumes.length === 1 ? "says" : "say"} Retain. A volume made later takes its class's policy.`,
      ...without.map(
        (claim) => `There is no volume to protect behind ${called(claim)}, which is ${claim.status?.phase}.`,
      ),
    ],
  });
};
