import { UserError } from "../../kube/errors.js";
import { Claims, Pods, StatefulSets } from "../../kube/kinds.js";
import { controllerOf, isTerminating, keyFor, keyOf, splitKey } from "../../kube/metadata.js";
import { Annotation } from "../../kube/names.js";
import type { KubeObject, PersistentVolume, PersistentVolumeClaim, Pod, StringMap } from "../../kube/objects.js";
import { claimKeysOf, isActive, splitOrdinal } from "../../kube/pods.js";
import { claimStemsOf, wantsOrdinal } from "../../rules/claim-retention.js";
import { holdsClaim } from "../../rules/claim-use.js";
import { holdOf } from "../../rules/reclaim.js";
import { hasCompletedBinding } from "../../rules/storage-class.js";
import { PUT_ASIDE, TrashMark, UNDONE } from "../../rules/trash-marks.js";
import { mismatchesOfNamed } from "../../rules/volume-match.js";
import { claimKeyOf } from "../../runtime/indexes.js";
import { called } from "../../verdict/standing/words.js";
import { contains, draftOf, type Pairing, type Renaming, type Target, type Use, withClaimRenamed } from "../plan.js";
import {
  type Context,
  converge,
  createFrom,
  despiteRaces,
  keep,
  patchAsRead,
  restoreManagers,
  tell,
} from "./context.js";
import { holdVolume } from "./hold.js";

/*
 * Gives claims their volumes under a live workload. Each volume is reserved for its claim's name before anything is deleted, so
 * whoever makes the claim again, the repair or a StatefulSet or a GitOps tool, gets that volume. Nothing has to be kept from acting.
 */

function keyOfPairing({ claim: { metadata } }: Pairing): string {
  return keyFor(metadata.namespace, metadata.name ?? "");
}

export async function reserve(
  volume: PersistentVolume,
  key: string,
  claim: PersistentVolumeClaim | undefined,
  context: Context,
): Promise<void> {
  const { claimRef } = volume.spec;
  const formerKey = claimKeyOf(volume);
  const former = formerKey && formerKey !== key ? await context.cluster.get(Claims, formerKey) : undefined;
  if (former && !isTerminating(former) && ["bound", "binding"].includes(holdOf(volume, former).kind))
    throw new UserError(`${called(former)} has taken ${called(volume)}`);
  const mayHave = claim && (claim.spec.volumeName ?? volume.metadata.name) === volume.metadata.name;
  const isStaying = mayHave && !isTerminating(claim);
  // A claim that had the volume before takes a reservation with no UID for another claim's.
  const uid =
    isStaying && (hasCompletedBinding(claim) || claimRef?.uid === claim.metadata.uid) ? claim.metadata.uid : undefined;
  if (formerKey === key && claimRef?.uid === uid) return;
  // With this annotation the binder would count the reservation as its own, and could lift it.
  const annotations = {
    [Annotation.boundByController]: null,
    [TrashMark.since]: null,
    [TrashMark.until]: null,
    [UNDONE]: null,
    [PUT_ASIDE]: null,
  };
  const holder = {
    apiVersion: Claims.apiVersion,
    kind: Claims.kind,
    ...splitKey(key),
    uid: uid ?? null,
    resourceVersion: null,
  };
  await patchAsRead(volume, { metadata: { annotations }, spec: { claimRef: holder } }, context);
}

async function deleteClaim(
  claim: PersistentVolumeClaim,
  marks: StringMap | undefined,
  context: Context,
): Promise<void> {
  const { volumeName } = claim.spec;
  const volume = volumeName ? await holdVolume(volumeName, context) : undefined;
  if (volume && volume.spec.claimRef?.uid === claim.metadata.uid) {
    context.state.held[volume.metadata.name] = { displacedFrom: keyOf(claim) };
    if (marks) await patchAsRead(volume, { metadata: { annotations: marks } }, context);
  }
  await keep(claim, context);
  const { uid, resourceVersion } = claim.metadata;
  if (!isTerminating(claim))
    await context.cluster.delete(Claims, keyOf(claim), { preconditions: { uid, resourceVersion } });
}

