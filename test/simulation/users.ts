/* What simulated users do. Names come from small pools, so that acts collide and deleted names come back. */

import * as Kinds from "../../src/kube/kinds.js";
import { TaintKey } from "../../src/kube/names.js";
import * as make from "../support/objects.js";
import type { Act } from "./script.js";
import { NAMESPACE, NODES, type World } from "./world.js";

const { Claims, ConfigMaps, Nodes, Pods, Snapshots, StatefulSets, StorageClasses, Volumes } = Kinds;

const OWN_CLAIMS = ["a", "b"];
const CLAIMS = [...OWN_CLAIMS, "a", "data-db-0", "data-db-1"];
const STATIC_VOLUMES = ["v", "w"];
const DYNAMIC_CLASSES = ["now", "now", "late", "kept"];
const PODS = ["p", "q"];
const ALL_PODS = [...PODS, "db-0", "db-1"];
const RETENTIONS = ["Retain", "Delete"];
const CASCADES = ["Background", "Foreground", "Orphan"];

const keyIn = (kind, name) => (kind.namespaced ? `${NAMESPACE}/${name}` : name);
const find = (world: World, kind, name) => world.get(kind, keyIn(kind, name));
function add(world: World, kind, manifest) {
  if (!kind.namespaced) return world.api.create(kind, manifest);
  if (!world.get(Kinds.Namespaces, NAMESPACE))
    void add(world, Kinds.Namespaces, make.object("v1", "Namespace", NAMESPACE));
  return world.api.create(kind, make.withMetadata(manifest, { namespace: NAMESPACE }));
}
/** A user who names what is not there means the newest of its kind, or most acts would come to nothing. */
const meant = (world: World, kind, name) => (find(world, kind, name) ?? world.all(kind).at(-1))?.metadata.name ?? name;
const edit = (world: World, kind, name, body) =>
  world.api.patch(kind, keyIn(kind, meant(world, kind, name)), { type: "merge", body });
const drop = (world: World, kind, name, options = {}) =>
  world.api.delete(kind, keyIn(kind, meant(world, kind, name)), options);

/** The volume of that name, or else the newest that names that claim. */
const volumeCalled = (world: World, name) =>
  world.get(Volumes, name) ??
  world.all(Volumes).findLast(({ spec }) => spec.claimRef?.name === name) ??
  world.all(Volumes).at(-1);
const onVolume = (act) => (world: World, name, choice) => {
  const volume = volumeCalled(world, name);
  return volume && act(world, volume, choice);
};
const anyVolume = (dice) => dice.pick([...CLAIMS, ...STATIC_VOLUMES]);
const isDead = (world: World, name) => !world.fleet.get(name).powered && world.get(Nodes, name);
const isReleased = ({ status }) => ["Released", "Failed"].includes(status.phase);

export async function furnish(world: World): Promise<void> {
  const parameters = { zonal: "false" };
  const fields = { parameters, allowVolumeExpansion: true };
  await add(world, StorageClasses, make.storageClass("now", fields));
  await add(world, StorageClasses, make.storageClass("late", { ...fields, volumeBindingMode: "WaitForFirstConsumer" }));
  await add(world, StorageClasses, make.storageClass("kept", { ...fields, reclaimPolicy: "Retain" }));
  await add(world, Kinds.SnapshotClasses, make.snapshotClass("snaps"));
}

