import { Attachments, Claims, EndpointSlices, Pods, Volumes } from "../kube/kinds.js";
import { controllerOf, keyFor } from "../kube/metadata.js";
import { Label } from "../kube/names.js";
import type { EndpointSlice, KubeObject, PersistentVolume } from "../kube/objects.js";
import { claimKeysOf } from "../kube/pods.js";
import { type Index, indexOf, keysFrom } from "./view.js";

/* The indexes that several controllers share. */

export function claimKeyOf({ spec: { claimRef } }: PersistentVolume): string | undefined {
  return claimRef?.name ? keyFor(claimRef.namespace, claimRef.name) : undefined;
}

export function namespaceKeys(object: KubeObject): string[] {
  return keysFrom(object.metadata.namespace);
}

export function controllerUidKeys(object: KubeObject): string[] {
  return keysFrom(controllerOf(object)?.uid);
}

export const podsByClaim = indexOf(Pods, claimKeysOf);
export const podsByNode = indexOf(Pods, (pod) => keysFrom(pod.spec.nodeName));
export const podsByNamespace = indexOf(Pods, namespaceKeys);
export const volumesByClaim = indexOf(Volumes, (volume) => keysFrom(claimKeyOf(volume)));
export const claimsByVolume = indexOf(Claims, (claim) => keysFrom(claim.spec.volumeName));
export const attachmentsByVolume = indexOf(Attachments, ({ spec }) => keysFrom(spec.source.persistentVolumeName));
export const attachmentsByNode = indexOf(Attachments, ({ spec }) => [spec.nodeName]);
export const objectsByNamespace: Index<KubeObject> = { kind: undefined, keysOf: namespaceKeys };

export function serviceKeysOf({ metadata }: EndpointSlice): string[] {
  return keysFrom(metadata.labels?.[Label.serviceName]).map((name) => keyFor(metadata.namespace, name));
}

export const slicesByService = indexOf(EndpointSlices, serviceKeysOf);
