import { Volumes } from "../../kube/kinds.js";
import type { PersistentVolume } from "../../kube/objects.js";
import { allowsManyNodes } from "../../rules/attachment.js";
import { diskIdOf } from "../../rules/disk-identity.js";
import { claimKeyOf } from "../../runtime/indexes.js";
import { retain, step } from "../commands.js";
import type { Check, Diagnosis } from "../finding.js";
import { volumesSharing } from "../shared-disk.js";
import type { Survey } from "../survey.js";
import { Called, diesWithClaim, namesOf } from "../words.js";

function shared(first: PersistentVolume, volumes: PersistentVolume[], survey: Survey): Diagnosis {
  const deadly = volumes.filter(diesWithClaim);
  const claims = volumes.flatMap((volume) => survey.claimNamedBy(volume) ?? []);
  const meant = volumes.every(({ spec }) => allowsManyNodes(spec.accessModes));
  return {
    code: "disk-shared",
    severity: deadly.length > 0 ? "critical" : meant ? "info" : "warning",
    object: first,
    affects: [...volumes.filter((volume) => volume.status?.phase !== "Released"), ...claims],
    cause: `The volumes ${namesOf(volumes)} name one disk, ${diskIdOf(first)}.`,
    evidence: volumes.map(
      (volume) =>
        `${Called(volume)} is ${volume.status?.phase}, says ${volume.spec.persistentVolumeReclaimPolicy}, and names claim ${claimKeyOf(volume) ?? "<none>"}.`,
    ),
    data:
      deadly.length > 0
        ? `In danger: when the claim of ${namesOf(deadly)} goes, the disk is destroyed under the others.`
        : "Whatever is written through one volume changes the others.",
    repair: [
      ...deadly.map((volume) => step("Set Retain, so that no claim takes the disk with it.", retain(volume))),
      step(
        "Unless the disk is meant to be shared, keep one volume and move the other claims' data to disks of their own.",
      ),
    ],
  };
}

export const sharedDisks: Check = (survey) => {
  const all = survey.all(Volumes);
  if (new Set(all.map(diskIdOf)).size === all.length) return [];
  return all.flatMap((volume) => {
    const volumes = volumesSharing(volume, survey);
    return volumes.length > 1 && volumes[0] === volume ? shared(volume, volumes, survey) : [];
  });
};
