/* What people and a GitOps loop do around the repairs. */

import { LOCAL_DRIVER } from "../../../src/drivers/local/profiles.js";
import * as Kinds from "../../../src/kube/kinds.js";
import { StatusError } from "../../../src/kube/status.js";
import { trash } from "../../../src/trash/trash.js";
import * as make from "../../support/objects.js";
import type { Act } from "../script.js";
import { NAMESPACE, NODES, type World } from "../world.js";
import { Crew } from "./crew.js";
import { TRASH_MS } from "./promises.js";

const { Claims, Namespaces, Pods, StatefulSets, Volumes } = Kinds;
const CLAIMS = ["data-db-0", "data-db-1", "data-db-1", "a"];
const SET = `${NAMESPACE}/db`;
const RETENTIONS = ["Delete", "Delete", "Retain"];

const anySeat = (dice) => dice.pick([0, 0, 1]);
const here = (manifest) => make.withMetadata(manifest, { namespace: NAMESPACE });
const volumeOf = (world: World, claim) => world.all(Volumes).find(({ spec }) => spec.claimRef?.name === claim);

/** As `kubectl apply` does. A set that exists has nothing to change, or refuses its old template. */
async function apply(world: World): Promise<void> {
  world.actor = undefined;
  if (!world.get(Namespaces, NAMESPACE)) await world.api.create(Namespaces, make.object("v1", "Namespace", NAMESPACE));
  if (!world.get(StatefulSets, SET)) await world.api.create(StatefulSets, world.crew.manifest);
}

export function startTrash(world: World): void {
  world.extras = () => [trash({ forMs: TRASH_MS })];
  world.launch(0);
}

function repair(name: string, weight: number, targets: string[], options = (_world, _word) => ({}), words = [""]): Act {
  return {
    weight,
    choose: (dice) => [anySeat(dice), dice.pick(targets), dice.pick(words)],
    run(world, seat, target, word) {
      const [kind, claim] = target.split("/");
      const named = kind === "pv" ? `pv/${volumeOf(world, claim)?.metadata.name ?? "none"}` : target;
      world.crew.start(seat, { name, named, options: options(world, word) });
    },
  };
}

const claims = CLAIMS.map((name) => `pvc/${name}`);
const volumes = CLAIMS.map((name) => `pv/${name}`);

