import { DriverError } from "../../../kube/driver.js";
import type { Backend } from "../backend.js";
import { optionsFor } from "../options.js";
import { checkedName } from "../place.js";
import { FILE_SYSTEMS } from "./file-system.js";
import { Images } from "./images.js";
import { checkMapOptions } from "./mapper.js";
import { QEMU } from "./qemu-mapper.js";
import { RbdStager } from "./stager.js";

export const rbdBackend: Backend = {
  kind: "rbd",
  poolParameter: "pool",
  nodeParameters: ["mounter", "mkfsOptions", "mapOptions", "unmapOptions", "tryOtherMounters"],
  clientProgram: QEMU,
  kernelOptions: ({ mapOptions }) => optionsFor("krbd", mapOptions),
  checkParameters(parameters) {
    checkMapOptions(parameters);
    if (parameters.imageFormat && parameters.imageFormat !== "2") {
      throw new DriverError("InvalidArgument", "only imageFormat 2 is supported");
    }
  },
  objectionTo({ accessType, accessMode, fsType }) {
    if (accessType === "block") return undefined;
    if (fsType && !FILE_SYSTEMS.includes(fsType)) return `fsType ${fsType} is not one of ${FILE_SYSTEMS.join(", ")}`;
    if (accessMode.startsWith("MULTI_NODE") && accessMode.endsWith("WRITER")) {
      return "a file system on RBD cannot be written while several nodes mount it; use CephFS, or volumeMode Block";
    }
    return undefined;
  },
  staticPlace: (clusterID, volumeId, { pool, radosNamespace }) => ({
    clusterID,
    pool: checkedName("the attribute pool", pool),
    name: checkedName("the image name", volumeId),
    scope: radosNamespace ? checkedName("the attribute radosNamespace", radosNamespace) : undefined,
  }),
  storage: (session) => new Images(session),
  stager: (folder) => new RbdStager(folder),
};
