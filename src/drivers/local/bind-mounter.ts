import pLimit from "p-limit";
import type { NodePublishRequest } from "../../kube/driver.js";
import { allMounts, mountAt } from "../linux/mounts.js";
import { run } from "../linux/programs.js";
import { Publisher } from "../linux/publisher.js";
import type { Mounter } from "./disks.js";

/** For real kubelets. The pods of a block volume share one loop device, which goes with the last of them. */
export class BindMounter implements Mounter {
  private readonly publisher = new Publisher();
  private readonly inTurn = pLimit(1);

  mount(contentPath: string, request: NodePublishRequest): Promise<void> {
    if (request.capability.accessType === "mount") return this.publisher.publish(contentPath, request);
    return this.inTurn(async () => {
      const device = (await run("losetup", ["--find", "--show", "--nooverlap", contentPath])).trim();
      await run("losetup", ["--set-capacity", device]);
      await this.publisher.publish(device, request);
    });
  }

  async unmount(targetPath: string): Promise<void> {
    const { root = "", type } = (await mountAt(targetPath)) ?? {};
    if (!/^\/loop\d+$/.test(root)) return this.publisher.unpublish(targetPath);
    await this.inTurn(async () => {
      await this.publisher.unpublish(targetPath);
      const stillShown = (await allMounts()).some((mount) => mount.root === root && mount.type === type);
      if (!stillShown) await run("losetup", ["--detach", `/dev${root}`]);
    });
  }

  async isMounted(path: string): Promise<boolean> {
    return (await mountAt(path)) !== undefined;
  }
}
