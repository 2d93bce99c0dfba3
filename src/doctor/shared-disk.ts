import { Volumes } from "../kube/kinds.js";
import type { PersistentVolume } from "../kube/objects.js";
import { diskIdOf } from "../rules/disk-identity.js";
import { indexOf, type View } from "../runtime/view.js";
import { diesWithClaim, namesOf } from "./words.js";

export const volumesByDisk = indexOf(Volumes, (volume) => [diskIdOf(volume)]);

/** Every volume that names the same disk as this one, itself included. */
export function volumesSharing(volume: PersistentVolume, view: View): PersistentVolume[] {
  return view.find(volumesByDisk, diskIdOf(volume));
}

/** A volume's own Retain does not keep a disk that another volume deletes. Says so, where one would. */
export function dangerFromTwins(volume: PersistentVolume, view: View): string | undefined {
  const deadly = volumesSharing(volume, view).filter((other) => other !== volume && diesWithClaim(other));
  return deadly.length > 0
    ? `In danger: its disk is destroyed when volume ${namesOf(deadly)} is reclaimed.`
    : undefined;
}