/** One round for one claim. Gives the claim if it is in the way and deleted, and true once it has its volume. */
async function advance(
  pairing: Pairing,
  marks: StringMap | undefined,
  context: Context,
): Promise<PersistentVolumeClaim | boolean> {
  const key = keyOfPairing(pairing);
  const volumeName = pairing.volume;
  const volume = await holdVolume(volumeName, context);
  if (!volume || isTerminating(volume)) throw new UserError(`someone has deleted volume ${volumeName}`);
  const claim = await context.cluster.get(Claims, key);
  const isBound = claim?.status?.phase === "Bound" && holdOf(volume, claim).kind === "bound";
  if (isBound && !isTerminating(claim)) {
    const { labels, annotations } = pairing.claim.metadata;
    // A StatefulSet that came first has made it with its template's marks alone.
    if (!contains(claim.metadata, { labels, annotations }))
      await patchAsRead(claim, { metadata: { labels, annotations } }, context);
    return true;
  }
  await reserve(volume, key, claim, context);
  if (!claim) {
    const made = await createFrom<PersistentVolumeClaim>(
      { ...pairing.claim, spec: { ...pairing.claim.spec, volumeName } },
      context,
    );
    await despiteRaces(async () =>
      restoreManagers((await context.cluster.get(Claims, key)) ?? made, pairing.claim, context),
    );
    return false;
  }
  if (claim.spec.volumeName === volumeName) return isTerminating(claim) && claim;
  const fits = mismatchesOfNamed(volume, claim).every((mismatch) => mismatch === "class");
  if (!claim.spec.volumeName && fits && !isTerminating(claim)) {
    // A reservation alone does not steer a claim: a volume with fewer access modes, or a provisioner, could come first.
    await patchAsRead(claim, { spec: { volumeName } }, context);
    return false;
  }
  const isRecorded =
    isTerminating(claim) && context.state.removed.some(({ metadata }) => metadata.uid === claim.metadata.uid);
  if (!isRecorded) await deleteClaim(claim, marks, context);
  return claim;
}

export async function stopPod(pod: Pod, context: Context): Promise<void> {
  const { cluster } = context;
  // Any claim that was deleted goes with the last pod that uses it.
  for (const key of claimKeysOf(pod)) {
    const claim = await cluster.get(Claims, key);
    if (claim?.spec.volumeName && controllerOf(claim)?.uid !== pod.metadata.uid)
      await holdVolume(claim.spec.volumeName, context);
  }
  if (isActive(pod) && !controllerOf(pod)) await keep(pod, context);
  await cluster.delete(Pods, keyOf(pod), { preconditions: { uid: pod.metadata.uid } });
}

/** `onInTheWay` is called when a claim has had to be deleted, and its pods are waited for. */
export async function swap(
  pairings: Pairing[],
  marks: StringMap | undefined,
  context: Context,
  onInTheWay?: () => Promise<void>,
): Promise<void> {
  const { cluster, state } = context;
  await converge(async () => {
    const deleted: PersistentVolumeClaim[] = [];
    let lacking: string | undefined;
    for (const pairing of pairings) {
      const outcome = await advance(pairing, marks, context);
      if (outcome !== true) lacking ??= `claim ${keyOfPairing(pairing)} is Bound to ${pairing.volume}`;
      if (typeof outcome === "object") deleted.push(outcome);
    }
    if (deleted.length > 0) await onInTheWay?.();
    // Only now, so that no pod starts again with some of its disks and not the others.
    for (const namespace of new Set(deleted.map(({ metadata }) => metadata.namespace))) {
      const here = deleted.filter(({ metadata }) => metadata.namespace === namespace);
      for (const pod of await cluster.list(Pods, { namespace })) {
        const claim = here.find((each) => holdsClaim(pod, each));
        if (!claim) continue;
        lacking = `${called(pod)} has stopped, and let go of ${called(claim)}`;
        const now = isTerminating(pod) ? undefined : await cluster.get(Claims, keyOf(claim));
        // The pod may be a new one, on the claim's successor.
        if (now?.metadata.uid === claim.metadata.uid) await stopPod(pod, context);
      }
    }
    return lacking;
  }, context);
  for (const pairing of pairings) state.held[pairing.volume] = { claim: { key: keyOfPairing(pairing) } };
}

