import { isTrimmed } from "../inventory/inventory.js";
import type { Propagation } from "../kube/cluster.js";
import { UserError } from "../kube/errors.js";
import { isRecord, sameJson, valueAt } from "../kube/json.js";
import { type Kind, Volumes } from "../kube/kinds.js";
import { annotationOf, keyOf } from "../kube/metadata.js";
import type {
  ClaimTemplate,
  Draft,
  KubeObject,
  PersistentVolume,
  PersistentVolumeClaim,
  PodVolume,
  Quantity,
  StringMap,
  VolumeSnapshot,
} from "../kube/objects.js";
import { guessKind } from "../kube/plural.js";
import { compareQuantities } from "../kube/quantity.js";
import { deleterOf } from "../rules/reclaim.js";
import { isReleased, RECORD, TRASH_FINALIZER } from "../rules/trash.js";
import { POLICY_BEFORE_HOLD, TrashMark, WAS_DUE } from "../rules/trash-marks.js";
import { Called, called } from "../verdict/standing/words.js";
import type { Batch, Move, Replicas } from "./move/batch.js";

/* A repair is plain data, so that a journal can hold it and a fork can take the very same steps. */

/** With a UID, that one object; without, whichever has the name. */
export interface Target {
  kind: Kind;
  key: string;
  uid?: string;
}

/** Something that is true of the cluster, or not. */
export interface Fact extends Target {
  /** In words that complete "waiting until" and "it is no longer true that". */
  says: string;
  gone?: true;
  /** Fields that the object has, where null stands for an absent one. */
  has?: object;
  hasNot?: object;
  atLeast?: { path: string[]; size: Quantity };
}

interface Guarded {
  says: string;
  /** Read afresh just before the write. */
  requires?: Fact[];
  /** Shows that the step was taken already, by a run that then crashed. */
  unless?: Fact;
  /** It puts back something that an earlier step changed, so it is taken even when the repair is abandoned. */
  always?: true;
}

/** A claim, and the volume that it is to have. The draft is used if nobody else makes the claim first. */
export interface Pairing {
  claim: Draft<PersistentVolumeClaim>;
  volume: string;
}

/** A claim whose pod ran before the repair, and the workloads that would start another. */
export interface Use {
  claim: string;
  workloads: Target[];
}

/** A claim's names, without its namespace. */
export interface Renaming {
  from: string;
  to: string;
}

export function withClaimRenamed(volumes: PodVolume[] | undefined, { from, to }: Renaming): PodVolume[] | undefined {
  return volumes?.map((volume) =>
    volume.persistentVolumeClaim?.claimName === from
      ? { ...volume, persistentVolumeClaim: { ...volume.persistentVolumeClaim, claimName: to } }
      : volume,
  );
}

export type Step = Guarded &
  (
    | { does: "patch"; target: Target; patch: object; removes?: true; dropsFinalizer?: string }
    | { does: "taint"; target: Target; bootID: string | null }
    | { does: "delete"; target: Target; propagation?: Propagation; ifOrphan?: true }
    | { does: "create"; target: Target; draft: Draft; identity: object }
    | { does: "wait"; until: Fact[] }
    /** Reads a field, for later steps to use through `resultOf`. */
    | { does: "read"; target: Target; path: string[]; as: string }
    | { does: "hold"; volumes: string[] }
    | { does: "give-back" }
    /** Of another repair, and only if that has no journal any more. */
    | { does: "end-hold"; volume: string }
    | { does: "pause"; target: Target; patch: object }
    | { does: "resume"; target: Target }
    /** `marks` are annotations for each volume that a claim had in place of its own. */
    | { does: "swap"; pairings: Pairing[]; marks?: StringMap }
    | { does: "start-pods"; uses: Use[]; renamed?: Renaming }
    | { does: "remove-set"; target: Target }
    /** Each of `templates` takes the place of the set's claim template of that name. */
    | { does: "make-set"; target: Target; templates: ClaimTemplate[] }
    | { does: "return-pods"; target: Target }
    /** Makes the new disks, stops the pods, and proves that the disks have the data. */
    | { does: "fill"; batch: Batch }
    | { does: "switch"; batch: Batch }
    | { does: "end-move"; batch: Batch }
    | { does: "check-fit"; moves: Move[] }
    | { does: "wait-ready"; replicas: Replicas }
    /** Stops the pods of these claims. A StatefulSet makes no others until `release-pods`. */
    | { does: "stop-pods"; claims: string[] }
    | { does: "release-pods"; claims: string[]; renamed?: Renaming }
    | { does: "require-stopped"; claims: string[] }
    | { does: "take-snapshots"; drafts: Draft<VolumeSnapshot>[] }
    | { does: "await-snapshots"; keys: string[] }
  );

export interface Plan {
  steps: Step[];
  /** Who stops, and for how long. Empty if nothing does. */
  downtime: string[];
  /** What the user has to know before agreeing. */
  warnings?: string[];
  /** What the user has to know or do afterwards. */
  notes: string[];
  /** The volumes that it is about, none of which it may leave in danger. */
  volumes: string[];
  /** The volumes whose disks it sets out to destroy. */
  destroys: string[];
  /** The claims and workloads that it deletes or changes. Whatever manages them is paused meanwhile. */
  disturbs: Target[];
}

