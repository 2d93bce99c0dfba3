import { LOCAL_DRIVER } from "../../drivers/local/profiles.js";

/* The manifests that the tours apply. */

const CLAIM_SPEC = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "10Gi" } } };
const CONTAINERS = [{ name: "main", image: "example", volumeMounts: [{ name: "data", mountPath: "/data" }] }];

export function storageClass(name: string, reclaimPolicy: string): object {
  const binding = { volumeBindingMode: "WaitForFirstConsumer", reclaimPolicy };
  return {
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name },
    provisioner: LOCAL_DRIVER,
    ...binding,
  };
}

export function claim(name: string, spec: object = {}): object {
  return { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name }, spec: { ...CLAIM_SPEC, ...spec } };
}

export function retainedVolume(name: string, volumeHandle: string): object {
  const { accessModes, resources } = CLAIM_SPEC;
  const csi = { driver: LOCAL_DRIVER, volumeHandle };
  const spec = { accessModes, capacity: resources.requests, persistentVolumeReclaimPolicy: "Retain", csi };
  return { apiVersion: "v1", kind: "PersistentVolume", metadata: { name }, spec };
}

function podSpecUsing(claimName: string): object {
  return { containers: CONTAINERS, volumes: [{ name: "data", persistentVolumeClaim: { claimName } }] };
}

export function pod(name: string, claimName: string): object {
  return { apiVersion: "v1", kind: "Pod", metadata: { name }, spec: podSpecUsing(claimName) };
}

/** A workload whose pod keeps its name, and uses a claim that is written beside it. */
export function application(name: string, claimName: string): object {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: podSpecUsing(claimName) };
  const spec = { replicas: 1, selector: { matchLabels: labels }, template };
  return { apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name }, spec };
}

interface SetOptions {
  replicas: number;
  storageClassName?: string;
  nodeSelector?: object;
}

export function statefulSet(name: string, { replicas, storageClassName, nodeSelector }: SetOptions): object {
  const labels = { app: name };
  const spec = {
    replicas,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: CONTAINERS, ...(nodeSelector && { nodeSelector }) } },
    volumeClaimTemplates: [
      { metadata: { name: "data" }, spec: { ...CLAIM_SPEC, ...(storageClassName && { storageClassName }) } },
    ],
  };
  return { apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name }, spec };
}
