import { annotationOf, controllerOf } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { DEFAULT_TRASH_TIME, parseTrashTime, type TrashRecord, TrashSetting } from "../rules/trash.js";

export interface TrashOptions {
  /** How long a disk waits, unless its namespace or class says otherwise. 0 leaves it to them to opt in. The default is 7 days. */
  forMs?: number;
  /** What `stowage trash release` let go after this time stays out of the trash. */
  installedMs?: number;
  /**
   * For a copy of a cluster, where nothing shows that a trash runs. It follows the marks and the times on record,
   * takes nothing new into its care, and empties only what was due at this time.
   */
  preview?: { atMs: number; isUnread(object: KubeObject): boolean; forMs(): number | undefined };
}

/** The namespace of a claim or snapshot, and its class, where they exist. */
export interface Home {
  namespace: KubeObject | undefined;
  class: KubeObject | undefined;
}

export const DEFAULT_MS = parseTrashTime(DEFAULT_TRASH_TIME) as number;

export function defaultMsOf({ forMs, preview }: TrashOptions, record: TrashRecord): number {
  return (preview ? (preview.forMs() ?? record.defaultMs) : forMs) ?? DEFAULT_MS;
}

/** 0 is "off". The record speaks for a namespace or class that has gone, since its setting went with it. */
export function timeFor(home: Home, record: TrashRecord, options: TrashOptions): number {
  for (const source of [home.namespace, home.class]) {
    const time = source ? parseTrashTime(annotationOf(source, TrashSetting.time)) : record.forMs;
    if (time !== undefined) return time;
  }
  return defaultMsOf(options, record);
}

/** The time of a disk whose claim has gone. A setting that came too late to be recorded can only lengthen it. */
export function finalTimeFor(home: Home, record: TrashRecord, options: TrashOptions): number {
  const time = Math.max(timeFor(home, record, options), record.forMs ?? 0);
  return time || defaultMsOf(options, record) || DEFAULT_MS;
}

/** A StatefulSet's claim belongs to its pod too when the set scales down, but its name ends in the pod's. */
export function isEphemeral(claim: KubeObject): boolean {
  const owner = controllerOf(claim);
  const { name } = claim.metadata;
  return owner?.kind === "Pod" && name.startsWith(`${owner.name}-`) && !name.endsWith(`-${owner.name}`);
}

export function isLeftOutAsEphemeral(holder: KubeObject, home: Home): boolean {
  const [setting] = [home.namespace, home.class].flatMap(
    (source) => (source && annotationOf(source, TrashSetting.ephemeral)) ?? [],
  );
  return holder.kind === "PersistentVolumeClaim" && isEphemeral(holder) && setting !== "true";
}
