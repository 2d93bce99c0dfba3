# What each part asks of the API server. templates/rbac.yaml grants a part only its own rules.

# The driver's controller service, and the sidecar controllers beside it.
controller:
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [persistentvolumeclaims/status], verbs: [update]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattributesclasses], verbs: [get]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [get, list, watch, update]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments/status], verbs: [update, patch]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots, volumesnapshotclasses], verbs: [list, watch]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshotcontents], verbs: [get, list, watch, update]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshotcontents/status], verbs: [update]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [referencegrants], verbs: [list, watch]}
  - {apiGroups: [csi.stowage], resources: [fences], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [csi.stowage], resources: [fences/status], verbs: [update]}
  - {apiGroups: [csi.stowage], resources: [cephclients], verbs: [list, watch]}

# A node's plugin can neither change what a fence says nor delete it. The status holds only the lease of a lift.
node:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {apiGroups: [csi.stowage], resources: [cephclients], verbs: [get, list, create, update]}
  - {apiGroups: [csi.stowage], resources: [fences], verbs: [get]}
  - {apiGroups: [csi.stowage], resources: [fences/status], verbs: [update]}

events:
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
# For the election, and for the provisioner's unfinished orders.
leases:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, delete]}
secrets:
  - {apiGroups: [""], resources: [secrets], verbs: [get]}

cluster:
  snapshot:
    - {apiGroups: [""], resources: [persistentvolumes], verbs: [list, watch]}
    - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update]}
    - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshotclasses], verbs: [list, watch]}
    - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots], verbs: [get, list, watch, update]}
    - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots/status], verbs: [update]}
    - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshotcontents], verbs: [get, list, watch, create, update, delete]}
  binder:
    - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, update, delete]}
    - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update]}
    - {apiGroups: [""], resources: [persistentvolumes/status, persistentvolumeclaims/status], verbs: [update]}
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
    - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  protection:
    - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [list, watch, update]}
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  attach-detach:
    - {apiGroups: [""], resources: [persistentvolumeclaims, pods], verbs: [list, watch]}
    - {apiGroups: [""], resources: [nodes, persistentvolumes], verbs: [get, list, watch]}
    - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
    - {apiGroups: [storage.k8s.io], resources: [csidrivers], verbs: [list, watch]}
    - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch, create, delete]}
  statefulset:
    - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, update, delete]}
    - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, create, update]}
    - {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
    - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch]}
    - {apiGroups: [apps], resources: [statefulsets/status, statefulsets/finalizers], verbs: [update]}
    - {apiGroups: [apps], resources: [controllerrevisions], verbs: [get, list, watch, create, update, delete]}
