import type { Inventory } from "../../inventory/inventory.js";
import type { Fill } from "../../inventory/usage.js";
import { Claims, StorageClasses } from "../../kube/kinds.js";
import { keyOf } from "../../kube/metadata.js";
import type { PersistentVolumeClaim } from "../../kube/objects.js";
import { claimNameOf, isActive } from "../../kube/pods.js";
import { bytesOf, quantityOfBytes } from "../../kube/quantity.js";
import { wantsMoreRoom } from "../../rules/resize.js";
import { classNameOf } from "../../rules/storage-class.js";
import { podsOf, setsOf, withUsers } from "../../verdict/standing/relations.js";
import { readerOf } from "../../verdict/standing/signs.js";
import { holdsData } from "../../verdict/standing/use.js";
import { Called, called } from "../../verdict/standing/words.js";
import { growSteps } from "../commands.js";
import type { Check, Diagnosis } from "../finding.js";
import { type Step, step } from "../steps.js";

const LEAST_FREE = 0.03;
const MEBIBYTE = 2 ** 20;

function inMebibytes(bytes: number): string {
  return quantityOfBytes(BigInt(Math.round(bytes / MEBIBYTE) * MEBIBYTE));
}

function shortageIn({ capacityBytes, availableBytes, inodes, inodesFree }: Fill): string | undefined {
  if (availableBytes < capacityBytes * LEAST_FREE)
    return `its kubelet counts ${inMebibytes(availableBytes)} free of ${inMebibytes(capacityBytes)}`;
  return inodesFree < inodes * LEAST_FREE ? `its kubelet counts ${inodesFree} free inodes of ${inodes}` : undefined;
}

/** A disk that nothing writes to may well be full. */
function isWritten(claim: PersistentVolumeClaim, inventory: Inventory): boolean {
  return (
    claim.spec.accessModes.some((mode) => mode !== "ReadOnlyMany") &&
    podsOf(claim, inventory).some(
      (pod) =>
        isActive(pod) &&
        pod.spec.volumes?.some(
          (volume) => claimNameOf(pod, volume) === claim.metadata.name && !volume.persistentVolumeClaim?.readOnly,
        ),
    )
  );
}

function makeRoom(claim: PersistentVolumeClaim, fill: Fill | undefined, inventory: Inventory): Step[] {
  const bytes = bytesOf(claim.status?.capacity?.storage ?? claim.spec.resources.requests.storage);
  if (fill && fill.capacityBytes > Number(bytes) * 1.5)
    return [
      step("The file system is larger than the claim, so others share it. Free or add room on its server or node."),
    ];
  if (wantsMoreRoom(claim)) return [step("It has been asked to grow, and has room once that is done.")];
  const storageClass = inventory.view.get(StorageClasses, classNameOf(claim));
  const isFixed = storageClass ? !storageClass.allowVolumeExpansion : !classNameOf(claim);
  if (isFixed)
    return [
      step(
        storageClass
          ? `${Called(storageClass)} lets no claim grow. If its driver can enlarge disks, set allowVolumeExpansion there. If not, \`stowage fix move --size\` copies the data to a larger disk.`
          : "A claim with no class cannot grow. Enlarge the disk in the storage system, or copy the data to a larger one with `stowage fix move --class --size`.",
      ),
    ];
  const [set] = setsOf(claim, inventory);
  const template = set && claim.metadata.name.slice(0, claim.metadata.name.lastIndexOf(`-${set.metadata.name}-`));
  const size = quantityOfBytes(bytes * 2n);
  return growSteps(`Enlarge ${called(set ?? claim)}, say to ${size}.`, set ?? claim, { size, template }, inventory);
}

export const fullDisks: Check = (inventory) => {
  const reportOf = readerOf("full", inventory);
  return inventory.view.all(Claims).flatMap((claim): Diagnosis[] => {
    if (!holdsData(claim)) return [];
    const fill = inventory.usage?.claims[keyOf(claim)];
    const shortage = fill && shortageIn(fill);
    const [measured, reported] = [
      shortage && isWritten(claim, inventory) ? shortage : undefined,
      reportOf(claim)?.says,
    ];
    if (!measured && !reported) return [];
    return [
      {
        code: "disk-full",
        severity: "warning",
        object: claim,
        affects: withUsers(claim, inventory),
        cause: `The disk of ${called(claim)} is full: ${measured ?? reported}.`,
        evidence: [measured && reported && `Also, ${reported}.`],
        data: "It stays, but writes fail. Do not delete a database's files, such as its write-ahead log, to make room.",
        repair: makeRoom(claim, fill, inventory),
      },
    ];
  });
};
