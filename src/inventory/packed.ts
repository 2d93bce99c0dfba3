import { deflateRawSync, inflateRawSync } from "node:zlib";
import { ConfigMaps, groupKindOf, isKind, type Kind, Pods, ReplicaSets, Revisions } from "../kube/kinds.js";
import { withMetadata } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { trimming } from "./inventory.js";

/* For a watched cluster, which has no file to read an object from again, and too many objects to hold whole. */

/** Controllers write these, and no rule asks which. */
const UNMANAGED: Kind[] = [Pods, ReplicaSets, Revisions];
const DICTIONARY_BYTES = 8192;
/** Objects of one kind have most of their text in common, so the first serves as the dictionary for all. */
const dictionaries = new Map<string, Buffer>();

/** The trimmed form of an object, which carries the whole one, compressed, for `Inventory.whole`. */
export function packing(object: KubeObject): KubeObject {
  // Its data survives the trimming, and may be large.
  if (isKind(object, ConfigMaps)) return trimming(object);
  const isUnmanaged = UNMANAGED.some((kind) => isKind(object, kind));
  const json = Buffer.from(JSON.stringify(isUnmanaged ? withMetadata(object, { managedFields: undefined }) : object));
  const dictionary = dictionaries.get(groupKindOf(object)) ?? Buffer.from(json.subarray(0, DICTIONARY_BYTES));
  dictionaries.set(groupKindOf(object), dictionary);
  // A string costs its length, where a Buffer would pin the chunk that it was cut from.
  const packed = deflateRawSync(json, { dictionary, level: 2, memLevel: 5, chunkSize: 2048 }).toString("latin1");
  return trimming(object, unpacker(packed, dictionary));
}

/** A function of its own, so that the closure holds nothing else. */
function unpacker(packed: string, dictionary: Buffer): () => KubeObject {
  return () => JSON.parse(inflateRawSync(Buffer.from(packed, "latin1"), { dictionary }).toString());
}
