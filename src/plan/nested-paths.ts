import { posix } from "node:path";
import { Nodes, Volumes } from "../kube/kinds.js";
import type { Node, PersistentVolume } from "../kube/objects.js";
import { diskIdOf } from "../rules/disk-identity.js";
import { isReachableFrom } from "../rules/volume-match.js";
import { chainTo } from "./chain.js";
import type { Fork } from "./fork/fork.js";
import { isPlaceholder } from "./fork/placeholders.js";
import { groupBy } from "./group-by.js";

/** A path volume's folder and each folder above it, with the file server's name if there is one. */
function foldersAround({ spec: { nfs, hostPath, local } }: PersistentVolume): string[] {
  const path = (nfs ?? hostPath ?? local)?.path;
  if (path === undefined) return [];
  const steps = posix.resolve("/", path).split("/").filter(Boolean);
  return Array.from({ length: steps.length + 1 }, (_, up) =>
    [nfs?.server, ...steps.slice(0, steps.length - up)].join("/"),
  );
}

/** Two volumes are apart only if nodes that were read show where each of them is. */
function mayShareNode(a: PersistentVolume, b: PersistentVolume, nodes: Node[]): boolean {
  if (a.spec.nfs) return true;
  const homes = nodes.filter((node) => isReachableFrom(a, node));
  const isPlaced = homes.length > 0 && nodes.some((node) => isReachableFrom(b, node));
  return !isPlaced || homes.some((node) => isReachableFrom(b, node));
}

/** Reclaiming a path takes every folder inside it. Gives the chain of causes for each other disk that lies there. */
export function disksInsideWipedPaths({ journal, origin }: Fork): [disk: string, chain: string[]][] {
  const wipes = journal.destructions.flatMap((destruction) => {
    const [subject] = destruction.cause.objects;
    const [folder] = subject?.kind === Volumes.kind ? foldersAround(subject as PersistentVolume) : [];
    return folder === undefined ? [] : [{ ...destruction, folder, wiped: subject as PersistentVolume }];
  });
  if (wipes.length === 0) return [];
  const volumesIn = groupBy(origin.all(Volumes), foldersAround);
  const nodes = origin.all(Nodes).filter((node) => !isPlaceholder(node));
  return wipes.flatMap(({ folder, wiped, cause, sequence }) =>
    volumesIn(folder)
      .filter((volume) => diskIdOf(volume) !== diskIdOf(wiped) && mayShareNode(volume, wiped, nodes))
      .map((volume): [string, string[]] => [
        diskIdOf(volume),
        [...chainTo(journal, cause, sequence), `this volume's path lies within that of volume ${wiped.metadata.name}`],
      ]),
  );
}
