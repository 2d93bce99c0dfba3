import { messageOf } from "../kube/errors.js";
import { groupKindOf, type Kind } from "../kube/kinds.js";
import { StatusError } from "../kube/status.js";
import type { Connection } from "./connection.js";
import { versionPath } from "./paths.js";

export interface Discovery {
  kinds: Kind[];
  /** API versions that are registered but did not answer, such as that of a metrics server that is down. */
  unavailable: { apiVersion: string; why: string }[];
}

export interface GroupList {
  groups: { versions: { groupVersion: string }[]; preferredVersion?: { groupVersion: string } }[];
}

interface ResourceList {
  resources?: { name: string; kind: string; namespaced: boolean; verbs?: string[] }[];
}

/** Finds each kind that can be listed and watched, in the most preferred version that has it. */
export async function discover(connection: Connection): Promise<Discovery> {
  const { groups } = await connection.json<GroupList>({ path: "/apis" });
  const versions = groups.flatMap(({ preferredVersion, versions }) => [preferredVersion ?? [], versions].flat());
  const apiVersions = new Set(["v1", ...versions.map(({ groupVersion }) => groupVersion)]);
  const unavailable: Discovery["unavailable"] = [];
  const served = await Promise.all(
    [...apiVersions].map(async (apiVersion): Promise<Kind[]> => {
      try {
        const { resources = [] } = await connection.json<ResourceList>({ path: versionPath(apiVersion) });
        return resources
          .filter(({ name, verbs }) => !name.includes("/") && verbs?.includes("list") && verbs.includes("watch"))
          .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
      } catch (error) {
        if (apiVersion === "v1" || !(error instanceof StatusError)) throw error;
        unavailable.push({ apiVersion, why: messageOf(error) });
        return [];
      }
    }),
  );
  const kinds = new Map<string, Kind>();
  for (const kind of served.flat()) if (!kinds.has(groupKindOf(kind))) kinds.set(groupKindOf(kind), kind);
  return { kinds: [...kinds.values()], unavailable };
}
