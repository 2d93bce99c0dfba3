import { Nodes, Volumes } from "../kube/kinds.js";
import type { PersistentVolume } from "../kube/objects.js";
import { diskIdOf } from "../rules/disk-identity.js";
import { foldersAround, hostsOf, mayShareNode } from "../rules/nested-paths.js";
import { indexOf, type View } from "../runtime/view.js";
import type { Survey } from "./survey.js";
import { diesWithClaim, namesOf } from "./words.js";

export const volumesByDisk = indexOf(Volumes, (volume) => [diskIdOf(volume)]);

/** Every volume that names the same disk as this one, itself included. */
export function volumesSharing(volume: PersistentVolume, view: View): PersistentVolume[] {
  return view.find(volumesByDisk, diskIdOf(volume));
}

const ANY_HOST = "";

/** Filed by host too, since every node of a large cluster may have a volume at one path. */
const deadlyVolumesByFolder = indexOf(Volumes, (volume) => {
  const [folder] = foldersAround(volume);
  if (folder === undefined || !diesWithClaim(volume)) return [];
  return [folder, ...(hostsOf(volume) ?? [ANY_HOST]).map((host) => placeOf(folder, host))];
});

function placeOf(folder: string, host: string): string {
  return `${host}\0${folder}`;
}

/** The volumes of other disks that take this one's folder with them when they are reclaimed. */
export function deadlyVolumesAround(volume: PersistentVolume, survey: Survey): PersistentVolume[] {
  const hosts = hostsOf(volume);
  const found = foldersAround(volume)
    .flatMap((folder) => (hosts ? [...hosts, ANY_HOST].map((host) => placeOf(folder, host)) : folder))
    .flatMap((key) => survey.find(deadlyVolumesByFolder, key))
    .filter((other) => diskIdOf(other) !== diskIdOf(volume));
  const nodes = found.length > 0 && survey.sight.wasRead?.(Nodes, undefined) ? survey.all(Nodes) : [];
  return [...new Set(found)].filter((other) => mayShareNode(volume, other, nodes));
}

export function deadlyTwinsOf(volume: PersistentVolume, view: View): PersistentVolume[] {
  return volumesSharing(volume, view).filter((other) => other !== volume && diesWithClaim(other));
}

/** A volume's own Retain does not keep a disk that another volume deletes. Says so, where one would. */
export function dangerFromOthers(volume: PersistentVolume, survey: Survey): string | undefined {
  const twins = deadlyTwinsOf(volume, survey);
  if (twins.length > 0) return `In danger: its disk is destroyed when volume ${namesOf(twins)} is reclaimed.`;
  const around = deadlyVolumesAround(volume, survey);
  return around.length > 0 ? `In danger: its folder may go when volume ${namesOf(around)} is reclaimed.` : undefined;
}
