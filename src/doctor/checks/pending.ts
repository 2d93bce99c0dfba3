import { Claims, StorageClasses, Volumes } from "../../kube/kinds.js";
import { annotationOf, isTerminating, keyOf } from "../../kube/metadata.js";
import { Annotation } from "../../kube/names.js";
import type { PersistentVolumeClaim, Pod } from "../../kube/objects.js";
import { hasFinished } from "../../kube/pods.js";
import { holdOf } from "../../rules/reclaim.js";
import { classNameOf, defaultClassAmong, omitsClass, waitsForConsumer } from "../../rules/storage-class.js";
import { fits } from "../../rules/volume-match.js";
import { volumesByClaim } from "../../runtime/indexes.js";
import { kubectl, patch, step } from "../commands.js";
import { type Check, cannotTell, type Diagnosis, NO_DATA_YET } from "../finding.js";
import type { Survey } from "../survey.js";
import { withUsers } from "../usage.js";
import { Called, called } from "../words.js";
import { missingClass, NO_PROVISIONER, noDefaultClass } from "./missing-class.js";
import { namedVolume, staleClaimRef } from "./named-volume.js";
import { noVolumeFits } from "./near-misses.js";
import { provisioning } from "./provisioning.js";

function isPending(claim: PersistentVolumeClaim): boolean {
  return (claim.status?.phase ?? "Pending") === "Pending" && !isTerminating(claim);
}

function consumersOf(claim: PersistentVolumeClaim, survey: Survey): Pod[] {
  return survey.podsOf(claim).filter((pod) => !hasFinished(pod));
}

function isDelayed(claim: PersistentVolumeClaim, survey: Survey): boolean {
  const storageClass = survey.get(StorageClasses, classNameOf(claim));
  return waitsForConsumer(storageClass) && !claim.spec.volumeName && !annotationOf(claim, Annotation.selectedNode);
}

/** Whether a claim is Pending only because no pod has asked for it yet, which is no fault. */
export function awaitsConsumer(claim: PersistentVolumeClaim, survey: Survey): boolean {
  return isPending(claim) && isDelayed(claim, survey) && consumersOf(claim, survey).length === 0;
}

function binderIdle(claim: PersistentVolumeClaim, survey: Survey): Diagnosis {
  return {
    code: "binder-idle",
    severity: "warning",
    object: claim,
    root: "binder",
    affects: withUsers(claim, survey),
    cause: `Nothing stands in the way of ${called(claim)}, but the binder has not acted on it.`,
    evidence: [],
    data: NO_DATA_YET,
    repair: [step("Check that kube-controller-manager is running.", kubectl("describe", claim))],
    normalAfter: claim.metadata.creationTimestamp,
  };
}

function schedulerBypassed(claim: PersistentVolumeClaim, pod: Pod, survey: Survey): Diagnosis {
  return {
    code: "scheduler-bypassed",
    severity: "warning",
    object: claim,
    affects: withUsers(claim, survey),
    cause: `${Called(claim)} waits for the scheduler to choose a node, but ${called(pod)} sets nodeName and so never meets the scheduler.`,
    evidence: [`Class ${classNameOf(claim)} is WaitForFirstConsumer.`],
    data: NO_DATA_YET,
    repair: [
      step(
        "Tell the provisioner the node. In the pod's manifest, use a nodeSelector in place of nodeName.",
        patch(claim, { metadata: { annotations: { [Annotation.selectedNode]: pod.spec.nodeName } } }),
      ),
    ],
  };
}

/** Goes the way that the binder and the scheduler go. */
function whyPending(claim: PersistentVolumeClaim, survey: Survey): Diagnosis | undefined {
  if (claim.spec.volumeName) return namedVolume(claim, survey) ?? binderIdle(claim, survey);
  const unread = (what: string): Diagnosis => ({
    ...cannotTell(claim, "why these claims are Pending", what, "warning"),
    affects: withUsers(claim, survey),
  });
  const storageClass = survey.get(StorageClasses, classNameOf(claim));
  if (!storageClass && !survey.sees(StorageClasses)) return unread("classes");
  if (awaitsConsumer(claim, survey)) return undefined;

  const delayed = isDelayed(claim, survey);
  const [placed] =
    delayed && consumersOf(claim, survey).every((pod) => pod.spec.nodeName) ? consumersOf(claim, survey) : [];
  if (placed) return schedulerBypassed(claim, placed, survey);
  const named = survey.find(volumesByClaim, keyOf(claim));
  // Whether the pod can reach a volume that fits is a question about the pod.
  if (named.some((volume) => fits(volume, claim)) || survey.freeVolumes.smallestFits(claim).length > 0)
    return waitsForConsumer(storageClass) ? undefined : binderIdle(claim, survey);
  if (storageClass && storageClass.provisioner !== NO_PROVISIONER)
    return provisioning(claim, storageClass, !delayed, survey);

  if (omitsClass(claim) && defaultClassAmong(survey.all(StorageClasses))) return binderIdle(claim, survey);
  const former = named.find(
    (volume) =>
      holdOf(volume, claim).kind === "released" &&
      fits({ ...volume, spec: { ...volume.spec, claimRef: { ...volume.spec.claimRef, uid: undefined } } }, claim),
  );
  if (former) return staleClaimRef(former, claim, survey);
  if (omitsClass(claim)) return noDefaultClass(claim, survey);
  if (!storageClass && classNameOf(claim)) return missingClass(claim, survey);
  return survey.sees(Volumes) ? noVolumeFits(claim, survey) : unread("volumes");
}

export const pendingClaims: Check = (survey, explained) =>
  survey.all(Claims).flatMap((claim) => (isPending(claim) && !explained.has(claim) && whyPending(claim, survey)) || []);
