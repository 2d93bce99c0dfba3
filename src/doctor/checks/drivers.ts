import { CsiDrivers, CsiNodes, Volumes } from "../../kube/kinds.js";
import type { PersistentVolume } from "../../kube/objects.js";
import { csiSourceOf } from "../../rules/in-tree.js";
import { indexOf } from "../../runtime/view.js";
import { step } from "../commands.js";
import type { Check, Diagnosis } from "../finding.js";
import type { Survey } from "../survey.js";
import { withUsers } from "../usage.js";
import { Called } from "../words.js";

export const nodesByDriver = indexOf(CsiNodes, ({ spec }) => (spec.drivers ?? []).map(({ name }) => name));

/** Whether it is certain that no node runs a CSI driver. Other provisioners have a slash in their names, and never register. */
export function isMissing(driver: string, survey: Survey): boolean {
  return !driver.includes("/") && survey.sees(CsiNodes) && survey.count(nodesByDriver, driver) === 0;
}

export function installDriver(driver: string): string {
  return step(
    `Install the CSI driver ${driver}, or mend its pods. Then check that the nodes list it.`,
    "kubectl describe csinodes",
  );
}

function withoutDriver(volume: PersistentVolume, driver: string, survey: Survey): Diagnosis {
  const claim = volume.status?.phase === "Bound" ? survey.claimNamedBy(volume) : undefined;
  const inTree = !volume.spec.csi;
  const needed = claim !== undefined && survey.podsOf(claim).length > 0;
  return {
    code: inTree ? "migrated-driver-missing" : "volume-driver-missing",
    severity: needed ? "critical" : "warning",
    object: volume,
    root: driver,
    affects: claim && withUsers(claim, survey),
    cause: inTree
      ? `${Called(volume)} is of a retired in-tree type, which Kubernetes hands to the CSI driver ${driver}. No node runs that driver.`
      : `${Called(volume)} needs the CSI driver ${driver}, which no node runs.`,
    evidence: [
      `No CSINode lists ${driver}.`,
      survey.get(CsiDrivers, driver) && "Its CSIDriver object exists, so its node pods may be down.",
    ],
    data: "Nothing here shows damage to it, but the disk cannot be mounted, resized or deleted.",
    repair: [installDriver(driver)],
  };
}

export const missingDrivers: Check = (survey) =>
  survey.all(Volumes).flatMap((volume) => {
    const driver = csiSourceOf(volume)?.driver;
    return driver && isMissing(driver, survey) ? withoutDriver(volume, driver, survey) : [];
  });
