import { withCondition } from "../../kube/conditions.js";
import { Claims, groupKindOf, Pods, StatefulSets, Volumes } from "../../kube/kinds.js";
import { controllerOf, isTerminating, keyFor, keyOf } from "../../kube/metadata.js";
import { Finalizer } from "../../kube/names.js";
import type { KubeObject, Pod } from "../../kube/objects.js";
import { claimKeysOf, isActive, isReady } from "../../kube/pods.js";
import { because, type Cause } from "../../runtime/effects.js";
import type { Fork } from "./fork.js";

/** What happens within this long, with nobody's help, counts as the command's own doing. */
export const HORIZON_MS = 60 * 60_000;
const FAR_HORIZON_MS = 30 * 24 * HORIZON_MS;
const OWN_FINALIZERS: string[] = Object.values(Finalizer);

/** The finalizers of controllers that a fork does not run. */
export function foreignFinalizersOf({ metadata }: KubeObject): string[] {
  return (metadata.finalizers ?? []).filter(
    (name) => !OWN_FINALIZERS.includes(name) && !name.startsWith("external-attacher/"),
  );
}

/** One thing that can be expected to happen sooner or later. */
interface Nudge {
  id: string;
  cause: Cause;
  perform(): Promise<unknown>;
}

/** The StatefulSet whose next step an unready pod may be holding up. */
function setOf(pod: Pod, fork: Fork): KubeObject[] {
  const set = fork.get(StatefulSets, keyFor(pod.metadata.namespace, controllerOf(pod)?.name ?? ""));
  return set ? [set] : [];
}

function healing(fork: Fork): Nudge[] {
  const { api, clock } = fork.engine;
  return fork
    .all(Pods)
    .filter((pod) => isActive(pod) && !isReady(pod))
    .map((pod) => ({
      id: `heal ${pod.metadata.uid}`,
      cause: because(`Pod ${pod.metadata.name} becomes ready`, ...setOf(pod, fork)),
      perform() {
        fork.held.add(pod.metadata.uid);
        const conditions = withCondition(pod.status?.conditions, { type: "Ready", status: "True" }, clock.now());
        return api.cluster.update(
          Pods,
          { ...pod, status: { ...pod.status, phase: "Running", conditions } },
          { subresource: "status" },
        );
      },
    }));
}

function lettingGo(fork: Fork): Nudge[] {
  const { api } = fork.engine;
  const kinds = new Map(api.backend.registry.kinds().map((kind) => [groupKindOf(kind), kind]));
  return fork.everything().flatMap((object) => {
    const foreign = isTerminating(object) ? foreignFinalizersOf(object) : [];
    const kind = foreign.length > 0 && kinds.get(groupKindOf(object));
    if (!kind) return [];
    const finalizers = object.metadata.finalizers?.filter((name) => !foreign.includes(name));
    const cause = because(`finalizer ${foreign.join(", ")} lets go of ${object.kind} ${object.metadata.name}`, object);
    const patch = { type: "merge", body: { metadata: { finalizers } } } as const;
    return [
      { id: `release ${object.metadata.uid}`, cause, perform: () => api.cluster.patch(kind, keyOf(object), patch) },
    ];
  });
}

/** A restart can take a disk only from a pod that holds a deleted claim or a Released volume, or owns a claim, so the others are spared it. */
function restarting(fork: Fork): Nudge[] {
  // A claim made in the fork holds no data, and its pod's successor would own the next, without end.
  const owners = new Set(
    fork
      .all(Claims)
      .filter(({ metadata }) => fork.origin.uids.has(metadata.uid))
      .flatMap(({ metadata }) => metadata.ownerReferences?.map(({ uid }) => uid) ?? []),
  );
  const departingClaimsOf = (pod: Pod): KubeObject[] =>
    claimKeysOf(pod).flatMap((key) => {
      const claim = fork.get(Claims, key);
      const original = fork.origin.get(Claims, key);
      const replaced =
        original && claim?.metadata.uid !== original.metadata.uid && fork.origin.uids.has(pod.metadata.uid);
      return replaced ? [original] : claim && isTerminating(claim) ? [claim] : [];
    });
  const releasedVolumesOf = (pod: Pod): KubeObject[] =>
    (fork.engine.kubelet.tenancies.get(keyOf(pod))?.mounts ?? []).flatMap((mount) => {
      const volume = fork.get(Volumes, mount.volume.metadata.name);
      return volume?.status?.phase === "Released" && fork.origin.uids.has(volume.metadata.uid) ? [volume] : [];
    });
  return fork.all(Pods).flatMap((pod) => {
    const held = [...departingClaimsOf(pod), ...releasedVolumesOf(pod)];
    if (isTerminating(pod) || !pod.spec.nodeName || (held.length === 0 && !owners.has(pod.metadata.uid))) return [];
    const cause = because(`Pod ${pod.metadata.name} is restarted or removed`, ...held);
    return [
      { id: `restart ${pod.metadata.uid}`, cause, perform: () => fork.engine.api.cluster.delete(Pods, keyOf(pod)) },
    ];
  });
}

/** Lets every node and pod heal, every finalizer let go, and every pod restart once. */
export async function playFuture(fork: Fork): Promise<void> {
  const { engine, journal } = fork;
  journal.phase = "later";
  for (const { name } of engine.fleet.all().filter(({ powered }) => !powered)) {
    engine.fleet.setPower(name, true);
    engine.noticePower(name);
  }
  const done = new Set<string>();
  const pending = (nudges: (fork: Fork) => Nudge[]): Nudge[] | undefined => {
    const due = nudges(fork).filter(({ id }) => !done.has(id));
    return due.length > 0 ? due : undefined;
  };
  for (;;) {
    await fork.settle(FAR_HORIZON_MS);
    const nudges = pending(healing) ?? pending(lettingGo) ?? pending(restarting);
    if (!nudges) return;
    for (const { id, cause, perform } of nudges) {
      done.add(id);
      journal.author = cause;
      await perform();
    }
    journal.author = undefined;
  }
}
