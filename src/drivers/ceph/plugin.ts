import { systemClock } from "../../kube/clock.js";
import type { Cluster } from "../../kube/cluster.js";
import type { Driver, NodeService } from "../../kube/driver.js";
import { invariant } from "../../kube/errors.js";
import type { FenceService } from "../../kube/fence.js";
import type { Log } from "../../kube/log.js";
import { Activity } from "../../runtime/activity.js";
import { EventRecorder } from "../../runtime/event-recorder.js";
import { Access } from "./access.js";
import { cephfsBackend } from "./cephfs/backend.js";
import type { CephKind } from "./config.js";
import { CephController } from "./controller.js";
import { Detacher } from "./fencing/detacher.js";
import { Fencer } from "./fencing/fencer.js";
import { NetworkFences } from "./fencing/network-fences.js";
import { Presence } from "./fencing/presence.js";
import { CephNode } from "./node.js";
import { rbdBackend } from "./rbd/backend.js";
import { keepReadyFile } from "./readiness.js";
import { asDriverError } from "./session.js";

export interface CephPluginOptions {
  kind: CephKind;
  name: string;
  configPath: string;
  /** Absent when this process serves no node. */
  nodeId?: string;
  stateFolder: string;
  nodeCgroups?: string;
  readyFile?: string;
  fencing: boolean;
  /** Needed for fencing, and for secrets that the config file names. */
  kubernetes?: Cluster;
  log: Log;
}

export interface StartedPlugin {
  controller: Driver;
  node?: NodeService;
  fences?: FenceService;
  stop?(): void;
}

/** Gives every failure of the service's methods its CSI code. */
function withCodes<Service extends object>(service: Service): Service {
  return new Proxy(service, {
    get(target, property) {
      const member: unknown = Reflect.get(target, property);
      if (typeof member !== "function") return member;
      return (request: unknown) =>
        member.call(target, request).catch((error: unknown) => Promise.reject(asDriverError(error)));
    },
  });
}

export async function startCephPlugin(options: CephPluginOptions): Promise<StartedPlugin> {
  const { kind, name: driver, nodeId, kubernetes, stateFolder, nodeCgroups, readyFile, log } = options;
  const backend = kind === "rbd" ? rbdBackend : cephfsBackend;
  const access = new Access(kind, options.configPath, kubernetes);
  await access.clusters();

  let detacher: Detacher | undefined;
  let presence: Presence | undefined;
  let fences: FenceService | undefined;
  if (options.fencing) {
    invariant(kubernetes, "fencing has a cluster to ask");
    const events = new EventRecorder({ cluster: kubernetes, clock: systemClock, activity: new Activity(), log });
    const fencer = new Fencer({ driver, kind, kubernetes, log });
    detacher = new Detacher({ driver, backend, access, kubernetes, fencer, events });
    presence = nodeId === undefined ? undefined : new Presence({ driver, kind, nodeId, access, kubernetes, log });
    fences = withCodes(new NetworkFences({ access, kubernetes, fencer, presence }));
    presence?.start();
  }
  const stopReadiness = readyFile ? keepReadyFile(readyFile, stateFolder, backend, log) : undefined;
  return {
    controller: withCodes(new CephController(driver, backend, access, detacher)),
    node:
      nodeId === undefined
        ? undefined
        : withCodes(new CephNode({ nodeId, stateFolder, nodeCgroups, backend, access, presence })),
    fences,
    stop() {
      presence?.stop();
      stopReadiness?.();
    },
  };
}
