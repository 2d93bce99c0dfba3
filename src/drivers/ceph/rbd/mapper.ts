import type { StringMap } from "../../../kube/objects.js";
import { connectionSettings, optionsFor, refuse, userspaceSettings } from "../options.js";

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
  map(nodeCgroups: string | undefined): Promise<string>;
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

/** The mappers that a volume may have, best first. ceph-csi calls the kernel's client "rbd", and its own userspace one "rbd-nbd". */
export function mappersFor({ mounter, tryOtherMounters }: StringMap): Mapping["mapper"][] {
  if (mounter === "qemu" || mounter === "rbd-nbd") return ["qemu"];
  if (mounter && mounter !== "kernel" && mounter !== "rbd") refuse(`mounter "${mounter}" is neither qemu nor kernel`);
  return !mounter || tryOtherMounters === "true" ? ["kernel", "qemu"] : ["kernel"];
}

/** What QEMU's client has to be told in order to honour a volume's options. Throws for one that it cannot. */
export function qemuSettings({ mapOptions, unmapOptions }: StringMap): StringMap {
  const [other] = [...optionsFor("nbd", mapOptions), ...optionsFor("nbd", unmapOptions)];
  if (other) refuse(`the option nbd:${other} is rbd-nbd's, and this driver's userspace client is QEMU`);
  userspaceSettings(optionsFor("krbd", unmapOptions), "unmapOptions");
  return userspaceSettings(optionsFor("krbd", mapOptions), "mapOptions");
}

/** Throws for what no node could honour. */
export function checkMapOptions(parameters: StringMap): void {
  connectionSettings(optionsFor("krbd", parameters.mapOptions));
  if (!mappersFor(parameters).includes("kernel")) qemuSettings(parameters);
}
