import { untrimmed } from "../inventory/inventory.js";
import type { Cluster, DeleteOptions } from "../kube/cluster.js";
import { UserError } from "../kube/errors.js";
import { isRecord, valueAt, withValueAt } from "../kube/json.js";
import { Definitions, groupKindOf, isCustom, isKind, Jobs, type Kind, resourceOf } from "../kube/kinds.js";
import { keyFor, keyOf, withMetadata } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { pathOf } from "../tools/fields.js";
import type { Change } from "../tools/tool.js";
import type { Fork } from "../verdict/fork/fork.js";
import { clientOf } from "../verdict/fork/requests.js";
import type { AdmissionRequest } from "../webhook/serve.js";
import type { Watched } from "./watched.js";

/** What a request does to one object. A scale is a change to the object that is scaled, and an eviction a deletion. */
export interface Write extends Change {
  kind: Kind;
  key: string;
  /** For a deletion. */
  options?: DeleteOptions;
  /** For a scale, which leaves the rest of the object as it finds it. */
  patch?: object;
}

export function revisionOf(object: KubeObject | null | undefined): number {
  return Number(object?.metadata.resourceVersion ?? 0);
}

function isObject(object: unknown): object is KubeObject {
  return isRecord(object) && isRecord(object.metadata) && typeof object.metadata.name === "string";
}

/** The options of a deletion or an eviction, and undefined for any other request. */
export function deletionIn({ operation, subResource, options, object }: AdmissionRequest): AdmissionRequest["options"] {
  if (subResource === "eviction") return valueAt(object, ["deleteOptions"]) ?? {};
  return operation === "DELETE" ? (options ?? {}) : undefined;
}

/** The API server checks the preconditions itself. */
function deleteOptionsIn(request: AdmissionRequest): DeleteOptions {
  const { propagationPolicy, gracePeriodSeconds, orphanDependents } = deletionIn(request) ?? {};
  return { propagationPolicy: orphanDependents ? "Orphan" : propagationPolicy, gracePeriodSeconds };
}

function replicasPathOf(kind: Kind, version: string, { inventory }: Watched): string[] {
  if (!isCustom(kind)) return ["spec", "replicas"];
  const versions = valueAt(inventory.view.get(Definitions, resourceOf(kind)), ["spec", "versions"]);
  const defined = (Array.isArray(versions) ? versions : []).find(({ name }) => name === version);
  const path = valueAt(defined, ["subresources", "scale", "specReplicasPath"]);
  if (typeof path !== "string") throw new UserError(`where a ${kind.kind} keeps its replicas was not read`);
  return pathOf(path);
}

/** A request to a subresource does not carry its object. The watched one will do, unless it is known to be behind. */
async function parentOf(
  kind: Kind,
  { namespace, name = "", oldObject }: AdmissionRequest,
  { inventory }: Watched,
  cluster: Cluster,
): Promise<KubeObject | undefined> {
  const key = keyFor(kind.namespaced ? namespace : undefined, name);
  const found = inventory.lookUp(kind, key);
  const isCurrent = found.is === "present" && revisionOf(found.object) >= revisionOf(oldObject);
  return isCurrent ? untrimmed(found.object) : cluster.get(kind, key);
}

/** A kind that is newer than the last discovery is known by the request alone. */
function kindIn({ resource, object, oldObject, subResource }: AdmissionRequest, watched: Watched): Kind {
  if (!resource) throw new UserError("the request names no resource");
  const { group, version, resource: plural } = resource;
  const apiVersion = group ? `${group}/${version}` : version;
  const known = watched.kindOf(group ? `${plural}.${group}` : plural);
  if (known) return { ...known, apiVersion };
  const subject = subResource ? undefined : (object ?? oldObject);
  void watched.refresh();
  if (!isObject(subject)) throw new UserError(`the guard has yet to learn of ${plural}`);
  return { apiVersion, kind: subject.kind, plural, namespaced: Boolean(subject.metadata.namespace) };
}

/** Undefined for a request that writes nothing which a verdict reads, or whose object is gone. */
export async function writeIn(
  request: AdmissionRequest,
  watched: Watched,
  cluster: Cluster,
): Promise<Write | undefined> {
  const { operation, subResource = "", object, oldObject } = request;
  if (operation === "CONNECT" || !["", "scale", "eviction"].includes(subResource)) return undefined;
  const kind = kindIn(request, watched);
  const write = (is: Write["is"], now: KubeObject, before: KubeObject | undefined): Write => ({
    is,
    by: "user",
    object: now,
    before,
    kind,
    key: keyOf(now),
  });
  if (subResource) {
    const parent = await parentOf(kind, request, watched, cluster);
    if (!parent) return undefined;
    const own = { kind: { ...kind, apiVersion: parent.apiVersion } };
    if (subResource === "eviction")
      return { ...write("deleted", parent, parent), ...own, options: deleteOptionsIn(request) };
    const path = replicasPathOf(kind, parent.apiVersion.split("/").at(-1) ?? "", watched);
    // A Scale leaves a zero out.
    const replicas = valueAt(object, ["spec", "replicas"]) ?? 0;
    const patch = withValueAt({}, path, replicas);
    return { ...write("changed", withValueAt(parent, path, replicas), parent), ...own, patch };
  }
  if (operation === "DELETE" && isObject(oldObject))
    return { ...write("deleted", oldObject, oldObject), options: deleteOptionsIn(request) };
  if (operation === "UPDATE" && isObject(object) && isObject(oldObject)) return write("changed", object, oldObject);
  if (operation === "CREATE" && isObject(object)) return write("created", object, undefined);
  throw new UserError(`the request to ${operation} a ${groupKindOf(kind)} lacks its object`);
}

/** A new Job comes with a selector made from its real UID, and the fork gives it another. */
function asGiven(object: KubeObject): KubeObject {
  return isKind(object, Jobs) ? withValueAt(object, ["spec", "manualSelector"], true) : object;
}

/** Makes the write in a fork, and lets all that follows at once happen. */
export async function perform({ is, kind, key, object, options, patch }: Write, fork: Fork): Promise<void> {
  const client = clientOf(fork);
  const known = fork.journal.entries.length;
  if (is === "deleted") await client.delete(kind, key, options);
  else if (patch) await client.patch(kind, key, { type: "merge", body: patch });
  else {
    const { uid, resourceVersion } = (is === "changed" && (await client.get(kind, key))?.metadata) || {};
    const stored = withMetadata(object, { uid, resourceVersion, managedFields: undefined });
    await (is === "changed" ? client.update(kind, stored) : client.create(kind, asGiven(stored)));
  }
  // The mutating webhooks have had their turn before a validating one is asked.
  for (const entry of fork.journal.entries.slice(known)) if (entry.byUser) fork.journal.admitted.add(entry);
}
