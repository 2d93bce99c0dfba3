/* Small objects for tests that use the library. Each takes settings to lay over its spec. */

import { onTestFinished } from "vitest";
import { startCluster } from "../../src/index.js";

const request = (storage) => ({ accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } });
const podSpec = {
  containers: [{ name: "main", image: "app:1", volumeMounts: [{ name: "data", mountPath: "/data" }] }],
};

export const object = (apiVersion, kind, name, body = {}) => ({ apiVersion, kind, metadata: { name }, ...body });
export const withMetadata = (manifest, metadata) => ({ ...manifest, metadata: { ...manifest.metadata, ...metadata } });

export const storageClass = (name, fields = {}) =>
  object("storage.k8s.io/v1", "StorageClass", name, { provisioner: "local.csi.stowage", ...fields });
export const claim = (name, spec = {}, size = "1Gi") =>
  object("v1", "PersistentVolumeClaim", name, { spec: { ...request(size), ...spec } });
export const volume = (name, spec = {}) =>
  object("v1", "PersistentVolume", name, {
    spec: { accessModes: ["ReadWriteOnce"], capacity: { storage: "1Gi" }, hostPath: { path: `/tmp/${name}` }, ...spec },
  });

export const podUsing = (claimName, spec = {}) => ({
  ...podSpec,
  volumes: [{ name: "data", persistentVolumeClaim: { claimName } }],
  ...spec,
});
export const pod = (name, claimName, spec = {}) => object("v1", "Pod", name, { spec: podUsing(claimName, spec) });
export const barePodSpec = (spec = {}) => ({ containers: [{ name: "main", image: "app:1" }], ...spec });

export function workload(kind, name, template, spec = {}) {
  const labels = { app: name };
  return object("apps/v1", kind, name, {
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: template }, ...spec },
  });
}

export const statefulSet = (name, replicas, spec = {}, claimSpec = {}) =>
  workload("StatefulSet", name, podSpec, {
    replicas,
    serviceName: name,
    volumeClaimTemplates: [{ metadata: { name: "data" }, spec: { ...request("1Gi"), ...claimSpec } }],
    ...spec,
  });

const SNAPSHOTS = "snapshot.storage.k8s.io/v1";
export const snapshotClass = (name, deletionPolicy = "Delete") =>
  object(SNAPSHOTS, "VolumeSnapshotClass", name, { driver: "local.csi.stowage", deletionPolicy });
export const snapshot = (name, source, volumeSnapshotClassName) =>
  object(SNAPSHOTS, "VolumeSnapshot", name, { spec: { source, volumeSnapshotClassName } });
export const fromSnapshot = (name, extra = {}) => ({
  apiGroup: "snapshot.storage.k8s.io",
  kind: "VolumeSnapshot",
  name,
  ...extra,
});
export const on = (node) => ({ nodeSelector: { "kubernetes.io/hostname": node } });

/** A cluster on a virtual clock that closes with the test. Its writes settle before they resolve. */
export async function clusterWith(manifests = [], options = {}) {
  const faults = [];
  const log = { debug() {}, info() {}, warn() {}, error: (fields, message) => faults.push([message, fields]) };
  const cluster = await startCluster({ clock: "virtual", log, ...options });
  onTestFinished(async () => {
    await cluster.close();
    if (faults.length > 0) throw new Error(`a controller broke: ${JSON.stringify(faults)}`);
  });
  const settling =
    (write) =>
    async (...words) => {
      const result = await write(...words);
      await cluster.settle();
      return result;
    };
  const tester = {
    ...cluster,
    apply: settling(cluster.apply),
    patch: settling(cluster.patch),
    delete: settling(cluster.delete),
    names: async (kind) => (await cluster.list(kind)).map(({ metadata }) => metadata.name).sort(),
    phase: async (reference, options = {}) => (await cluster.get(reference, options))?.status.phase ?? "gone",
    volumeOf: async (claimName) => `pv/${(await cluster.get(`pvc/${claimName}`)).spec.volumeName}`,
    events: async (name) =>
      (await cluster.list("events", { fieldSelector: `involvedObject.name=${name}` }))
        .map(({ reason, message }) => `${reason}: ${message}`)
        .join("\n"),
  };
  if (manifests.length > 0) await tester.apply(manifests);
  return tester;
}
