import { posix } from "node:path";
import { Label } from "../kube/names.js";
import type { Node, PersistentVolume } from "../kube/objects.js";
import { isReachableFrom } from "./volume-match.js";

/** A path volume's folder and each folder above it, with the file server's name if there is one. */
export function foldersAround({ spec: { nfs, hostPath, local } }: PersistentVolume): string[] {
  const path = (nfs ?? hostPath ?? local)?.path;
  if (path === undefined) return [];
  const steps = posix.resolve("/", path).split("/").filter(Boolean);
  return Array.from({ length: steps.length + 1 }, (_, up) =>
    [nfs?.server, ...steps.slice(0, steps.length - up)].join("/"),
  );
}

/** The only hosts that a volume's folder can be on, where its node affinity names them. */
export function hostsOf({ spec: { nfs, nodeAffinity } }: PersistentVolume): string[] | undefined {
  const hosts = (nodeAffinity?.required?.nodeSelectorTerms ?? []).map(
    ({ matchExpressions }) =>
      matchExpressions?.find(({ key, operator }) => key === Label.hostname && operator === "In")?.values,
  );
  return !nfs && hosts.length > 0 && hosts.every((names) => names !== undefined) ? hosts.flat() : undefined;
}

/** Two folders are apart only if their volumes name different hosts, or the given nodes show where each of them is. */
export function mayShareNode(a: PersistentVolume, b: PersistentVolume, nodes: Node[]): boolean {
  if (a.spec.nfs) return true;
  const [hostsOfA, hostsOfB] = [hostsOf(a), hostsOf(b)];
  if (hostsOfA && hostsOfB) return hostsOfA.some((host) => hostsOfB.includes(host));
  const homes = nodes.filter((node) => isReachableFrom(a, node));
  const isPlaced = homes.length > 0 && nodes.some((node) => isReachableFrom(b, node));
  return !isPlaced || homes.some((node) => isReachableFrom(b, node));
}
