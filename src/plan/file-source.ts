import { UserError } from "../kube/errors.js";
import { isRecord } from "../kube/json.js";
import { groupKindOf } from "../kube/kinds.js";
import { keyFor } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { readManifests } from "../manifests/read.js";
import { Coverage, type CoverageRecord } from "./coverage.js";
import type { Source } from "./reading.js";

/** The first item of a file that `stowage export` wrote. Without it, nothing is known to have been saved in full. */
export interface ExportNote extends KubeObject {
  serverVersion?: string;
  namespace: string;
  coverage: CoverageRecord;
}

export const EXPORT_NOTE = { apiVersion: "export.stowage/v1", kind: "Export" };

function isNote(object: { apiVersion: string; kind: string }): boolean {
  return groupKindOf(object) === groupKindOf(EXPORT_NOTE);
}

export async function readFile(path: string, contextName = "stowage"): Promise<Source> {
  const manifests = await readManifests(path);
  const notes = manifests.filter(isNote) as unknown as ExportNote[];
  const [note] = notes;
  if (
    note &&
    (note.apiVersion !== EXPORT_NOTE.apiVersion ||
      !isRecord(note.coverage?.read) ||
      !Array.isArray(note.coverage.denied))
  ) {
    throw new UserError(`${path} is damaged, or was exported by a newer Stowage`);
  }
  const objects = new Map<string, KubeObject>();
  for (const manifest of manifests.filter((object) => !isNote(object))) {
    const { name = "", namespace, uid } = manifest.metadata;
    const key = `${groupKindOf(manifest)} ${keyFor(namespace, name)}`;
    if (!uid)
      throw new UserError(
        `${path}: ${key} has no uid, so it is a manifest; save a cluster with \`stowage export\` or \`kubectl get -o yaml\``,
      );
    if ((objects.get(key)?.metadata.uid ?? uid) !== uid)
      throw new UserError(`${path} holds two different objects named ${key}`);
    objects.set(key, manifest as unknown as KubeObject);
  }
  return {
    objects: [...objects.values()],
    coverage: new Coverage(notes.length === 1 ? note?.coverage : undefined),
    version: note?.serverVersion,
    context: { name: contextName, namespace: note?.namespace ?? "default" },
    close: () => {},
  };
}
