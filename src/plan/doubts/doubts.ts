import { valueAt } from "../../kube/json.js";
import {
  Claims,
  groupKindOf,
  groupOf,
  MutatingWebhooks,
  Namespaces,
  Pods,
  Secrets,
  Snapshots,
  StatefulSets,
  Volumes,
} from "../../kube/kinds.js";
import { controllerOf, keyOf } from "../../kube/metadata.js";
import type { KubeObject, StatefulSet } from "../../kube/objects.js";
import { claimKeyOf } from "../../runtime/indexes.js";
import type { Fork } from "../fork/fork.js";
import { foreignFinalizersOf } from "../fork/future.js";
import { type Entry, startsDeletion } from "../fork/journal.js";
import { isPlaceholder } from "../fork/placeholders.js";
import { RUNNING_KINDS } from "../workloads.js";
import { hookDoubts } from "./hooks.js";
import { blindnessTo, type Doubt, type Reach } from "./reach.js";
import { storageSystemsOf } from "./storage-systems.js";
import { webhooksFor } from "./webhooks.js";

function titleOf(object: KubeObject): string {
  return `${object.kind} ${keyOf(object)}`;
}

/** Doubts about objects that the command changed, or whose deletion it brought about. */
function changeDoubts(fork: Fork, entries: Entry[], reach: Reach): Doubt[] {
  const { registry } = fork.engine.api.backend;
  const dependsOn = storageSystemsOf(fork.origin);
  return entries.flatMap((entry) => {
    const { object, before, after, byUser } = entry;
    const removed = startsDeletion(entry);
    if (!before || (!removed && !byUser)) return [];
    const group = groupOf(object.apiVersion);
    const isCustom = (registry.ofKind(object)?.isCustom ?? true) && group !== groupOf(Snapshots.apiVersion);
    const doubts: Doubt[] = [];
    const event = `${titleOf(object)} is ${removed ? "deleted" : "changed"}`;
    if (isCustom)
      doubts.push({
        why: `${event}, and its operator is not run in a preview`,
        volumes: [...reach.of(object), ...reach.ofNamesakes(object)],
      });
    const stopped = valueAt(after, ["spec", "replicas"]) === 0 && valueAt(before, ["spec", "replicas"]) !== 0;
    const comesBack = object.kind === Pods.kind && controllerOf(object);
    if ((removed || stopped || isCustom) && !comesBack) {
      doubts.push({
        why: `${event}, and looks like part of the disk's driver or storage system`,
        volumes: dependsOn(object, isCustom),
      });
    }
    const finalizers = removed ? foreignFinalizersOf(before) : [];
    if (finalizers.length > 0)
      doubts.push({
        why: `${event}, and what finalizer ${finalizers.join(", ")} does then cannot be told`,
        volumes: reach.of(object),
      });
    return doubts;
  });
}

/** Doubts about the command's own writes: what else would have had a say in them. */
function writeDoubts(fork: Fork, writes: Entry[], reach: Reach): Doubt[] {
  const { origin } = fork;
  const { coverage } = origin.source;
  const kinds = new Map(fork.engine.api.backend.registry.kinds().map((kind) => [groupKindOf(kind), kind]));
  return writes.flatMap((entry) => {
    const { object, before, after } = entry;
    const doubts: Doubt[] = [];
    const doubt = (why: string): number => doubts.push({ why, volumes: reach.of(object) });
    const kind = kinds.get(groupKindOf(object));
    if (kind && after && !startsDeletion(entry)) {
      const webhooks = webhooksFor(fork, kind, before ? "UPDATE" : "CREATE", before ? [after, before] : [after]);
      if (webhooks.length > 0) doubt(`webhook ${webhooks.join(", ")} could alter the change to ${titleOf(object)}`);
      if (coverage.wasDenied(MutatingWebhooks))
        doubt(`the webhooks could not be listed, and one could alter the change to ${titleOf(object)}`);
    }
    for (const owner of before?.metadata.ownerReferences ?? []) {
      // A Secret has no controller that could answer the change.
      if (owner.kind !== Secrets.kind && fork.isUnread(owner, object.metadata.namespace))
        doubt(`${owner.kind} ${owner.name}, which owns ${titleOf(object)}, could not be read`);
    }
    if (before?.kind === StatefulSets.kind && !coverage.knows(Pods, object.metadata.namespace)) {
      const read = origin.all(Pods).filter((pod) => controllerOf(pod)?.uid === object.metadata.uid).length;
      if (read < ((before as StatefulSet).status?.replicas ?? 0))
        doubt(`some pods of ${titleOf(object)} could not be read`);
    }
    const applied = after?.metadata.managedFields?.some(({ operation }) => operation === "Apply");
    if (
      applied &&
      before &&
      origin.uids.has(before.metadata.uid) &&
      !before.metadata.managedFields?.length &&
      !origin.source.live
    ) {
      doubt(
        `${titleOf(object)} was saved without its managed fields, so what a server-side apply removes from it cannot be told`,
      );
    }
    return doubts;
  });
}

