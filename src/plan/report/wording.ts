import { bytesOf, quantityOfBytes } from "../../kube/quantity.js";
import type { Plan } from "../plan.js";
import { FATES, type Preview, type VolumeFate } from "../preview.js";

/* The sentences that every form of the report shares. */

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function wayBackOf({ snapshots }: VolumeFate): string {
  if (!snapshots) return "";
  return snapshots.length > 0 ? `survives in snapshot ${snapshots.join(", ")}` : "no snapshot survives";
}

export function summaryOf({ volumes, snapshots, untouched }: Preview): string {
  const parts = FATES.flatMap((fate) => {
    const disks = new Map(
      volumes.filter((volume) => volume.fate === fate).map(({ disk, capacity }) => [disk, bytesOf(capacity)]),
    );
    const size = quantityOfBytes([...disks.values()].reduce((sum, bytes) => sum + bytes, 0n));
    return disks.size > 0 ? [{ count: disks.size, outcome: `${fate} (${size})` }] : [];
  });
  const all = [...parts, { count: untouched, outcome: "untouched" }];
  const disks = all
    .map(({ count, outcome }, index) => `${index === 0 ? counted(count, "disk") : count} ${outcome}`)
    .join(", ");
  const ofSnapshots = FATES.flatMap((fate) => {
    const count = snapshots.filter((snapshot) => snapshot.fate === fate).length;
    return count > 0 ? [`${counted(count, "snapshot")} ${fate}`] : [];
  });
  return [disks, ...ofSnapshots].join("; ");
}

/** How the command itself ended, if that is worth saying. */
export function endingOf({ command: { exitCode, waitedFor, cutShort } }: Plan): string | undefined {
  if (waitedFor)
    return `The command was ended while it waited for ${waitedFor}.${cutShort ? " It might have gone on to write more." : ""}`;
  return exitCode
    ? `The command failed in the fork, with status ${exitCode}. This covers only what it did before that.`
    : undefined;
}
