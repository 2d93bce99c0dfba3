import assert from "node:assert/strict";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { bytesUsedBy, removeTree } from "../src/files/trees.js";
import { startCluster, statefulSet } from "./library.js";

const STEP_SECONDS = 10;
const SETS_PER_STEP = 10;
const STEPS_PER_HOUR = 3600 / STEP_SECONDS;

export interface Footprint {
  heapMegabytes: number;
  diskMegabytes: number;
}

/**
 * Each step makes StatefulSets under names never used before, and deletes those of the step before, disks and all.
 * Gives each hour's footprint: the live heap at its end, and the mean size of the directory, which compaction makes swing.
 */
export async function footprintsUnderChurn(hours: number): Promise<Footprint[]> {
  setFlagsFromString("--expose-gc");
  const collectGarbage: () => void = runInNewContext("gc");
  const dir = await mkdtemp(join(tmpdir(), "stowage-bench-"));
  const cluster = await startCluster({ dir, clock: "virtual" });
  const namesAt = (step: number): string[] =>
    Array.from({ length: SETS_PER_STEP }, (_, index) => `db-${step}-${index}`);
  const footprints: Footprint[] = [];
  let diskBytes = 0;
  for (let step = 1; step <= hours * STEPS_PER_HOUR; step++) {
    await Promise.all(namesAt(step).map((name) => cluster.apply(statefulSet(name, 1))));
    if (step > 1) await Promise.all(namesAt(step - 1).map((name) => cluster.delete(`sts/${name}`)));
    await cluster.clock.advance(STEP_SECONDS * 1000);
    assert.equal((await cluster.list("pv")).length, SETS_PER_STEP);
    // The store may remove a file while it is being measured.
    diskBytes += Number(await bytesUsedBy(dir).catch(() => bytesUsedBy(dir)));
    if (step % STEPS_PER_HOUR > 0) continue;
    collectGarbage();
    footprints.push({
      heapMegabytes: process.memoryUsage().heapUsed / 1e6,
      diskMegabytes: diskBytes / STEPS_PER_HOUR / 1e6,
    });
    diskBytes = 0;
  }
  await cluster.close();
  await removeTree(dir);
  return footprints;
}
