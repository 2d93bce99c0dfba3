import { isAbsolute } from "node:path";
import { type Driver, DriverError, type NodeService } from "../kube/driver.js";
import {
  decodeCapability,
  decodeRange,
  decodeSource,
  decodeTopologies,
  encodeSnapshot,
  encodeTopologies,
  required,
  type WireRequest,
} from "./messages.js";
import type { Handler, Services } from "./server.js";

export interface Plugin {
  name: string;
  version: string;
  capabilities: Driver["capabilities"];
  controller?: Driver;
  node?: NodeService;
}

type Handlers = Record<string, Handler>;
type Subject = "name" | "volumeId" | "snapshotId" | "targetPath";

/**
 * Gives a wrapper under which a call is refused while another about the same subject runs, as the
 * specification allows. A caller that timed out and retries thus never races its first attempt.
 */
function oneAtATime(): (subject: Subject, handler: Handler) => Handler {
  const running = new Set<string>();
  return (subject, handler) => async (request) => {
    const id = required(request, subject);
    // A volume leaves each node independently: one that is slow to fence must not hold up the others.
    const key = JSON.stringify([subject, id, request.nodeId]);
    if (running.has(key)) throw new DriverError("Aborted", `an operation on ${id} is already in progress`);
    running.add(key);
    try {
      return await handler(request);
    } finally {
      running.delete(key);
    }
  };
}

function requiredPath(request: WireRequest, field: "stagingTargetPath" | "targetPath"): string {
  const path = required(request, field);
  if (!isAbsolute(path)) throw new DriverError("InvalidArgument", `${field} must be an absolute path`);
  return path;
}

const rpcCapabilities = (types: string[]): object => ({ capabilities: types.map((type) => ({ rpc: { type } })) });

function identityHandlers({ name, version, capabilities, controller }: Plugin): Handlers {
  const topology = "VOLUME_ACCESSIBILITY_CONSTRAINTS";
  return {
    GetPluginInfo: async () => ({ name, vendorVersion: version }),
    Probe: async () => ({ ready: { value: true } }),
    GetPluginCapabilities: async () => ({
      capabilities: [
        controller && { service: { type: "CONTROLLER_SERVICE" } },
        capabilities.has(topology) && { service: { type: topology } },
        capabilities.has("EXPAND_VOLUME") && { volumeExpansion: { type: "ONLINE" } },
      ].filter(Boolean),
    }),
  };
}

async function listSnapshots(driver: Driver, request: WireRequest): Promise<object> {
  const { snapshotId, sourceVolumeId, secrets, startingToken, maxEntries } = request;
  if (maxEntries < 0) throw new DriverError("InvalidArgument", "maxEntries cannot be negative");
  const filter = { snapshotId: snapshotId || undefined, sourceVolumeId: sourceVolumeId || undefined };
  const all = (await driver.listSnapshots({ ...filter, secrets })).toSorted((a, b) =>
    a.snapshotId < b.snapshotId ? -1 : 1,
  );
  const start = startingToken ? all.findIndex((snapshot) => snapshot.snapshotId === startingToken) : 0;
  if (start < 0) throw new DriverError("Aborted", "the starting token is not valid; list again from the start");
  const end = maxEntries ? start + maxEntries : all.length;
  const entries = all.slice(start, end).map((snapshot) => ({ snapshot: encodeSnapshot(snapshot) }));
  return { entries, nextToken: all[end]?.snapshotId };
}

async function createVolume(driver: Driver, request: WireRequest): Promise<object> {
  const { name, parameters, mutableParameters, secrets, volumeContentSource, accessibilityRequirements } = request;
  if (Object.keys(mutableParameters).length > 0 && !driver.capabilities.has("MODIFY_VOLUME")) {
    throw new DriverError("InvalidArgument", "this driver has no mutable parameters");
  }
  const volume = await driver.createVolume({
    name,
    parameters,
    mutableParameters,
    secrets,
    ...decodeRange(request.capacityRange),
    capabilities: required(request, "volumeCapabilities").map(decodeCapability),
    source: volumeContentSource ? decodeSource(volumeContentSource) : undefined,
    requisiteTopology: decodeTopologies(accessibilityRequirements?.requisite),
    preferredTopology: decodeTopologies(accessibilityRequirements?.preferred),
  });
  return {
    volume: {
      ...volume,
      capacityBytes: `${volume.capacityBytes}`,
      contentSource: volumeContentSource,
      accessibleTopology: encodeTopologies(volume.accessibleTopology),
    },
  };
}

