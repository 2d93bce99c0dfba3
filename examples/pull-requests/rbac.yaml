# An account for previews. It can only get and list, and it cannot read Secrets, logs or a node's proxy.
apiVersion: v1
kind: Namespace
metadata:
  name: stowage-plan
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stowage-plan
  namespace: stowage-plan
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stowage-plan
rules:
  - verbs: [get, list]
    apiGroups: [""]
    resources: [configmaps, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, podtemplates,
      replicationcontrollers, resourcequotas, serviceaccounts, services]
  # Workloads and storage; then who could act on a write; then what a sync commonly applies beside them.
  - verbs: [get, list]
    apiGroups: [apps, autoscaling, batch, policy, storage.k8s.io, snapshot.storage.k8s.io, groupsnapshot.storage.k8s.io, csi.stowage,
      resource.k8s.io, admissionregistration.k8s.io, apiextensions.k8s.io, rbac.authorization.k8s.io,
      networking.k8s.io, gateway.networking.k8s.io, scheduling.k8s.io]
    resources: ["*"]
  - verbs: [get, list]
    apiGroups: [argoproj.io, helm.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io, source.toolkit.fluxcd.io]
    resources: ["*"]
  # Add the groups of your operators, and of whatever else the repository deploys. What cannot be read is a doubt.
  # - verbs: [get, list]
  #   apiGroups: [postgresql.cnpg.io, monitoring.coreos.com]
  #   resources: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stowage-plan
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stowage-plan }
subjects:
  - { kind: ServiceAccount, name: stowage-plan, namespace: stowage-plan }
