import { Claims, Nodes, StorageClasses, Volumes } from "../../kube/kinds.js";
import type { PersistentVolumeClaim } from "../../kube/objects.js";
import { attachmentNameOf, sourceCalled } from "../../rules/attachment.js";
import { classNameOf } from "../../rules/storage-class.js";
import { attachmentsByVolume, claimKeyOf } from "../../runtime/indexes.js";
import { fix, kubectl, step } from "../commands.js";
import { type Check, cannotTell, type Diagnosis } from "../finding.js";
import type { Survey } from "../survey.js";
import { holdsData, withUsers } from "../usage.js";
import { Called } from "../words.js";

/** An attachment's name is a digest of its disk's handle, which picks that out of those that its node lists. */
export function lastKnownHandle(volumeName: string, survey: Survey): string | undefined {
  return survey.find(attachmentsByVolume, volumeName).flatMap(({ metadata, spec }) => {
    const { volumesAttached = [], volumesInUse = [] } = survey.get(Nodes, spec.nodeName)?.status ?? {};
    return [...volumesAttached.map(({ name }) => name), ...volumesInUse]
      .flatMap((name) => sourceCalled(name) ?? [])
      .filter((source) => attachmentNameOf(source, spec.nodeName) === metadata.name);
  })[0]?.volumeHandle;
}

const KEEP_THE_CLAIM = "Do not delete the claim: its pod would start on an empty disk.";

function lost(claim: PersistentVolumeClaim, survey: Survey): Diagnosis {
  const { volumeName = "" } = claim.spec;
  const volume = survey.get(Volumes, volumeName);
  const common = { severity: "critical" as const, object: claim, affects: withUsers(claim, survey) };
  if (volume) {
    const released = volume.status?.phase !== "Bound";
    return {
      ...common,
      affects: [...common.affects, volume],
      code: "claim-misbound",
      cause: `${Called(claim)} is Lost: its volume ${volumeName} names another claim, ${claimKeyOf(volume)}.`,
      evidence: [
        `The claim's uid is ${claim.metadata.uid}; the volume's claimRef has ${volume.spec.claimRef?.uid ?? "none"}.`,
      ],
      data: `Unreachable from this claim, but still on the volume. ${KEEP_THE_CLAIM}`,
      repair: [
        released
          ? step("Point the volume back at this claim.", fix("recover", claim))
          : step(
              "Another claim is using the volume. Find out whose data it holds before changing either.",
              kubectl("describe", volume),
            ),
      ],
    };
  }
  const storageClass = survey.get(StorageClasses, classNameOf(claim));
  const handle = lastKnownHandle(volumeName, survey);
  const policy = storageClass?.reclaimPolicy;
  return {
    ...common,
    code: "claim-lost",
    cause:
      survey.sight.from === "cluster" && !survey.sees(Volumes)
        ? `${Called(claim)} is Lost. Volumes could not be read, so it is not possible to tell whether ${volumeName} is gone or names another claim.`
        : `${Called(claim)} is Lost: its volume ${volumeName} was deleted while bound, which takes removing its finalizers.`,
    evidence: [
      storageClass && `${Called(storageClass)} says ${policy}, and its driver is ${storageClass.provisioner}.`,
      handle ? `A node still has the disk, under the handle ${handle}.` : "No object records the disk's handle.",
    ],
    data: `Unreachable. ${policy === "Retain" || handle ? "The disk should still exist" : "The disk may still exist"} in the storage system. ${KEEP_THE_CLAIM}`,
    repair: [
      ...(handle
        ? []
        : [
            step(
              `Find the disk in the storage system, where it is often named after ${volumeName}, and note its handle.`,
            ),
          ]),
      step(
        `Create a volume named ${volumeName} with that handle and a claimRef to this claim.`,
        fix("recover", claim, "--handle", handle ?? "HANDLE"),
      ),
    ],
  };
}

export const lostClaims: Check = (survey, explained) =>
  survey.all(Claims).flatMap((claim) => {
    if (claim.status?.phase === "Lost") return explained.has(claim) ? [] : lost(claim, survey);
    // Only the binder may call a claim Lost: a volume that is not here may just not have been read.
    if (!holdsData(claim) || survey.get(Volumes, claim.spec.volumeName ?? "")) return [];
    return cannotTell(claim, "whether the disks behind these claims are safe", "volumes", "info");
  });