/** Owners on which the garbage collector might act unseen. */
function ownerDoubts(fork: Fork, writes: Entry[], reach: Reach): Doubt[] {
  const { origin } = fork;
  const newlyNamed = fork.doubtfulOwnerships.map(({ dependent, owner }) => {
    // A claim made by the command may have taken a volume that was there before.
    const taken =
      dependent.kind === Claims.kind
        ? origin.get(Volumes, fork.get(Claims, keyOf(dependent))?.spec.volumeName)
        : undefined;
    return {
      why: `${titleOf(dependent)} gets the owner ${owner.kind} ${owner.name}, which could not be read; if that does not exist, it is deleted`,
      volumes: [...reach.of(dependent), ...(taken ? [taken] : [])],
    };
  });
  // An unread Secret may have an owner of its own, and pass a deletion on.
  const deletedIn = new Set(
    writes
      .filter((entry) => startsDeletion(entry) && entry.object.kind !== Pods.kind)
      .map(({ object }) => object.metadata.namespace),
  );
  const behindSecrets = [Claims, ...RUNNING_KINDS]
    .flatMap((kind) => (deletedIn.size > 0 ? origin.all(kind) : []))
    .filter(
      ({ metadata: { namespace, ownerReferences } }) =>
        deletedIn.has(namespace) &&
        ownerReferences?.some((owner) => owner.kind === Secrets.kind && fork.isUnread(owner, namespace)),
    )
    .map((dependent) => ({
      why: `${titleOf(dependent)} is owned by a Secret, which was not read and may go with what is deleted`,
      volumes: reach.of(dependent),
    }));
  return [...newlyNamed, ...behindSecrets];
}

function deniedListDoubts({ origin }: Fork, writes: Entry[], reach: Reach): Doubt[] {
  const namespaces = new Set(
    writes.map(({ object }) => (object.kind === Namespaces.kind ? object.metadata.name : object.metadata.namespace)),
  );
  return [...namespaces].flatMap((namespace) => {
    const denied = [Claims, ...RUNNING_KINDS]
      .filter((kind) => origin.source.coverage.wasDenied(kind, namespace))
      .map(({ plural }) => plural);
    const volumes = namespace
      ? reach.within(namespace)
      : writes.flatMap(({ object }) => (object.metadata.namespace ? [] : reach.of(object)));
    return denied.length > 0
      ? [{ why: `this user may not list ${denied.join(", ")} in ${namespace ?? "every namespace"}`, volumes }]
      : [];
  });
}

/** A claim that no pod uses has no placeholder, and would go without a word. */
function unseenClaimDoubts(writes: Entry[], reach: Reach): Doubt[] {
  const namespaces = writes.flatMap((entry) => {
    const { kind, metadata } = entry.object;
    if (kind === Namespaces.kind) return startsDeletion(entry) ? metadata.name : [];
    return entry.before && [StatefulSets.kind, Claims.kind].includes(kind) ? (metadata.namespace ?? []) : [];
  });
  return [...new Set(namespaces)].flatMap((namespace) => blindnessTo(namespace, reach));
}

/** A placeholder's fate says only that something happens to the real object. */
function placeholderDoubts({ origin, journal }: Fork, writes: Entry[], reach: Reach): Doubt[] {
  const reached = new Set(writes.flatMap(({ object }) => reach.of(object)));
  return origin.all(Volumes).flatMap((volume) => {
    const claim = origin.get(Claims, claimKeyOf(volume));
    const unread = [claim, volume].find((object) => object && isPlaceholder(object));
    const touched = [volume, claim].some((object) =>
      journal.historyOf(object?.metadata.uid ?? "").some((entry) => entry.byUser || startsDeletion(entry)),
    );
    // An unread claim may have owners or finalizers, so that any write within reach of it could matter.
    const isExposed = claim !== undefined && isPlaceholder(claim) && reached.has(volume);
    return unread && (touched || isExposed) ? [{ why: `${titleOf(unread)} could not be read`, volumes: [volume] }] : [];
  });
}

/** What the answer depends on that the fork could not run or read. `anyway` has the UIDs of objects that go in any case. */
export async function doubtsIn(fork: Fork, reach: Reach, anyway: ReadonlySet<string>): Promise<Doubt[]> {
  const entries = fork.journal.entries.filter(({ byUser, object }) => byUser || !anyway.has(object.metadata.uid));
  const writes = entries.filter(({ byUser }) => byUser);
  return [
    ...changeDoubts(fork, entries, reach),
    ...writeDoubts(fork, writes, reach),
    ...ownerDoubts(fork, writes, reach),
    ...deniedListDoubts(fork, writes, reach),
    ...placeholderDoubts(fork, writes, reach),
    ...unseenClaimDoubts(writes, reach),
    ...(await hookDoubts(fork, reach)),
  ];
}
