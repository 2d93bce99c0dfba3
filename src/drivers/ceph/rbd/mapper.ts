import type { StringMap } from "../../../kube/objects.js";

/** What a node keeps of a mapped image, since unstaging and growing are told neither its name nor a secret. */
export interface Mapping {
  version: 1;
  mapper: "qemu" | "kernel";
  fsid: string;
  pool: string;
  namespace: string;
  image: string;
  /** Its key is in the volume's `ceph.conf`. */
  user: string;
  readonly: boolean;
  parameters: StringMap;
}

/** A way to show an image as a block device. */
export interface Mapper {
  map(): Promise<string>;
  /** Undefined unless the device exists and is being served. */
  device(): Promise<string | undefined>;
  /** Says that a mount now holds the device, which may therefore go when the mount does. */
  tieToMount?(device: string): Promise<void>;
  /** Makes the device as large as the image now is. */
  refreshSize(device: string): Promise<void>;
  /** Also clears away what a failed `map` left. */
  unmap(): Promise<void>;
}

export function imageArguments({ pool, namespace, image, user }: Mapping, confPath: string): string[] {
  return [`--conf=${confPath}`, `--id=${user}`, [pool, namespace, image].filter(Boolean).join("/")];
}
