import type { Pod } from "../../kube/objects.js";

/** The one container of a copier pod, and where it sees the old disk, the new one, and a folder for its notes. */
export const CONTAINER = "copier";
export const FOLDERS = { from: "/from", to: "/to", work: "/work" } as const;
export const DEVICES = { from: "/dev/from", to: "/dev/to" } as const;

export interface CopyJob {
  /** The running pods that have the old disk and the new. They may be one. */
  from: Pod;
  to: Pod;
  isBlock: boolean;
  isShared: boolean;
  say(line: string): void;
}

/** Copies one disk to another. Call its methods in this order. */
export interface Copier {
  /** What the data takes. */
  usedBytes(): Promise<number>;
  /** What the new disk holds. */
  roomBytes(): Promise<number>;
  /** Does all that can be done while the old disk is being written. */
  copyWhileRunning(): Promise<void>;
  /** Once nothing writes. Resolves only if the checksums agree, and the new disk has stored it all. Gives what the data takes by then. */
  finish(): Promise<number>;
}

export type MakeCopier = (job: CopyJob) => Copier;

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function roughSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${UNITS[power]}`;
}