function controllerHandlers(driver: Driver): Handlers {
  const alone = oneAtATime();
  return {
    ControllerGetCapabilities: async () =>
      rpcCapabilities([...driver.capabilities].filter((type) => type !== "VOLUME_ACCESSIBILITY_CONSTRAINTS")),
    CreateVolume: alone("name", (request) => createVolume(driver, request)),
    DeleteVolume: alone("volumeId", ({ volumeId, secrets }) => driver.deleteVolume({ volumeId, secrets })),
    ControllerPublishVolume: alone("volumeId", (request) => {
      const { volumeId, readonly, secrets, volumeContext } = request;
      const nodeId = required(request, "nodeId");
      const capability = decodeCapability(required(request, "volumeCapability"));
      return driver.controllerPublishVolume({ volumeId, nodeId, capability, readonly, secrets, volumeContext });
    }),
    ControllerUnpublishVolume: alone("volumeId", ({ volumeId, nodeId, secrets }) =>
      driver.controllerUnpublishVolume({ volumeId, nodeId: nodeId || undefined, secrets }),
    ),
    async ValidateVolumeCapabilities(request) {
      const { volumeContext, volumeCapabilities, secrets } = request;
      const { confirmed, message } = await driver.validateVolumeCapabilities({
        volumeId: required(request, "volumeId"),
        capabilities: required(request, "volumeCapabilities").map(decodeCapability),
        volumeContext,
        secrets,
      });
      return { confirmed: confirmed ? { volumeContext, volumeCapabilities } : undefined, message };
    },
    ControllerExpandVolume: alone("volumeId", async (request) => {
      const { volumeId, secrets, volumeCapability } = request;
      const capability = volumeCapability ? decodeCapability(volumeCapability) : undefined;
      const range = decodeRange(required(request, "capacityRange"));
      const grown = await driver.controllerExpandVolume({ volumeId, secrets, capability, ...range });
      return { ...grown, capacityBytes: `${grown.capacityBytes}` };
    }),
    ControllerModifyVolume: alone("volumeId", async ({ volumeId, secrets, mutableParameters }) => {
      if (!driver.controllerModifyVolume) throw new DriverError("Unimplemented", "this driver modifies no volume");
      await driver.controllerModifyVolume({ volumeId, secrets, mutableParameters });
    }),
    CreateSnapshot: alone("name", async (request) => {
      const { name, parameters, secrets } = request;
      const sourceVolumeId = required(request, "sourceVolumeId");
      return { snapshot: encodeSnapshot(await driver.createSnapshot({ name, sourceVolumeId, parameters, secrets })) };
    }),
    DeleteSnapshot: alone("snapshotId", ({ snapshotId, secrets }) => driver.deleteSnapshot({ snapshotId, secrets })),
    ListSnapshots: (request) => listSnapshots(driver, request),
  };
}

function nodeHandlers(node: NodeService, capabilities: Plugin["capabilities"]): Handlers {
  const alone = oneAtATime();
  const use = (request: WireRequest): Omit<Parameters<NodeService["nodeStageVolume"]>[0], "stagingPath"> => {
    const { secrets, volumeContext, publishContext } = request;
    const capability = decodeCapability(required(request, "volumeCapability"));
    return { volumeId: required(request, "volumeId"), capability, secrets, volumeContext, publishContext };
  };
  const place = (request: WireRequest): Parameters<NodeService["nodeGetVolumeStats"]>[0] => ({
    volumeId: required(request, "volumeId"),
    volumePath: required(request, "volumePath"),
    stagingPath: request.stagingTargetPath || undefined,
    secrets: request.secrets,
  });
  return {
    NodeGetCapabilities: async () =>
      rpcCapabilities([
        "STAGE_UNSTAGE_VOLUME",
        "GET_VOLUME_STATS",
        ...(["EXPAND_VOLUME", "SINGLE_NODE_MULTI_WRITER"] as const).filter((type) => capabilities.has(type)),
      ]),
    async NodeGetInfo() {
      const { nodeId, maxVolumes, topology } = await node.nodeGetInfo();
      return { nodeId, maxVolumesPerNode: maxVolumes, accessibleTopology: topology && { segments: topology } };
    },
    NodeStageVolume: alone("volumeId", (request) =>
      node.nodeStageVolume({ ...use(request), stagingPath: requiredPath(request, "stagingTargetPath") }),
    ),
    NodeUnstageVolume: alone("volumeId", (request) =>
      node.nodeUnstageVolume({ volumeId: request.volumeId, stagingPath: requiredPath(request, "stagingTargetPath") }),
    ),
    NodePublishVolume: alone("targetPath", (request) =>
      node.nodePublishVolume({
        ...use(request),
        targetPath: requiredPath(request, "targetPath"),
        stagingPath: request.stagingTargetPath || undefined,
        readonly: request.readonly,
      }),
    ),
    NodeUnpublishVolume: alone("targetPath", (request) =>
      node.nodeUnpublishVolume({
        volumeId: required(request, "volumeId"),
        targetPath: requiredPath(request, "targetPath"),
      }),
    ),
    NodeExpandVolume: alone("volumeId", async (request) => {
      const capability = request.volumeCapability ? decodeCapability(request.volumeCapability) : undefined;
      const grown = await node.nodeExpandVolume({
        ...place(request),
        ...decodeRange(request.capacityRange),
        capability,
      });
      return { capacityBytes: grown.capacityBytes?.toString() };
    }),
    async NodeGetVolumeStats(request) {
      const usage = (await node.nodeGetVolumeStats(place(request))).map(({ unit, total, used, available }) => ({
        unit,
        total: `${total}`,
        used: used?.toString(),
        available: available?.toString(),
      }));
      return { usage };
    },
  };
}

/** CSI's services for a plugin. They check what the specification requires of every request. */
export function pluginServices(plugin: Plugin): Services {
  return {
    "csi.v1.Identity": identityHandlers(plugin),
    ...(plugin.controller && { "csi.v1.Controller": controllerHandlers(plugin.controller) }),
    ...(plugin.node && { "csi.v1.Node": nodeHandlers(plugin.node, plugin.capabilities) }),
  };
}
