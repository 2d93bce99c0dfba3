apiVersion: v2
name: stowage-protect
description: A trash for the disks and snapshots of any CSI driver, and a guard against requests that would lose data
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
