import type { Cluster } from "../kube/cluster.js";
import { Forecaster } from "./forecast.js";
import type { Fork } from "./fork/fork.js";
import { HORIZON_MS } from "./fork/future.js";
import { Origin } from "./fork/origin.js";
import type { Preview } from "./preview.js";
import type { Source } from "./reading.js";

export interface Stage {
  /** Each write is the user's, and all that follows from it at once has happened when it resolves. */
  cluster: Cluster;
  /** Makes several writes before anything follows from them. */
  atOnce(writes: (cluster: Cluster) => Promise<void>): Promise<void>;
  /** Lets up to an hour pass, for what takes time. */
  settle(): Promise<void>;
}

function actingOn(fork: Fork): Cluster {
  const { cluster } = fork.engine.api;
  return {
    kinds: () => cluster.kinds(),
    get: (...words) => cluster.get(...words),
    list: (...words) => cluster.list(...words),
    follow: (...words) => cluster.follow(...words),
    create: (...words) => fork.act("user", () => cluster.create(...words)),
    update: (...words) => fork.act("user", () => cluster.update(...words)),
    patch: (...words) => fork.act("user", () => cluster.patch(...words)),
    delete: (...words) => fork.act("user", () => cluster.delete(...words)),
    bind: (...words) => fork.act("user", () => cluster.bind(...words)),
  };
}

/** What these steps would do to the source's disks, found by taking them in a fork. Take them one at a time. */
export async function rehearse(source: Source, steps: (stage: Stage) => Promise<void>): Promise<Preview> {
  return new Forecaster(await Origin.of(source)).preview(async (fork) => {
    await steps({
      cluster: actingOn(fork),
      atOnce: (writes) => fork.act("user", () => writes(fork.engine.api.cluster)),
      settle: () => fork.settle(HORIZON_MS),
    });
    return undefined;
  });
}
