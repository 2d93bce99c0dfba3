import { bytesOf, quantityOfBytes } from "../../kube/quantity.js";
import type { Plan } from "../plan.js";
import { FATES, type Preview, type SnapshotFate, type VolumeFate } from "../preview.js";

/* The sentences that every form of the report shares. */

const REGARDLESS = "with or without this";

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** "2 disks destroyed (3Gi)" and so on, but for the noun. */
function tallyOf(volumes: VolumeFate[]): { count: number; outcome: string }[] {
  return FATES.flatMap((fate) => {
    const disks = new Map(
      volumes.filter((volume) => volume.fate === fate).map(({ disk, capacity }) => [disk, bytesOf(capacity)]),
    );
    const sizes = [...disks.values()];
    const size = sizes.includes(0n) ? "size not read" : quantityOfBytes(sizes.reduce((sum, bytes) => sum + bytes, 0n));
    return disks.size > 0 ? [{ count: disks.size, outcome: `${fate} (${size})` }] : [];
  });
}

/** A disk that is going in any case is not the command's doing, but nobody may read that it is untouched. */
export function summaryOf({ volumes, snapshots, anyway, untouched }: Preview): string {
  const listed = new Set(volumes.map(({ disk }) => disk));
  const regardless = tallyOf(anyway.volumes.filter(({ disk }) => !listed.has(disk)));
  const disks = [
    ...tallyOf(volumes),
    ...regardless.map(({ count, outcome }) => ({ count, outcome: `${outcome} ${REGARDLESS}` })),
    { count: regardless.reduce((left, { count }) => left - count, untouched), outcome: "untouched" },
  ]
    .map(({ count, outcome }, index) => `${index === 0 ? counted(count, "disk") : count} ${outcome}`)
    .join(", ");
  const ofSnapshots = (outcomes: SnapshotFate[]): string[] =>
    FATES.flatMap((fate) => {
      const count = outcomes.filter((snapshot) => snapshot.fate === fate).length;
      return count > 0 ? [`${counted(count, "snapshot")} ${fate}`] : [];
    });
  const snapshotsRegardless = ofSnapshots(anyway.snapshots).map((part) => `${part} ${REGARDLESS}`);
  return [disks, ...ofSnapshots(snapshots), ...snapshotsRegardless].join("; ");
}

/** The line that goes with a precaution which the fork could not rehearse in full. */
export function caveatsOf({ doubts }: VolumeFate | SnapshotFate): string[] {
  return doubts ? [`That may not be enough, so back it up too: ${doubts.join("; ")}`] : [];
}

/** How the command itself ended, if that is worth saying. */
export function endingOf({ command: { exitCode, waitedFor, cutShort } }: Plan): string | undefined {
  if (waitedFor)
    return `The command was ended while it waited for ${waitedFor}.${cutShort ? " It might have gone on to write more." : ""}`;
  return exitCode
    ? `The command failed in the fork, with status ${exitCode}. This covers only what it did before that.`
    : undefined;
}
