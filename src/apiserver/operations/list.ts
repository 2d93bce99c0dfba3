import type { ListOptions } from "../../kube/cluster.js";
import { keyOf } from "../../kube/metadata.js";
import type { KubeObject } from "../../kube/objects.js";
import { badRequest, StatusError } from "../../kube/status.js";
import type { Store } from "../../store/store.js";
import { present, type Resource } from "../resource.js";
import { filterFor } from "./select.js";

export interface PageOptions extends ListOptions {
  limit?: number;
  continue?: string;
  /** Lists the objects as they were at exactly this revision. */
  revision?: number;
}

export interface Page {
  items: KubeObject[];
  metadata: { resourceVersion: string; continue?: string; remainingItemCount?: number };
}

export function tooOld(revision: number, store: Store): StatusError {
  return new StatusError(410, "Expired", `too old resource version: ${revision} (${store.revision})`);
}

export function tooNew(revision: number, store: Store): StatusError {
  const causes = [{ reason: "ResourceVersionTooLarge", message: "Too large resource version" }];
  const message = `Timeout: Too large resource version: ${revision}, current: ${store.revision}`;
  return new StatusError(504, "Timeout", message, { causes, retryAfterSeconds: 1 });
}

function readToken(token: string): { revision: number; after: string } {
  const [, revision, after] = /^(\d{1,15}):(.+)$/s.exec(Buffer.from(token, "base64url").toString()) ?? [];
  if (!after) throw badRequest("continue key is not valid");
  return { revision: Number(revision), after };
}

/** One page of a list, ordered by key. Every page of a list shows the same moment. */
export function list(store: Store, resource: Resource, options: PageOptions): Page {
  const namespace = resource.namespaced ? options.namespace : undefined;
  const isWanted = filterFor(resource, { ...options, namespace });
  const { revision, after } = options.continue
    ? readToken(options.continue)
    : { revision: options.revision ?? store.revision, after: "" };
  const snapshot = store.collection(resource.collection).snapshot(revision, namespace);
  if (!snapshot) {
    if (!after) throw tooOld(revision, store);
    const why =
      "The provided continue parameter is too old to display a consistent list result. You can start a new list without the continue parameter.";
    throw new StatusError(410, "Expired", why);
  }
  const rest = after ? snapshot.keys.filter((key) => key > after) : snapshot.keys;
  const page: Page = { items: [], metadata: { resourceVersion: String(revision) } };
  for (const [index, key] of rest.entries()) {
    const found = snapshot.get(key);
    const object = found && present(resource, found);
    if (!object || !isWanted(object)) continue;
    const last = page.items.at(-1);
    if (last && page.items.length === options.limit) {
      page.metadata.continue = Buffer.from(`${revision}:${keyOf(last)}`).toString("base64url");
      if (!options.labelSelector && !options.fieldSelector) page.metadata.remainingItemCount = rest.length - index;
      break;
    }
    page.items.push(object);
  }
  return page;
}