export const USER_ACTS: Record<string, Act> = {
  "create-claim": {
    weight: 8,
    choose: (dice) => [dice.pick(OWN_CLAIMS), dice.pick([...DYNAMIC_CLASSES, "", ""])],
    run: (world, name, storageClassName) => add(world, Claims, make.claim(name, { storageClassName })),
  },
  "create-claim-for-volume": {
    weight: 2,
    choose: (dice) => [anyVolume(dice), dice.pick(OWN_CLAIMS)],
    run: onVolume((world, { metadata, spec }, name) =>
      add(
        world,
        Claims,
        make.claim(name, { storageClassName: spec.storageClassName ?? "", volumeName: metadata.name }),
      ),
    ),
  },
  "delete-claim": { weight: 7, choose: (dice) => [dice.pick(CLAIMS)], run: (world, name) => drop(world, Claims, name) },
  "grow-claim": {
    weight: 1,
    choose: (dice) => [dice.pick(CLAIMS), dice.pick(["2Gi", "3Gi"])],
    run: (world, name, storage) => edit(world, Claims, name, { spec: { resources: { requests: { storage } } } }),
  },
  "clone-claim": {
    weight: 1,
    choose: (dice) => [dice.pick(OWN_CLAIMS), dice.pick([...CLAIMS, "snap", "snap"])],
    run(world, name, source) {
      const dataSource =
        source === "snap" ? make.fromSnapshot(source) : { kind: Claims.kind, name: meant(world, Claims, source) };
      return add(world, Claims, make.claim(name, { storageClassName: "now", dataSource }, "3Gi"));
    },
  },
  "take-snapshot": {
    weight: 1,
    choose: (dice) => [dice.pick(CLAIMS)],
    run: (world, name) =>
      add(world, Snapshots, make.snapshot("snap", { persistentVolumeClaimName: meant(world, Claims, name) }, "snaps")),
  },
  "delete-snapshot": { weight: 1, choose: () => [], run: (world) => drop(world, Snapshots, "snap") },
  "create-volume": {
    weight: 4,
    choose: (dice) => [
      dice.pick(STATIC_VOLUMES),
      dice.pick(["Retain", "Delete", "Recycle"]),
      dice.pick(["", ...OWN_CLAIMS, ""]),
    ],
    run(world, name, persistentVolumeReclaimPolicy, claim) {
      const claimRef = claim ? { namespace: NAMESPACE, name: claim } : undefined;
      const hostPath = { path: `/tmp/${name}-${world.wire.tick}` };
      return add(world, Volumes, make.volume(name, { persistentVolumeReclaimPolicy, claimRef, hostPath }));
    },
  },
  "set-policy": {
    weight: 4,
    choose: (dice) => [anyVolume(dice), dice.pick(["Retain", "Retain", "Delete"])],
    run: onVolume((world, { metadata }, persistentVolumeReclaimPolicy) =>
      edit(world, Volumes, metadata.name, { spec: { persistentVolumeReclaimPolicy } }),
    ),
  },
  "reserve-released-volume": {
    weight: 2,
    choose: (dice) => [anyVolume(dice), dice.pick(["", ...OWN_CLAIMS])],
    run: onVolume((world, volume, claim) => {
      const claimRef = claim ? { name: claim, uid: null, resourceVersion: null } : null;
      return isReleased(volume) && edit(world, Volumes, volume.metadata.name, { spec: { claimRef } });
    }),
  },
  "delete-volume": {
    weight: 3,
    choose: (dice) => [anyVolume(dice)],
    run: onVolume((world, { metadata }) => drop(world, Volumes, metadata.name)),
  },
  "create-pod": {
    weight: 6,
    choose: (dice) => [dice.pick(PODS), dice.pick(CLAIMS), dice.pick(["", ...NODES])],
    run: (world, name, claim, node) =>
      add(world, Pods, make.pod(name, meant(world, Claims, claim), node ? make.on(node) : {})),
  },
  "delete-pod": { weight: 4, choose: (dice) => [dice.pick(ALL_PODS)], run: (world, name) => drop(world, Pods, name) },
  "create-set": {
    weight: 2,
    choose: (dice) => [
      1 + dice.below(2),
      dice.pick(DYNAMIC_CLASSES),
      dice.pick(RETENTIONS),
      dice.pick(RETENTIONS),
      dice.pick(["OrderedReady", "Parallel"]),
    ],
    run(world, replicas, storageClassName, whenScaled, whenDeleted, podManagementPolicy) {
      const spec = { podManagementPolicy, persistentVolumeClaimRetentionPolicy: { whenScaled, whenDeleted } };
      return add(world, StatefulSets, make.statefulSet("db", replicas, spec, { storageClassName }));
    },
  },
  "scale-set": {
    weight: 2,
    choose: (dice) => [dice.below(3)],
    run: (world, replicas) => edit(world, StatefulSets, "db", { spec: { replicas } }),
  },
  "set-retention": {
    weight: 1,
    choose: (dice) => [dice.pick(["whenScaled", "whenDeleted"]), dice.pick(RETENTIONS)],
    run: (world, when, policy) =>
      edit(world, StatefulSets, "db", { spec: { persistentVolumeClaimRetentionPolicy: { [when]: policy } } }),
  },
  "delete-set": {
    weight: 1,
    choose: (dice) => [dice.pick(CASCADES)],
    run: (world, propagationPolicy) => drop(world, StatefulSets, "db", { propagationPolicy }),
  },
  "give-claim-an-owner": {
    weight: 2,
    choose: (dice) => [dice.pick(OWN_CLAIMS)],
    async run(world, name) {
      const owner = find(world, ConfigMaps, "o") ?? (await add(world, ConfigMaps, make.object("v1", "ConfigMap", "o")));
      const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "o", uid: owner.metadata.uid }];
      return edit(world, Claims, name, { metadata: { ownerReferences } });
    },
  },
  "delete-owner": {
    weight: 1,
    choose: (dice) => [dice.pick(CASCADES)],
    run: (world, propagationPolicy) => drop(world, ConfigMaps, "o", { propagationPolicy }),
  },
  "delete-namespace": { weight: 0.5, choose: () => [], run: (world) => drop(world, Kinds.Namespaces, NAMESPACE) },
  "mark-dead-node-out-of-service": {
    weight: 2,
    choose: (dice) => [dice.pick(NODES)],
    run(world, name) {
      const others = world.get(Nodes, name)?.spec?.taints?.filter(({ key }) => key !== TaintKey.outOfService) ?? [];
      const taints = [...others, { key: TaintKey.outOfService, effect: "NoExecute" }];
      return isDead(world, name) && edit(world, Nodes, name, { spec: { taints } });
    },
  },
  "delete-dead-node": {
    weight: 0.5,
    choose: (dice) => [dice.pick(NODES)],
    run: (world, name) => isDead(world, name) && drop(world, Nodes, name),
  },
  "force-delete-pod": {
    weight: 1,
    choose: (dice) => [dice.pick(ALL_PODS)],
    run: (world, name) => drop(world, Pods, name, { gracePeriodSeconds: 0 }),
  },
  "force-claim": {
    weight: 0.5,
    choose: (dice) => [dice.pick(CLAIMS)],
    run: (world, name) =>
      find(world, Claims, name)?.metadata.deletionTimestamp &&
      edit(world, Claims, name, { metadata: { finalizers: null } }),
  },
};

/** Powers a node on, with the taint taken off first as the runbook says. */
export async function reviveNode(world: World, name: string): Promise<void> {
  const taints = world.get(Nodes, name)?.spec?.taints;
  if (taints?.some(({ key }) => key === TaintKey.outOfService))
    await edit(world, Nodes, name, { spec: { taints: taints.filter(({ key }) => key !== TaintKey.outOfService) } });
  world.setPower(name, true);
}