/** Removes the marks by which the trash or a repair would take a Retain back. */
export const FOR_GOOD = {
  [TrashMark.policy]: null,
  [TrashMark.since]: null,
  [TrashMark.until]: null,
  [RECORD]: null,
  [POLICY_BEFORE_HOLD]: null,
};

/** Stands, anywhere in a step, for what an earlier step has recorded under this name. */
export function resultOf<T>(name: string): T {
  return { $result: name } as T;
}

export function planOf(parts: Partial<Plan>): Plan {
  return { steps: [], downtime: [], notes: [], volumes: [], destroys: [], disturbs: [], ...parts };
}

export function targetOf(object: KubeObject): Target {
  return { kind: guessKind(object), key: keyOf(object), uid: object.metadata.uid };
}

/** Each item of a wanted list must be matched by some item of the actual one. */
export function contains(actual: unknown, wanted: unknown): boolean {
  if (wanted === null) return actual === undefined || actual === null;
  if (Array.isArray(wanted))
    return Array.isArray(actual) && wanted.every((item) => actual.some((other) => contains(other, item)));
  if (!isRecord(wanted)) return wanted === undefined || sameJson(actual, wanted);
  return Object.entries(wanted).every(([key, value]) => contains(valueAt(actual, [key]), value));
}

export function holds({ uid, gone, has, hasNot, atLeast }: Fact, object: KubeObject | undefined): boolean {
  if (!object || (uid !== undefined && object.metadata.uid !== uid)) return gone === true;
  const size = atLeast && String(valueAt(object, atLeast.path) ?? "0");
  return (
    !gone &&
    contains(object, has) &&
    !(hasNot && contains(object, hasNot)) &&
    (!size || compareQuantities(size, atLeast.size) >= 0)
  );
}

export function isGone(object: KubeObject): Fact {
  return { ...targetOf(object), gone: true, says: `${called(object)} is gone` };
}

export function waitUntil(...until: Fact[]): Step[] {
  const [first, ...others] = until;
  return first
    ? [
        {
          does: "wait",
          says: `Wait until ${first.says}${others.length > 0 ? `, and likewise for ${others.length} more` : ""}`,
          until,
        },
      ]
    : [];
}

const RETAIN = { spec: { persistentVolumeReclaimPolicy: "Retain" } };

export function isRetained(volume: PersistentVolume): Fact {
  return { ...targetOf(volume), has: RETAIN, says: `${called(volume)} says Retain` };
}

/** Whether its driver has been told to destroy the disk. */
function isDue(volume: PersistentVolume): boolean {
  return isReleased(volume) && !contains(volume, RETAIN) && deleterOf(volume).kind !== "nobody";
}

export function warningsIfDue(volume: PersistentVolume): string[] {
  const wasDue = annotationOf(volume, WAS_DUE);
  return isDue(volume) || (wasDue && wasDue === volume.spec.claimRef?.uid)
    ? [`${Called(volume)} was due to be destroyed, and its driver may have begun. Look at the data.`]
    : [];
}

/** A policy that no hold and no trash takes back. The trash keeps off a held volume, so its finalizer is removed here. */
export function settingPolicy(
  volume: PersistentVolume,
  policy: "Retain" | "Delete",
  says: string,
): Extract<Step, { does: "patch" }> {
  const annotations = { ...FOR_GOOD, ...(isDue(volume) && { [WAS_DUE]: volume.spec.claimRef?.uid }) };
  const patch = { metadata: { annotations }, spec: { persistentVolumeReclaimPolicy: policy } };
  return { does: "patch", says, target: targetOf(volume), patch, dropsFinalizer: TRASH_FINALIZER };
}

/** For good. */
export function retain(volume: PersistentVolume): Step[] {
  if (contains(volume, RETAIN) && !Object.keys(FOR_GOOD).some((key) => annotationOf(volume, key))) return [];
  return [settingPolicy(volume, "Retain", `Set ${called(volume)} to Retain`)];
}

/** An object as it must be sent to be made again. */
export function draftOf<T extends KubeObject>(whole: T): Draft<T> {
  if (isTrimmed(whole)) throw new UserError(`${called(whole)} could not be read in full, so it cannot be made again`);
  const { metadata, ...object } = whole;
  const { name, namespace, labels, annotations, ownerReferences, finalizers, managedFields } = metadata;
  return {
    ...object,
    status: undefined,
    metadata: { name, namespace, labels, annotations, ownerReferences, finalizers, managedFields },
  } as Draft<T>;
}

/** `identity` tells the object, made by an earlier run, from someone else's of the same name. */
export function createStep(says: string, draft: Draft, identity: object): Step {
  return { does: "create", says, target: { ...targetOf(draft as KubeObject), uid: undefined }, draft, identity };
}

export function createVolume(says: string, volume: Draft<PersistentVolume>): Step {
  const { csi, claimRef } = volume.spec;
  const holder = claimRef && { name: claimRef.name, namespace: claimRef.namespace };
  return createStep(
    says,
    { ...volume, apiVersion: Volumes.apiVersion },
    { spec: { csi: csi && { volumeHandle: csi.volumeHandle }, claimRef: holder } },
  );
}
