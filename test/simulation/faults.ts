/* What goes wrong. A fault that names a leader's seat does nothing while that seat is empty. */

import { FAIR } from "./link.js";
import type { Act } from "./script.js";
import { reviveNode } from "./users.js";
import { NODES, type World } from "./world.js";

const WATCHES = [
  ...["PersistentVolumeClaim", "PersistentVolume", "Pod", "VolumeAttachment"].flatMap((kind) => [kind, kind]),
  ...["StatefulSet", "Node", "ConfigMap", "Namespace", "Lease", "VolumeSnapshot", "VolumeSnapshotContent", "every"],
];

const anySeat = (dice) => dice.pick([0, 0, 1]);

function streamsOf(world: World, seat: number, kind: string) {
  const streams = [...(world.leaders[seat]?.link.streams ?? [])];
  return streams.filter(([name]) => kind === "every" || name === kind).map(([, stream]) => stream);
}

export function heal(world: World): void {
  world.weather = FAIR;
  for (const { link } of world.leaders) {
    link.fuse = undefined;
    link.isPaused = false;
    for (const stream of link.streams.values()) stream.stalled = false;
  }
}

export const FAULT_ACTS: Record<string, Act> = {
  "crash-after-requests": {
    weight: 4,
    choose: (dice) => [anySeat(dice), dice.below(16)],
    run(world, seat, requests) {
      const blow = () => world.launch(seat);
      if (requests === 0 && world.leaders[seat]) blow();
      else if (world.leaders[seat]) world.leaders[seat].link.fuse = { requests, blow };
    },
  },
  "start-second-leader": { weight: 2, choose: () => [], run: (world) => world.leaders[1] ?? world.launch(1) },
  "stop-second-leader": { weight: 1, choose: () => [], run: (world) => world.dismiss(1) },
  "pause-leader": {
    weight: 1,
    choose: (dice) => [anySeat(dice)],
    run(world, seat) {
      if (world.leaders[seat]) world.leaders[seat].link.isPaused = true;
    },
  },
  "stall-watch": {
    weight: 5,
    choose: (dice) => [anySeat(dice), dice.pick(WATCHES)],
    run(world, seat, kind) {
      for (const stream of streamsOf(world, seat, kind)) stream.stalled = true;
    },
  },
  "lose-events": {
    weight: 2,
    choose: (dice) => [anySeat(dice), dice.pick([...WATCHES, ...Array(8).fill("every")])],
    run(world, seat, kind) {
      for (const stream of streamsOf(world, seat, kind)) stream.lose(world.store.revision);
    },
  },
  "repeat-events": {
    weight: 1,
    choose: (dice) => [anySeat(dice), dice.pick(WATCHES), 1 + dice.below(12)],
    run(world, seat, kind, count) {
      for (const stream of streamsOf(world, seat, kind)) stream.repeat(count);
    },
  },
  "fail-requests": {
    weight: 3,
    choose: (dice) => [dice.pick(Object.keys(FAIR)), dice.pick([0.1, 0.3, 0.6])],
    run(world, mishap, rate) {
      world.weather = { ...world.weather, [mishap]: mishap.startsWith("driver") ? rate * 1.5 : rate / 2 };
    },
  },
  heal: { weight: 2, choose: () => [], run: heal },
  "lose-node": { weight: 2, choose: (dice) => [dice.pick(NODES)], run: (world, name) => world.setPower(name, false) },
  "revive-node": { weight: 1, choose: (dice) => [dice.pick(NODES)], run: reviveNode },
  "wait-seconds": {
    weight: 3,
    choose: (dice) => [dice.pick([1, 1, 60, 60, 420, 800])],
    run(world, seconds) {
      // A process that is paused for longer has lost its lease, and stops.
      for (const { link } of world.leaders) link.isPaused &&= seconds < 10;
      return world.advance(seconds * 1000);
    },
  },
};
