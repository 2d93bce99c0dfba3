apiVersion: describe.stowage/v1
kind: Description
name: Google Persistent Disk
sources: [https://github.com/kubernetes-sigs/gcp-compute-persistent-disk-csi-driver]
drivers:
  - names: [pd.csi.storage.gke.io]
    external: true
    copies: { by: snapshot, acrossZones: true, mayDiffer: [type, replication-type, provisioned-*-on-create, labels] }
---
example: Delete destroys the disk
given:
  - claim: data
    volume:
      metadata: { annotations: { pv.kubernetes.io/provisioned-by: pd.csi.storage.gke.io } }
      spec: { csi: { driver: pd.csi.storage.gke.io, volumeHandle: projects/p/zones/z/disks/data } }
  - { apiVersion: apps/v1, kind: Deployment, metadata: { name: csi-gce-pd-controller, namespace: kube-system }, spec: { replicas: 0, selector: { matchLabels: { app: csi } }, template: { metadata: { labels: { app: csi } }, spec: { containers: [{ name: csi, image: "csi:1", args: [pd.csi.storage.gke.io] }] } } } }
do: { delete: PersistentVolumeClaim/data }
expect: { data: destroyed }
---
example: the disk outlasts its driver
do: { delete: Deployment/kube-system/csi-gce-pd-controller }
expect: safe
