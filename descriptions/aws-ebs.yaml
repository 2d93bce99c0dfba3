apiVersion: describe.stowage/v1
kind: Description
name: Amazon EBS
sources: [https://github.com/kubernetes-sigs/aws-ebs-csi-driver]
drivers:
  - names: [ebs.csi.aws.com]
    external: true
    copies: { by: snapshot, acrossZones: true, mayDiffer: [type, iops, iopsPerGB, allowAutoIOPSPerGBIncrease, throughput, tagSpecification_*] }
---
example: Delete destroys the disk
given:
  - claim: data
    volume:
      metadata: { annotations: { pv.kubernetes.io/provisioned-by: ebs.csi.aws.com } }
      spec: { csi: { driver: ebs.csi.aws.com, volumeHandle: vol-0a1b } }
  - { apiVersion: apps/v1, kind: Deployment, metadata: { name: ebs-csi-controller, namespace: kube-system }, spec: { replicas: 0, selector: { matchLabels: { app: csi } }, template: { metadata: { labels: { app: csi } }, spec: { containers: [{ name: csi, image: "csi:1", args: [ebs.csi.aws.com] }] } } } }
do: { delete: PersistentVolumeClaim/data }
expect: { data: destroyed }
---
example: the disk outlasts its driver
do: { delete: Deployment/kube-system/ebs-csi-controller }
expect: safe
