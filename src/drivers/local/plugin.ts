import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { segmentFor } from "../../files/confine.js";
import { systemClock } from "../../kube/clock.js";
import { type ControllerPublishRequest, type Driver, DriverError, type NodeService } from "../../kube/driver.js";
import { Label } from "../../kube/names.js";
import { AttachmentGuard } from "./attachment-guard.js";
import { BindMounter } from "./bind-mounter.js";
import { DirectoryDisks } from "./directory-disks.js";
import { LocalDriver } from "./local-driver.js";
import { LocalNode } from "./local-node.js";
import { plainProfile } from "./profiles.js";

export interface LocalPluginOptions {
  name: string;
  /** The controller and every node must see the same folder. */
  folder: string;
  /** Absent when this process serves no node. */
  nodeId: string | undefined;
  zone: string;
}

/** The local driver for real kubelets. Each node leaves a mark in the folder, and volumes attach only to those. */
export async function startLocalPlugin({
  name,
  folder,
  nodeId,
  zone,
}: LocalPluginOptions): Promise<{ controller: Driver; node?: NodeService }> {
  const disks = new DirectoryDisks(folder);
  const markOf = (node: string): string => join(folder, "nodes", segmentFor(node));

  class SharedFolderDriver extends LocalDriver {
    override async controllerPublishVolume(request: ControllerPublishRequest): Promise<Record<string, never>> {
      if (existsSync(markOf(request.nodeId))) return super.controllerPublishVolume(request);
      throw new DriverError("NotFound", `no plugin of node ${request.nodeId} has used ${folder}`);
    }
  }
  const controller = new SharedFolderDriver(disks, systemClock, plainProfile(name), new AttachmentGuard());
  if (nodeId === undefined) return { controller };
  await mkdir(markOf(nodeId), { recursive: true, mode: 0o700 });
  return { controller, node: new LocalNode(disks, new BindMounter(), { nodeId, topology: { [Label.zone]: zone } }) };
}
