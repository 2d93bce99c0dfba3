import {
  attachedElsewhere,
  type ControllerPublishRequest,
  type ControllerUnpublishRequest,
} from "../../kube/driver.js";

/**
 * Refuses to attach a disk to a second node unless its access mode allows many. Every node sees the
 * same folders, so nothing else would. It remembers for as long as its process runs.
 */
export class AttachmentGuard {
  private readonly holders = new Map<string, string>();

  admit({ volumeId, nodeId, capability }: ControllerPublishRequest): void {
    if (!capability.accessMode.startsWith("SINGLE_NODE")) return;
    const holder = this.holders.get(volumeId) ?? nodeId;
    if (holder !== nodeId) throw attachedElsewhere(volumeId, holder);
    this.holders.set(volumeId, nodeId);
  }

  release({ volumeId, nodeId }: ControllerUnpublishRequest): void {
    if (nodeId === undefined || this.holders.get(volumeId) === nodeId) this.holders.delete(volumeId);
  }
}
