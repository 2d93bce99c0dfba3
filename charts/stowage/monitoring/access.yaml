# What `stowage metrics` asks of the API server. It writes nothing, and reads no Secret.
- apiGroups: [""]
  resources:
    [
      persistentvolumes,
      persistentvolumeclaims,
      pods,
      podtemplates,
      replicationcontrollers,
      nodes,
      namespaces,
      resourcequotas,
      limitranges,
      events,
    ]
  verbs: [list, watch]
- { apiGroups: [apps], resources: [statefulsets, deployments, replicasets, daemonsets], verbs: [list, watch] }
- { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch] }
- {
    apiGroups: [storage.k8s.io],
    resources: [storageclasses, volumeattachments, csidrivers, csinodes],
    verbs: [list, watch],
  }
- {
    apiGroups: [snapshot.storage.k8s.io],
    resources: [volumesnapshots, volumesnapshotcontents, volumesnapshotclasses],
    verbs: [list, watch],
  }
- { apiGroups: [gateway.networking.k8s.io], resources: [referencegrants], verbs: [list, watch] }
- { apiGroups: [csi.stowage], resources: [fences, cephclients], verbs: [list, watch] }
