apiVersion: describe.stowage/v1
kind: Description
name: Azure Disk
sources: [https://github.com/kubernetes-sigs/azuredisk-csi-driver]
drivers:
  - names: [disk.csi.azure.com]
    external: true
    copies: { by: snapshot, acrossZones: true, mayDiffer: [skuName, storageAccountType, cachingMode, tags] }
---
example: Delete destroys the disk
given:
  - claim: data
    volume:
      metadata: { annotations: { pv.kubernetes.io/provisioned-by: disk.csi.azure.com } }
      spec: { csi: { driver: disk.csi.azure.com, volumeHandle: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/data } }
  - { apiVersion: apps/v1, kind: Deployment, metadata: { name: csi-azuredisk-controller, namespace: kube-system }, spec: { replicas: 0, selector: { matchLabels: { app: csi } }, template: { metadata: { labels: { app: csi } }, spec: { containers: [{ name: csi, image: "csi:1", args: [disk.csi.azure.com] }] } } } }
do: { delete: PersistentVolumeClaim/data }
expect: { data: destroyed }
---
example: the disk outlasts its driver
do: { delete: Deployment/kube-system/csi-azuredisk-controller }
expect: safe
