import { snapshotKeyOf } from "../controllers/snapshots/contents.js";
import { SnapshotContents, Snapshots, Volumes } from "../kube/kinds.js";
import { isTerminating, keyOf } from "../kube/metadata.js";
import type { KubeObject, PersistentVolume, VolumeSnapshotContent } from "../kube/objects.js";
import { csiDiskId, diskIdOf } from "../rules/disk-identity.js";
import { because } from "../runtime/effects.js";
import { claimKeyOf } from "../runtime/indexes.js";
import { chainTo } from "./chain.js";
import type { Fork } from "./fork/fork.js";
import { type Destruction, startsDeletion } from "./fork/journal.js";
import type { Fate, SnapshotFate, VolumeFate } from "./preview.js";
import { claimWishesOf, isWorkload, wishesIn, wishesMetBy } from "./workloads.js";

export interface Fates {
  volumes: VolumeFate[];
  snapshots: SnapshotFate[];
}

export function describeVolume(volume: PersistentVolume, fate: Fate, chain: string[]): VolumeFate {
  const { metadata, spec } = volume;
  return {
    name: metadata.name,
    claim: claimKeyOf(volume) ?? null,
    fate,
    because: chain,
    capacity: spec.capacity.storage,
    disk: diskIdOf(volume),
  };
}

function snapshotIdOf({ spec, status }: VolumeSnapshotContent): string {
  return csiDiskId(spec.driver, status?.snapshotHandle ?? "");
}

/** The first destruction of each disk and snapshot, by ID. */
function destructionsIn({ journal }: Fork, kind: string, idOf: (object: never) => string): Map<string, Destruction> {
  const found = journal.destructions.flatMap((destruction) => {
    const [subject] = destruction.cause.objects;
    return subject?.kind === kind ? [[idOf(subject as never), destruction] as const] : [];
  });
  return new Map(found.reverse());
}

/** What has become of a volume that still has its disk, in words. */
function changesTo(before: PersistentVolume, after: PersistentVolume): string[] {
  const [was, is] = [before.spec, after.spec];
  const reserved = after.status?.phase === "Bound" ? "bound to" : "reserved for";
  return [
    was.persistentVolumeReclaimPolicy !== is.persistentVolumeReclaimPolicy &&
      `its reclaim policy is now ${is.persistentVolumeReclaimPolicy}`,
    was.capacity.storage !== is.capacity.storage && `its size is now ${is.capacity.storage}`,
    is.claimRef &&
      (was.claimRef?.uid !== is.claimRef.uid || claimKeyOf(before) !== claimKeyOf(after)) &&
      `it is now ${reserved} claim ${claimKeyOf(after)}`,
    isTerminating(after) &&
      !isTerminating(before) &&
      `the volume is Terminating, and goes when its claim does${is.persistentVolumeReclaimPolicy === "Retain" ? "" : ", with its data"}`,
  ].filter((change) => typeof change === "string");
}

/** Deleted snapshots whose content, which holds the deletion policy, could not be read. */
function unreadSnapshots({ origin, journal }: Fork): SnapshotFate[] {
  if (origin.source.coverage.knows(SnapshotContents)) return [];
  return origin.all(Snapshots).flatMap((snapshot) => {
    const name = snapshot.status?.boundVolumeSnapshotContentName;
    if (!name || origin.get(SnapshotContents, name) || !journal.historyOf(snapshot.metadata.uid).some(startsDeletion))
      return [];
    return [
      {
        name,
        snapshot: keyOf(snapshot),
        fate: "unknown",
        because: [`it is deleted, and its content ${name} could not be read`],
      },
    ];
  });
}

