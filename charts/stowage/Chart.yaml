apiVersion: v2
name: stowage
description: CSI drivers for Ceph RBD and CephFS that fence a dead node before its volumes move
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.32.0-0"
