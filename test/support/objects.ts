/* Small objects for tests. Each takes settings to lay over its spec. */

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
