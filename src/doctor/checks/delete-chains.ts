import { StatefulSets } from "../../kube/kinds.js";
import { fix, step } from "../commands.js";
import type { Check } from "../finding.js";
import { claimsOfSet } from "../usage.js";
import { called, diesWithClaim, namesOf } from "../words.js";

/** Sets whose retention policy deletes claims, whose volumes in turn delete the disks. */
export const deleteChains: Check = (survey) =>
  survey.all(StatefulSets).flatMap((set) => {
    const { whenScaled, whenDeleted } = set.spec.persistentVolumeClaimRetentionPolicy ?? {};
    const triggers = [
      ...(whenScaled === "Delete" ? ["scaling down"] : []),
      ...(whenDeleted === "Delete" ? ["deleting"] : []),
    ];
    if (triggers.length === 0) return [];
    const claims = claimsOfSet(set, survey).filter((claim) => {
      const volume = survey.volumeOf(claim);
      return volume && diesWithClaim(volume);
    });
    if (claims.length === 0) return [];
    return {
      code: "delete-all-the-way",
      severity: "info",
      object: set,
      affects: claims,
      cause: `The policy is Delete all the way down: ${triggers.join(" or ")} ${called(set)} deletes its claims, and their disks with them.`,
      evidence: [
        `It has whenScaled: ${whenScaled} and whenDeleted: ${whenDeleted}.`,
        `The volumes of ${namesOf(claims)} say Delete.`,
      ],
      data: "Safe for now, and one command from being destroyed.",
      repair: [step("Unless the data can be rebuilt, set its volumes to Retain.", fix("protect", set))],
    };
  });
