import { keyOf } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";

/* A controller that looks after several kinds tags each key with what it names. */

export function tagged(tag: string, key: string): string {
  return `${tag}:${key}`;
}

export function taggedKeys(tag: string, objects: readonly KubeObject[]): string[] {
  return objects.map((object) => tagged(tag, keyOf(object)));
}

export function untag(taggedKey: string): [tag: string, key: string] {
  const colon = taggedKey.indexOf(":");
  return [taggedKey.slice(0, colon), taggedKey.slice(colon + 1)];
}
