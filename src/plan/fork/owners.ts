import { groupKindOf, type Kind, Secrets } from "../../kube/kinds.js";
import { keyFor } from "../../kube/metadata.js";
import type { KubeObject, OwnerReference } from "../../kube/objects.js";
import { StatusError } from "../../kube/status.js";
import type { Source } from "../reading.js";
import type { Entry } from "./journal.js";

export interface Ownership {
  dependent: KubeObject;
  owner: OwnerReference;
}

/** The owners that these changes gave to objects which did not have them. */
export function newOwnerships(entries: readonly Entry[]): Ownership[] {
  return entries.flatMap(({ before, after }) =>
    (after?.metadata.ownerReferences ?? [])
      .filter(({ uid }) => !before?.metadata.ownerReferences?.some((earlier) => earlier.uid === uid))
      .flatMap((owner) => (after ? [{ dependent: after, owner }] : [])),
  );
}

/** Asks the real cluster about an owner. A Secret is not read for this, and a file cannot say what it lacks. */
export async function lookUpOwner(
  { dependent, owner }: Ownership,
  kinds: readonly Kind[],
  { live }: Source,
): Promise<{ kind: Kind; object: KubeObject } | "absent" | "unknown"> {
  const kind = kinds.find((candidate) => groupKindOf(candidate) === groupKindOf(owner));
  if (!live || !kind || kind.kind === Secrets.kind) return "unknown";
  try {
    const object = await live.get(kind, keyFor(kind.namespaced ? dependent.metadata.namespace : undefined, owner.name));
    return object?.metadata.uid === owner.uid ? { kind, object } : "absent";
  } catch (error) {
    if (error instanceof StatusError) return "unknown";
    throw error;
  }
}
