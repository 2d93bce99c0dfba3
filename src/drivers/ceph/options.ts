import { DriverError } from "../../kube/driver.js";
import type { StringMap } from "../../kube/objects.js";
import { splitOptions } from "../linux/mounts.js";
import type { ClusterConfig } from "./config.js";

/* Guarantees: each parameter and config field of ceph-csi is either honoured or refused by name. */

/** They promise something that these drivers do not do. */
const UNSUPPORTED =
  /^(encrypt(ed|ion.*)|topologyConstrainedPools|backingSnapshot(ID)?|thickProvision|cephLog(Dir|Strategy)|monitors|monValueFromSecret|provisionVolume|subvolumeGroup|volumeGroupNamePrefix|(base|max)\w*(Iops|Bps|BytesPerSecond|VolSizeBytes)|\w*PerGiB)$/i;

export function refuse(why: string): never {
  throw new DriverError("InvalidArgument", why);
}

export function requireSupported({ clusterID, unsupported }: ClusterConfig, parameters: StringMap): void {
  if (unsupported[0])
    refuse(`the field ${unsupported[0]} of cluster "${clusterID}" in the config file is not supported`);
  const name = Object.keys(parameters).find(
    (key) => UNSUPPORTED.test(key) && !["", "false"].includes(parameters[key] ?? ""),
  );
  if (name) refuse(`the parameter ${name} is not supported`);
}

/** ceph-csi writes these as "a,b", or for each mapper as "krbd:a,b;nbd:c". */
export function optionsFor(mapper: "krbd" | "nbd", text: string | undefined): string[] {
  return (text?.split(";") ?? []).flatMap((part) => {
    const [, label = "krbd", options] = /^\s*(?:(krbd|nbd):)?(.*)$/s.exec(part) ?? [];
    return label === mapper ? splitOptions(options) : [];
  });
}

const MODES: StringMap = {
  legacy: "",
  crc: "crc",
  secure: "secure",
  "prefer-crc": "crc,secure",
  "prefer-secure": "secure,crc",
};

/** Ceph's own settings that have the effect of the kernel's `ms_mode`. */
export function connectionSettings(kernelOptions: string[]): StringMap {
  const wanted = kernelOptions.findLast((option) => option.startsWith("ms_mode="))?.slice("ms_mode=".length);
  if (wanted === undefined) return {};
  if (!Object.hasOwn(MODES, wanted)) refuse(`ms_mode "${wanted}" is not one of ${Object.keys(MODES).join(", ")}`);
  const mode = MODES[wanted];
  return mode ? { ms_client_mode: mode, ms_mon_client_mode: mode } : {};
}

/** The kernel's options that a userspace client has under another name. Those with none change nothing there. */
const IN_USERSPACE: StringMap = {
  ms_mode: "",
  noudev: "",
  noshare: "",
  mount_timeout: "client_mount_timeout",
  osd_request_timeout: "rados_osd_op_timeout",
  read_from_replica: "rbd_read_from_replica_policy",
};

/** The settings for a userspace client that stands in for the kernel's. `parameter` is where the options came from. */
export function userspaceSettings(kernelOptions: string[], parameter: string): StringMap {
  const pairs = kernelOptions.flatMap((option) => {
    const [name = "", value = ""] = option.split("=", 2);
    if (!Object.hasOwn(IN_USERSPACE, name) || !/^[\w-]*$/.test(value))
      refuse(`${parameter} has ${option}, which only the kernel's client can honour`);
    return IN_USERSPACE[name] ? [[IN_USERSPACE[name], value === "no" ? "default" : value]] : [];
  });
  return { ...Object.fromEntries(pairs), ...connectionSettings(kernelOptions) };
}

/** A monitor's address for version 2 of Ceph's protocol. Version 1 has no modes, so it would be spoken in the clear. */
export function onVersion2(monitor: string): string {
  const own = /v2:([^,]*?)(?:\/\d+)?(?:,|\]$|$)/.exec(monitor)?.[1];
  const address = own ?? monitor.replace(/^v1:/, "").replace(/:6789(\/\d+)?$/, ":3300");
  return /:\d+$/.test(address) ? address : `${address}:3300`;
}
