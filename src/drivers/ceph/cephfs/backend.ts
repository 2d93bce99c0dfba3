import { posix } from "node:path";
import { DriverError } from "../../../kube/driver.js";
import { splitOptions } from "../../linux/mounts.js";
import type { Backend } from "../backend.js";
import { checkedName } from "../place.js";
import { CephfsStager, checkMountOptions, FUSE } from "./stager.js";
import { Subvolumes } from "./subvolumes.js";

export const cephfsBackend: Backend = {
  kind: "cephfs",
  poolParameter: "fsName",
  nodeParameters: ["mounter", "fuseMountOptions", "kernelMountOptions"],
  clientProgram: FUSE,
  kernelOptions: ({ kernelMountOptions }) => splitOptions(kernelMountOptions),
  checkParameters: checkMountOptions,
  objectionTo: ({ accessType }) => (accessType === "block" ? "CephFS has no block volumes; use RBD" : undefined),
  staticPlace(clusterID, _volumeId, { fsName, rootPath }) {
    if (!rootPath?.startsWith("/"))
      throw new DriverError("InvalidArgument", "the attribute rootPath must be an absolute path");
    const pool = checkedName("the attribute fsName", fsName);
    const [, top, group, name] = posix.normalize(rootPath).split("/");
    if (top !== "volumes" || !name) return undefined;
    return {
      clusterID,
      pool,
      scope: checkedName("the subvolume group", group),
      name: checkedName("the subvolume", name),
    };
  },
  storage: (session) => new Subvolumes(session),
  stager: (folder) => new CephfsStager(folder),
};
