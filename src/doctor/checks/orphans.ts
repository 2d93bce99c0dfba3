import { Claims } from "../../kube/kinds.js";
import type { PersistentVolumeClaim } from "../../kube/objects.js";
import { splitOrdinal } from "../../kube/pods.js";
import { destroyStep, fix, step } from "../commands.js";
import { type Check, cannotTell, type Diagnosis } from "../finding.js";
import { dangerFromOthers, volumesSharing } from "../shared-disk.js";
import type { Survey } from "../survey.js";
import { holdsData, useOf } from "../usage.js";
import { afterClaim, Called } from "../words.js";

/** A set labels its claims with its selector, and most selectors hold the name of the set. */
function formerSetOf({ metadata }: PersistentVolumeClaim): string | undefined {
  const stem = splitOrdinal(metadata.name)?.parent;
  return Object.values(metadata.labels ?? {}).find((value) => stem?.endsWith(`-${value}`));
}

function orphan(claim: PersistentVolumeClaim, survey: Survey): Diagnosis {
  const volume = survey.volumeOf(claim);
  const set = formerSetOf(claim);
  const isShared = volume && volumesSharing(volume, survey).length > 1;
  const whileItStays = isShared
    ? "Another volume names its disk, and can take it away."
    : ((volume && dangerFromOthers(volume, survey)) ?? "Safe while the claim stays.");
  return {
    code: "orphaned-claim",
    severity: "warning",
    object: claim,
    cause:
      `${Called(claim)} is an orphan: it has no owner, and no pod, pod template or claim template names it.` +
      (set ? ` By its name and labels, it stayed when the StatefulSet ${set} was deleted.` : ""),
    evidence: [
      `It is Bound, and holds ${claim.status?.capacity?.storage}.`,
      survey.sight.from === "file" &&
        "Only the workloads in the file were searched. `stowage fix prune` searches the cluster again.",
    ],
    data: `${whileItStays} If the claim is deleted by hand, ${volume ? afterClaim(volume) : "its volume's policy, which could not be read, may destroy the data"}.`,
    repair: [
      step("If the data may yet be wanted: this deletes the claim, and keeps its disk.", fix("prune", claim)),
      destroyStep("Or, if it is not wanted: this deletes the claim and DESTROYS its disk and data.", claim, volume),
    ],
  };
}

export const orphans: Check = (survey) =>
  survey.all(Claims).flatMap((claim) => {
    const use = holdsData(claim) && useOf(claim, survey);
    if (use === "unknown") return cannotTell(claim, "whether these claims are orphans", "pods and workloads", "info");
    return use === "none" ? orphan(claim, survey) : [];
  });