/** What has become of each disk and snapshot that the fork began with. Untouched ones are left out. */
export function fatesIn(fork: Fork, risks: Map<string, string[]>): Fates {
  const { origin, journal } = fork;
  const destroyedDisks = destructionsIn(fork, Volumes.kind, diskIdOf);
  const destroyedSnapshots = destructionsIn(fork, SnapshotContents.kind, snapshotIdOf);
  const ending = ({ phase, cause, sequence }: Destruction): Pick<SnapshotFate, "fate" | "because"> => ({
    fate: phase === "command" ? "destroyed" : "doomed",
    because: chainTo(journal, cause, sequence),
  });
  const contents = origin.all(SnapshotContents).filter(({ status }) => status?.snapshotHandle);
  const waysBack = contents.filter(
    (content) =>
      content.status?.readyToUse &&
      !destroyedSnapshots.has(snapshotIdOf(content)) &&
      fork.get(SnapshotContents, content.metadata.name),
  );
  const survivors = new Map(fork.all(Volumes).map((volume) => [diskIdOf(volume), volume]));
  const changedWorkloads = journal.entries.flatMap(({ before }) =>
    before && origin.uids.has(before.metadata.uid) && isWorkload(before) ? [before] : [],
  );
  const wishedBefore = new Set(changedWorkloads.flatMap(claimWishesOf));
  const wishedNow = wishedBefore.size > 0 ? wishesIn(fork) : wishedBefore;
  const departedWorkloads = journal.entries.filter(({ byUser, before }) => byUser && before);

  const judge = (volume: PersistentVolume): VolumeFate | undefined => {
    const disk = diskIdOf(volume);
    const destruction = destroyedDisks.get(disk);
    if (destruction) {
      const { fate, because: chain } = ending(destruction);
      const snapshots = waysBack
        .filter(({ spec }) => csiDiskId(spec.driver, spec.source.volumeHandle ?? "") === disk)
        .map(snapshotKeyOf);
      return { ...describeVolume(volume, fate, chain), snapshots };
    }
    const risk = risks.get(disk);
    if (risk) return describeVolume(volume, "at-risk", risk);

    const told = (fate: Fate, outcome: string, ...subjects: KubeObject[]): VolumeFate =>
      describeVolume(volume, fate, chainTo(journal, because(outcome, ...subjects), journal.entries.length));
    const namesake = fork.get(Volumes, volume.metadata.name);
    const now = namesake && diskIdOf(namesake) === disk ? namesake : survivors.get(disk);
    if (!now) return told("leaked", "the disk stays, but no volume names it any more", volume);
    const isLoose = ({ status }: PersistentVolume): boolean =>
      status?.phase === "Released" || status?.phase === "Failed";
    if (isLoose(now) && !isLoose(volume) && now.metadata.name === volume.metadata.name)
      return told("released", "its data waits for an administrator", now);

    const claimKey = claimKeyOf(now) ?? "";
    const wishes = wishesMetBy(claimKey);
    if (
      now.status?.phase === "Bound" &&
      wishes.some((wish) => wishedBefore.has(wish)) &&
      !wishes.some((wish) => wishedNow.has(wish))
    ) {
      const workloads = departedWorkloads.flatMap(({ before }) =>
        before && claimWishesOf(before).some((wish) => wishes.includes(wish)) ? [before] : [],
      );
      return told("orphaned", `claim ${claimKey} stays Bound, but no workload names it any more`, ...workloads);
    }
    const changes =
      now.metadata.name === volume.metadata.name
        ? changesTo(volume, now)
        : namesake
          ? []
          : [`its disk stays with volume ${now.metadata.name}`];
    return changes.length > 0 ? describeVolume(volume, "changed", changes) : undefined;
  };

  return {
    volumes: origin.all(Volumes).flatMap((volume) => judge(volume) ?? []),
    snapshots: contents
      .flatMap((content): SnapshotFate[] => {
        const destruction = destroyedSnapshots.get(snapshotIdOf(content));
        return destruction
          ? [{ name: content.metadata.name, snapshot: snapshotKeyOf(content), ...ending(destruction) }]
          : [];
      })
      .concat(unreadSnapshots(fork)),
  };
}
