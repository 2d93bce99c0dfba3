import { Label } from "../../kube/names.js";

/** The character of a provisioner that the local driver plays. */
export interface Profile {
  /** The name of the CSI driver, where the provisioner's own is not a valid one. */
  driver: string;
  provisioner: string;
  /** The node label that limits where a volume can be used, if one does. */
  topologyKey?: string;
  /** Whether a file system may be written from several nodes. */
  shared: boolean;
}

export const LOCAL_DRIVER = "local.csi.stowage";

/** Any provisioner, played as the local driver itself is. */
export function plainProfile(provisioner: string): Profile {
  return { provisioner, driver: provisioner.replaceAll("/", "."), topologyKey: Label.zone, shared: true };
}

function blockStore(provisioner: string, topologyKey?: string): Profile {
  return { ...plainProfile(provisioner), topologyKey, shared: false };
}

function fileStore(provisioner: string): Profile {
  return { ...plainProfile(provisioner), topologyKey: undefined };
}

export const STAND_INS: readonly Profile[] = [
  blockStore("ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"),
  blockStore("pd.csi.storage.gke.io", "topology.gke.io/zone"),
  blockStore("disk.csi.azure.com", "topology.disk.csi.azure.com/zone"),
  blockStore("rbd.csi.ceph.com"),
  blockStore("rook-ceph.rbd.csi.ceph.com"),
  blockStore("rancher.io/local-path", Label.hostname),
  fileStore("file.csi.azure.com"),
  fileStore("efs.csi.aws.com"),
  fileStore("cephfs.csi.ceph.com"),
  fileStore("rook-ceph.cephfs.csi.ceph.com"),
];