export const REPAIR_ACTS: Record<string, Act> = {
  "set-the-scene": {
    weight: 0,
    choose: (dice) => [
      dice.pick(["trash", "trash", "no-trash"]),
      dice.pick([2, 2, 2, 3]),
      dice.pick(["now", "late"]),
      dice.pick(RETENTIONS),
      dice.pick(RETENTIONS),
      dice.pick(["OrderedReady", "Parallel"]),
      dice.pick(["attached", "", "", ""]),
      dice.pick(["bare-pod", "", ""]),
    ],
    async run(
      world,
      hasTrash,
      replicas,
      storageClassName,
      whenScaled,
      whenDeleted,
      podManagementPolicy,
      attaches,
      hasPod,
    ) {
      const crew = new Crew(world);
      world.crew = crew;
      const spec = { podManagementPolicy, persistentVolumeClaimRetentionPolicy: { whenScaled, whenDeleted } };
      crew.manifest = here(make.statefulSet("db", undefined, spec, { storageClassName }));
      world.store.collection(Kinds.resourceOf(StatefulSets)).listen(({ type, object }) => {
        const seat = crew.seats.indexOf(world.actor);
        if (crew.diesWithSet && object.metadata.deletionTimestamp && world.actor && seat >= 0) {
          crew.diesWithSet = false;
          crew.kill(seat);
        }
        const deliver = () => apply(world).catch((error) => error instanceof StatusError || world.fail(error.stack));
        // It looks first, and then creates.
        if (type === "DELETED" && crew.isApplying) world.wire.send({ deliver: () => world.wire.send({ deliver }) });
      });
      // Attaching takes a third of all the writes, and the controllers' own scripts see to it.
      const driver = make.object("storage.k8s.io/v1", "CSIDriver", LOCAL_DRIVER, { spec: { attachRequired: false } });
      if (!attaches) await world.api.create(Kinds.CsiDrivers, driver);
      if (hasTrash === "trash") startTrash(world);
      await world.api.create(StatefulSets, { ...crew.manifest, spec: { ...crew.manifest.spec, replicas } });
      if (!hasPod) return;
      await world.api.create(Claims, here(make.claim("a", { storageClassName })));
      await world.api.create(Pods, here(make.pod("p", "a")));
    },
  },
  apply: { weight: 3, choose: () => [], run: apply },
  "start-applying": { weight: 1, choose: () => [], run: ({ crew }) => Object.assign(crew, { isApplying: true }) },
  rescale: {
    weight: 2,
    choose: (dice) => [dice.below(4)],
    run(world, replicas) {
      world.crew.promises.condemnFrom(replicas);
      return world.api.patch(StatefulSets, SET, { type: "merge", body: { spec: { replicas } } });
    },
  },
  uninstall: {
    weight: 1,
    choose: (dice) => [dice.pick(["Background", "Background", "Foreground", "namespace"])],
    run(world, propagationPolicy) {
      const isWhole = propagationPolicy === "namespace";
      world.crew.promises.condemnFrom(isWhole ? -1 : 0);
      return isWhole
        ? world.api.delete(Namespaces, NAMESPACE)
        : world.api.delete(StatefulSets, SET, { propagationPolicy });
    },
  },
  "lose-claim": {
    weight: 3,
    choose: (dice) => [dice.pick(CLAIMS)],
    run(world, name) {
      world.crew.promises.condemn(name);
      return world.api.delete(Claims, `${NAMESPACE}/${name}`);
    },
  },
  "lose-pod": {
    weight: 3,
    choose: (dice) => [dice.pick(["db-0", "db-1", "db-1", "p"])],
    run: (world, name) => world.api.delete(Pods, `${NAMESPACE}/${name}`),
  },
  "lose-volume": {
    weight: 0.5,
    choose: (dice) => [dice.pick(CLAIMS), dice.pick(["politely", "politely", "by-force"])],
    async run(world, claim, how) {
      const volume = volumeOf(world, claim);
      if (!volume) return;
      const { name } = volume.metadata;
      world.crew.promises.excuse(name);
      await world.api.delete(Volumes, name);
      if (how === "by-force")
        await world.api.patch(Volumes, name, { type: "merge", body: { metadata: { finalizers: null } } });
    },
  },
  retain: {
    weight: 1,
    choose: (dice) => [dice.pick(CLAIMS)],
    async run(world, claim) {
      const { apiVersion, kind, metadata } = volumeOf(world, claim) ?? {};
      if (!metadata) return;
      const body = {
        apiVersion,
        kind,
        metadata: { name: metadata.name },
        spec: { persistentVolumeReclaimPolicy: "Retain" },
      };
      await world.api.patch(Volumes, metadata.name, { type: "apply", body, force: true }, { manager: "kubectl" });
      world.crew.promises.keepForGood(metadata.name);
    },
  },
  "wait-days": {
    weight: 1,
    choose: (dice) => [dice.pick([3, 6, 8])],
    async run(world, days) {
      // Nobody leaves a repair running for days, and the retries of a stuck cluster would take long.
      for (const seat of [0, 1]) world.crew.kill(seat);
      for (const { link } of world.leaders) link.isPaused = false;
      await world.leap(days * 86_400_000);
    },
  },
  "fix-grow": repair("grow", 2, ["sts/db", "sts/db", "pvc/a"], (_, size) => ({ size }), ["2Gi", "2Gi", "3Gi"]),
  "fix-move": repair(
    "move",
    2,
    ["sts/db", "sts/db", "pvc/data-db-0", "pvc/a"],
    (world, by) => ({ class: world.all(Claims)[0]?.spec.storageClassName === "now" ? "late" : "now", by }),
    ["copy", "copy", "clone", "snapshot"],
  ),
  "fix-snapshot": repair(
    "snapshot",
    0.5,
    ["sts/db", "sts/db", "pvc/a"],
    (_, word) => ({ name: "night", stop: word !== "" }),
    ["", "stop"],
  ),
  "fix-restore": repair("restore", 0.5, ["sts/db", "sts/db", "pvc/a", "pvc/data-db-0"], () => ({ snapshot: "night" })),
  "fix-rescue": repair("rescue", 2, [...claims, "sts/db", "sts/db", `ns/${NAMESPACE}`, volumes[0]]),
  "fix-protect": repair("protect", 0.5, [...claims, "sts/db"]),
  "fix-rebind": repair("rebind", 0.5, volumes),
  "fix-prune": repair(
    "prune",
    1,
    [`ns/${NAMESPACE}`, "pvc/a", volumes[3]],
    (_, word) => (word ? { destroy: true } : {}),
    ["", "destroy"],
  ),
  "fix-recover": {
    weight: 0.5,
    choose: (dice) => [anySeat(dice)],
    run(world, seat) {
      const { metadata, spec } = world.all(Claims).find(({ status }) => status.phase === "Lost") ?? {};
      const disk =
        metadata &&
        [...world.crew.promises.disks.values()].find(({ volume }) => volume.metadata.name === spec.volumeName);
      if (disk)
        world.crew.start(seat, { name: "recover", named: `pvc/${metadata.name}`, options: { handle: disk.id } });
    },
  },
  "fix-failover": repair(
    "failover",
    0.5,
    NODES.map((name) => `node/${name}`),
    () => ({ poweredOff: true }),
  ),
  undo: repair("undo", 3, [...claims, "sts/db", "sts/db", `ns/${NAMESPACE}`, `ns/${NAMESPACE}`, volumes[1]]),
  "resume-repair": {
    weight: 3,
    choose: (dice) => [dice.below(2), dice.pick(["", "", "", "", "abandon"])],
    run({ crew }, seat, word) {
      const [job] = crew.unfinished;
      if (job) crew.start(seat, { ...job, givesUp: word !== "" });
    },
  },
  "kill-repair": {
    weight: 3,
    choose: (dice) => [anySeat(dice), dice.below(dice.pick([40, 40, 160]))],
    run({ crew }, seat, requests) {
      if (crew.seats[seat]) crew.seats[seat].fuse = { requests, blow: () => crew.kill(seat) };
    },
  },
  // The moment is short, and a count of requests seldom meets it.
  "kill-repair-as-set-goes": {
    weight: 1,
    choose: () => [],
    run: ({ crew }) => Object.assign(crew, { diesWithSet: true }),
  },
  "freeze-repair": {
    weight: 1,
    choose: (dice) => [anySeat(dice)],
    run({ crew }, seat) {
      if (crew.seats[seat]) crew.seats[seat].isPaused = !crew.seats[seat].isPaused;
    },
  },
};
