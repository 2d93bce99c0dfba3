import type { Format } from "../../kube/formats.js";
import { dnsLabel } from "../../kube/formats.js";
import { fieldOf } from "../../kube/json.js";
import type { Container, PodVolume } from "../../kube/objects.js";
import { compareQuantities } from "../../kube/quantity.js";
import type { Field } from "./field.js";
import { validateNoBacksteps } from "./storage.js";

export const PROTOCOLS = ["SCTP", "TCP", "UDP"];
const PROBES = ["livenessProbe", "readinessProbe", "startupProbe"];
const HANDLERS = ["exec", "httpGet", "tcpSocket", "grpc"];

const portName: Format = (name) =>
  [
    name.length > 15 && "must be no more than 15 characters",
    !/^[-a-z0-9]+$/.test(name) && "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)",
    !/[a-z]/.test(name) && "must contain at least one letter (a-z)",
    name.includes("--") && "must not contain consecutive hyphens",
    /^-|-$/.test(name) && "must not begin or end with a hyphen",
  ].filter((fault) => fault !== false);

export function validatePort(port: number | string | undefined, at: Field): void {
  if (typeof port === "string") at.matches(port, portName);
  else at.between(port, 1, 65_535);
}

export function validateRelativePath(path: string | undefined, at: Field): void {
  if (!path) return;
  if (path.startsWith("/")) at.invalid(path, "must be a relative path");
  validateNoBacksteps(path, at);
}

function validateMounts({ volumeMounts, volumeDevices }: Container, at: Field, volumes: Map<string, PodVolume>): void {
  const paths = new Set<string>();
  const ofMounts = at.child("volumeMounts");
  ofMounts.each(volumeMounts, ({ name, mountPath, subPath, subPathExpr }, at) => {
    at.child("name").present(name);
    if (!volumes.has(name)) at.child("name").notFound(name);
    at.child("mountPath").present(mountPath);
    if (paths.has(mountPath)) at.child("mountPath").invalid(mountPath, "must be unique");
    paths.add(mountPath);
    if (volumeDevices?.some((device) => device.name === name)) {
      at.child("name").invalid(name, "must not already exist in volumeDevices");
    }
    validateRelativePath(subPath, ofMounts.child("subPath"));
    if (subPath && subPathExpr)
      at.child("subPathExpr").invalid(subPathExpr, "subPathExpr and subPath are mutually exclusive");
    validateRelativePath(subPathExpr, ofMounts.child("subPathExpr"));
  });
  at.child("volumeDevices").each(volumeDevices, ({ name, devicePath }, at) => {
    const volume = volumes.get(name);
    if (!volume) at.child("name").notFound(name);
    else if (!volume.persistentVolumeClaim && !volume.ephemeral) {
      at.child("name").invalid(
        name,
        "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode",
      );
    }
    const ofPath = at.child("devicePath");
    ofPath.present(devicePath);
    if (devicePath.split("/").includes("..")) ofPath.invalid(devicePath, "can not contain backsteps ('..')");
    if (paths.has(devicePath)) ofPath.invalid(devicePath, "must be unique");
    paths.add(devicePath);
    if (volumeMounts?.some((mount) => mount.name === name)) {
      at.child("name").invalid(name, "must not already exist in volumeMounts");
    }
  });
}

function validateResources({ requests = {}, limits = {} }: NonNullable<Container["resources"]>, at: Field): void {
  for (const [side, list] of Object.entries({ limits, requests })) {
    for (const [name, quantity] of Object.entries(list)) {
      if (quantity.startsWith("-")) at.child(side).item(name).invalid(quantity, "must be greater than or equal to 0");
    }
  }
  for (const [name, request] of Object.entries(requests)) {
    const limit = fieldOf(limits, name) as string | undefined;
    if (limit !== undefined && compareQuantities(request, limit) > 0) {
      at.child("requests").invalid(request, `must be less than or equal to ${name} limit of ${limit}`);
    }
  }
}

function validateProbe(probe: unknown, at: Field): void {
  const [handler, ...extra] = HANDLERS.filter((name) => fieldOf(probe, name));
  if (!handler) at.required("must specify a handler type");
  else validatePort(fieldOf(fieldOf(probe, handler), "port") as number | undefined, at.child(`${handler}.port`));
  for (const other of extra) at.child(other).forbidden("may not specify more than 1 handler type");
}

export function validateContainer(container: Container, at: Field, volumes: Map<string, PodVolume>): void {
  if (at.child("name").present(container.name)) at.child("name").matches(container.name, dnsLabel);
  at.child("image").present(container.image);
  const portNames = new Set<string>();
  at.child("ports").each(container.ports, ({ name, containerPort, protocol }, at) => {
    at.child("name").matches(name, portName);
    if (name) at.child("name").unique(name, portNames);
    if (at.child("containerPort").present(containerPort)) validatePort(containerPort, at.child("containerPort"));
    at.child("protocol").oneOf(protocol, PROTOCOLS);
  });
  at.child("env").each(container.env, ({ name, value, valueFrom }, at) => {
    at.child("name").present(name);
    if (value && valueFrom) at.child("valueFrom").invalid("", "may not be specified when `value` is not empty");
  });
  validateMounts(container, at, volumes);
  at.child("imagePullPolicy").oneOf(fieldOf(container, "imagePullPolicy"), ["Always", "IfNotPresent", "Never"]);
  validateResources(container.resources ?? {}, at.child("resources"));
  for (const name of PROBES) if (fieldOf(container, name)) validateProbe(fieldOf(container, name), at.child(name));
}
