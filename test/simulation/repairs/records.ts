/* Gives the disks contents. Each running pod writes a record at every chance, and must find all that its claim was ever told. */

import { Claims, Pods, resourceOf, Volumes } from "../../../src/kube/kinds.js";
import { NAMESPACE, type World } from "../world.js";
import type { Promises } from "./promises.js";

const isCopier = ({ metadata }) => metadata.labels?.["fix.stowage/scratch"] !== undefined;

export class Records {
  /** By the ID of a disk or a snapshot. */
  private readonly contents = new Map<string, Set<number>>();
  private readonly acknowledged = new Map<string, Set<number>>();
  /** By a running pod's UID, the disks that it mounted, under the names of its volumes. */
  private readonly mounts = new Map<string, { pod; disks: Map<string, { claim: string; id: string }> }>();
  private written = 0;

  constructor(
    private readonly world: World,
    private readonly promises: Promises,
  ) {
    world.store.collection(resourceOf(Pods)).listen((change) => this.podChanged(change));
    world.callListeners.push((method, { source, sourceVolumeId }, result) => {
      if (method !== "createVolume" && method !== "createSnapshot") return;
      const id = result.volumeId ?? result.snapshotId;
      this.write();
      if (!this.contents.has(id))
        this.contents.set(id, new Set(this.contents.get(sourceVolumeId ?? source?.volumeId ?? source?.snapshotId)));
    });
  }

  /** A copier whose passes take a request each, so that it can be killed or frozen in between. */
  copierIn({ from, to }, cluster) {
    const pass = async () => {
      await cluster.list(Pods, { namespace: NAMESPACE });
      const [old, fresh] = [this.mountOf(from, "from"), this.mountOf(to, "to")];
      if (!old || !fresh) throw new Error("the copier has stopped");
      this.write();
      this.contents.set(fresh.id, new Set(this.contents.get(old.id)));
      return 0;
    };
    return { usedBytes: async () => 0, roomBytes: async () => 0, copyWhileRunning: pass, finish: pass };
  }

  private mountOf({ metadata, spec }, name: string) {
    return this.isPowered(spec.nodeName) ? this.mounts.get(metadata.uid)?.disks.get(name) : undefined;
  }

  private isPowered(node: string): boolean {
    return this.world.fleet.get(node)?.powered === true;
  }

  private write(): void {
    for (const { pod, disks } of this.mounts.values())
      for (const { claim, id } of isCopier(pod) || !this.isPowered(pod.spec.nodeName) ? [] : disks.values()) {
        this.contents.get(id)?.add(++this.written);
        this.acknowledged.set(claim, (this.acknowledged.get(claim) ?? new Set()).add(this.written));
      }
  }

  private podChanged({ type, object: pod }): void {
    const { uid, name } = pod.metadata;
    const isRunning = type !== "DELETED" && pod.status?.phase === "Running";
    if (isRunning === this.mounts.has(uid)) return;
    this.write();
    if (!isRunning) return void this.mounts.delete(uid);
    const disks = new Map();
    for (const { name: volumeName, persistentVolumeClaim } of pod.spec.volumes) {
      const claim = persistentVolumeClaim?.claimName;
      const volume = this.world.get(Volumes, this.world.get(Claims, `${NAMESPACE}/${claim}`)?.spec.volumeName);
      if (!volume) continue;
      const id = volume.spec.csi.volumeHandle;
      disks.set(volumeName, { claim, id });
      const isLacking = [...(this.acknowledged.get(claim) ?? [])].some((each) => !this.contents.get(id)?.has(each));
      if (isLacking && !this.promises.mayLoseRecords(claim))
        this.world.fail(`a pod started on a disk that lacks acknowledged records: ${name}`);
    }
    this.mounts.set(uid, { pod, disks });
  }
}
