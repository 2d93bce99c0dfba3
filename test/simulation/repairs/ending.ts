/* What must hold once the faults have stopped, every repair has been finished, and the trash has had its time. */

import { Claims, Pods, Snapshots, Volumes } from "../../../src/kube/kinds.js";
import { heal } from "../faults.js";
import { reviveNode } from "../users.js";
import { NAMESPACE, NODES, type World } from "../world.js";
import { startTrash } from "./acts.js";
import { TRASH_MS } from "./promises.js";

/** Longer than the longest backoff. */
const ROUND_MS = 125_000;
const MOST_ROUNDS = 12;

async function rest(world: World): Promise<void> {
  await world.leap(ROUND_MS);
  for (let round = 0; round < MOST_ROUNDS && (world.crew.seats.some(Boolean) || !world.wire.isEmpty); round++)
    await world.advance(10_000);
}

function* complaints(world: World) {
  const { promises } = world.crew;
  for (const { metadata } of world.all(Pods))
    if (metadata.ownerReferences?.some(({ kind }) => kind === "Namespace"))
      yield `a pod was not given back to its set: ${metadata.name}`;
  for (const { kind, metadata } of [...world.all(Pods), ...world.all(Claims), ...world.all(Snapshots)])
    if (metadata.finalizers?.includes("fix.stowage/stopped") || metadata.labels?.["fix.stowage/scratch"])
      yield `a repair has left something of its own behind: ${kind} ${metadata.name}`;
  for (const disk of promises.disks.values()) {
    const volume = world.get(Volumes, disk.volume.metadata.name);
    const claim = world.get(Claims, `${NAMESPACE}/${volume?.spec.claimRef?.name}`);
    const isBound =
      claim?.spec.volumeName === disk.volume.metadata.name && claim.metadata.uid === volume.spec.claimRef.uid;
    if (disk.claim && !isBound && !promises.mayBeParted(disk))
      yield `a claim has lost its disk, and nothing said so: ${disk.id}`;
    if (!isBound && !disk.isDestroyed && !disk.mayStay && !disk.isKeptForGood)
      yield `a disk stays for ever: ${disk.id}`;
  }
}

export async function finishRepairs(world: World): Promise<void> {
  const { crew } = world;
  heal(world);
  crew.diesWithSet = false;
  world.dismiss(1);
  world.actor = undefined;
  for (const link of crew.seats) if (link) Object.assign(link, { isPaused: false, fuse: undefined });
  for (const name of NODES) await reviveNode(world, name);
  await world.wire.flow();
  await rest(world);
  for (const givesUp of [false, false, true]) {
    // A loop as quick as a controller can keep a set from ever being made again.
    crew.isApplying &&= !givesUp;
    for (const job of crew.unfinished) {
      crew.start(0, { ...job, givesUp });
      await world.wire.flow();
      await rest(world);
    }
  }
  if (crew.unfinished.length > 0)
    return world.fail(`a repair can be neither finished nor abandoned: ${crew.unfinished[0].name}`);
  const held = world.all(Volumes).find(({ metadata }) => metadata.annotations?.["fix.stowage/held-by"]);
  if (held) return world.fail(`a volume is held by no repair: ${held.metadata.name}`);
  const isLoose = ({ status }) => status.phase !== "Bound";
  if (world.all(Volumes).some(isLoose)) {
    if (world.extras().length === 0) startTrash(world);
    await rest(world);
    await world.leap(TRASH_MS + ROUND_MS);
    await rest(world);
  }
  for (const complaint of complaints(world)) world.fail(complaint);
}
