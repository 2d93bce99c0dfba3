import type { ListOptions } from "../kube/cluster.js";
import type { Kind } from "../kube/kinds.js";
import type { KubeObject } from "../kube/objects.js";
import { StatusError } from "../kube/status.js";
import type { Connection } from "./connection.js";
import { collectionPath } from "./paths.js";

export interface ListProgress {
  kind: Kind;
  loaded: number;
  /** The server's estimate, which it gives only for lists with no selector. */
  remaining?: number;
}

export interface PagedListOptions extends ListOptions {
  /** Called after each page. */
  onProgress?(progress: ListProgress): void;
  signal?: AbortSignal;
}

/** Objects as they were at one resourceVersion. */
export interface Listing<T> {
  items: T[];
  resourceVersion: string;
}

interface Page<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string; remainingItemCount?: number };
}

const PAGE_SIZE = 500;

export function isExpired(error: unknown): boolean {
  return error instanceof StatusError && error.code === 410;
}

export async function listAll<T extends KubeObject>(
  connection: Connection,
  kind: Kind<T>,
  { namespace, labelSelector, fieldSelector, onProgress, signal }: PagedListOptions = {},
): Promise<Listing<T>> {
  const path = collectionPath(kind, namespace);
  const read = async (limit: number | undefined): Promise<Listing<T>> => {
    const items: T[] = [];
    for (let next: string | undefined; ; ) {
      const query = { labelSelector, fieldSelector, limit, continue: next };
      const page: Page<T> = await connection.json({ path, query, signal });
      for (const item of page.items ?? []) items.push({ ...item, apiVersion: kind.apiVersion, kind: kind.kind });
      onProgress?.({ kind, loaded: items.length, remaining: page.metadata.remainingItemCount });
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  };
  try {
    return await read(PAGE_SIZE);
  } catch (error) {
    // The revision was compacted between two pages. One request cannot be overtaken in that way.
    if (isExpired(error)) return read(undefined);
    throw error;
  }
}
