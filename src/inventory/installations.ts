import { matchesGlob } from "../kube/glob.js";
import { DaemonSets, Deployments, type Kind, StatefulSets } from "../kube/kinds.js";
import type { KubeObject } from "../kube/objects.js";
import { templateSpecOf } from "../kube/workloads.js";
import type { Tool } from "../tools/tool.js";
import type { Inventory } from "./inventory.js";

/** A workload that runs one of a tool's images. `version` is undefined where the tag gives none. */
export interface Installation {
  workload: KubeObject;
  version: string | undefined;
}

const KINDS: Kind[] = [Deployments, StatefulSets, DaemonSets];
const inOrder = new Intl.Collator("en", { numeric: true });

/** One for each container of the workload that runs the tool. */
export function installationsIn(workload: KubeObject, { images }: Tool): Installation[] {
  return (templateSpecOf(workload)?.containers ?? []).flatMap(({ image = "" }) => {
    const [, name = "", tag = ""] = /^(.*?)(?::([^:/@]*))?(?:@.*)?$/.exec(image) ?? [];
    const isIts = images.some((pattern) => matchesGlob(pattern, name) || matchesGlob(`*/${pattern}`, name));
    return isIts ? { workload, version: /^v?(\d+(?:\.\d+){1,2})/.exec(tag)?.[1] } : [];
  });
}

export async function installationsOf(tool: Tool, inventory: Inventory): Promise<Installation[]> {
  if (tool.images.length === 0) return [];
  await inventory.read(KINDS, undefined, { orByNamespace: false });
  return KINDS.flatMap((kind) => inventory.view.all(kind)).flatMap((workload) => installationsIn(workload, tool));
}

/** A version that cannot be told is taken to be covered. */
export function isCovered({ versions }: Tool, version: string | undefined): boolean {
  const { from, below } = versions ?? {};
  if (version === undefined) return true;
  return (!from || inOrder.compare(version, from) >= 0) && (!below || inOrder.compare(version, below) < 0);
}
