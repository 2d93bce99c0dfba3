/** The fates that call for attention, worst first. */
const GRAVE_FATES = ["destroyed", "doomed", "at-risk"] as const;
export const FATES = [...GRAVE_FATES, "unknown", "leaked", "released", "orphaned", "changed"] as const;
export type Fate = (typeof FATES)[number];

export function isGrave(fate: Fate): boolean {
  return GRAVE_FATES.some((grave) => grave === fate);
}

/** Stands for the name of a volume that nothing read gives. */
export const NOT_READ = "(not read)";

export interface VolumeFate {
  name: string;
  /** "namespace/name" of the claim that it had before, if any. */
  claim: string | null;
  fate: Fate;
  /** The chain of causes, from the first to the last. */
  because: string[];
  /** "0" if neither the volume nor its claim was read. */
  capacity: string;
  /** Volumes with the same disk share a fate. */
  disk: string;
  /** For a disk that goes: the snapshots of it that are ready and survive. */
  snapshots?: string[];
  /** A command to run first, which saved the disk when it was rehearsed. */
  toKeep?: string;
  /** With a grave fate: what the fork could not run or read, and which might defeat any precaution. */
  doubts?: string[];
}

export interface SnapshotFate {
  /** The VolumeSnapshotContent. */
  name: string;
  /** "namespace/name" of its VolumeSnapshot. */
  snapshot: string;
  fate: "destroyed" | "doomed" | "unknown";
  because: string[];
  toKeep?: string;
  doubts?: string[];
}

export interface Warning {
  code: "empty-disk" | "old-data" | "wedged" | "pending-claim" | "content-terminating";
  message: string;
}

/** What something would do to a cluster's disks. */
export interface Preview {
  /** The volumes whose state it changes, worst first. */
  volumes: VolumeFate[];
  snapshots: SnapshotFate[];
  warnings: Warning[];
  /** What the fork could not run or read, where that bears on this answer. */
  limits: string[];
  /** What the cluster is about to do to its disks in any case. */
  anyway: { volumes: VolumeFate[]; snapshots: SnapshotFate[] };
  /** How many disks are not in `volumes`, counting those in `anyway`. */
  untouched: number;
}

export function sizeOf({ capacity }: VolumeFate): string {
  return capacity === "0" ? "size not read" : capacity;
}

/** Whatever could defeat a precaution could take the snapshots too. */
export function wayBackOf({ snapshots, doubts }: VolumeFate): string {
  if (!snapshots) return "";
  if (snapshots.length === 0) return "no snapshot survives";
  return `${doubts ? "may survive" : "survives"} in snapshot ${snapshots.join(", ")}`;
}