/** A pod that nothing else would make again. It keeps its node, unless it now has a disk that may be elsewhere. */
async function recreate(pod: Pod, context: Context): Promise<void> {
  const displaced = Object.values(context.state.held).map(({ displacedFrom }) => displacedFrom);
  const nodeName = claimKeysOf(pod).some((key) => displaced.includes(key)) ? undefined : pod.spec.nodeName;
  const draft = { ...draftOf(pod), spec: { ...pod.spec, nodeName, ephemeralContainers: undefined } };
  await converge(async () => {
    const found = await context.cluster.get(Pods, keyOf(pod));
    if (found && isTerminating(found)) return `${called(pod)} is gone`;
    await restoreManagers(found ?? (await createFrom(draft, context)), draft, context);
    return undefined;
  }, context);
}

async function wantsPod({ kind, key }: Target, claim: string, { cluster }: Context): Promise<boolean> {
  const workload = (await cluster.get(kind, key)) as (KubeObject & { spec: { replicas?: number } }) | undefined;
  if (!workload || isTerminating(workload) || !workload.spec.replicas) return false;
  if (kind.kind !== StatefulSets.kind) return true;
  const set = workload as Parameters<typeof wantsOrdinal>[0];
  const own = splitOrdinal(claim);
  return !own || !claimStemsOf(set).includes(own.parent) || wantsOrdinal(set, own.ordinal);
}

async function whyNotInUse({ claim, workloads }: Use, pods: Pod[], context: Context): Promise<string | undefined> {
  const users = pods.filter((pod) => isActive(pod) && claimKeysOf(pod).includes(claim));
  if (users.some(({ status }) => status?.phase === "Running")) return undefined;
  if (users[0]) return `${called(users[0])} has not started. \`stowage doctor\` says why`;
  for (const workload of workloads)
    if (await wantsPod(workload, claim, context)) return `${workload.kind.kind} ${workload.key} has not made its pod`;
  return undefined;
}

/** Makes the bare pods again that the repair has stopped. `renamed` is a claim that they are to know by another name. */
export async function recreatePods(context: Context, renamed?: Renaming): Promise<void> {
  const bare = context.state.removed.filter(({ kind }) => kind === Pods.kind) as Pod[];
  for (const pod of new Map(bare.map((each) => [keyOf(each), each])).values())
    await recreate(
      renamed ? { ...pod, spec: { ...pod.spec, volumes: withClaimRenamed(pod.spec.volumes, renamed) } } : pod,
      context,
    );
}

export async function startPods(uses: Use[], renamed: Renaming | undefined, context: Context): Promise<void> {
  const { cluster, state } = context;
  await recreatePods(context, renamed);
  let faults: string[] = [];
  await context.waitFor(async () => {
    faults = [];
    for (const namespace of new Set(uses.map(({ claim }) => splitKey(claim).namespace))) {
      const pods = await cluster.list(Pods, { namespace });
      for (const use of uses.filter(({ claim }) => splitKey(claim).namespace === namespace)) {
        const why = await whyNotInUse(use, pods, context);
        if (why) faults.push(`Claim ${use.claim} has its disk, but ${why}.`);
      }
    }
    return faults.length === 0;
  });
  // A fork cannot tell why a pod would not start, and says what it can as a remark.
  if (!context.isRehearsal) for (const fault of faults) tell(state.faults, fault);
}
