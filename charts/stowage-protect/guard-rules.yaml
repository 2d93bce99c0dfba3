# What the guard asks of the API server. It reads no Secret, and writes only events and its own certificate.
read:
  - apiGroups: [""]
    resources: [persistentvolumes, persistentvolumeclaims, pods, replicationcontrollers, nodes, namespaces, resourcequotas,
      limitranges, configmaps, services]
  - {apiGroups: [apps], resources: [statefulsets, deployments, replicasets, daemonsets, controllerrevisions]}
  - {apiGroups: [batch], resources: [jobs, cronjobs]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, volumeattachments, csidrivers, csinodes]}
  - {apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots, volumesnapshotcontents, volumesnapshotclasses]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings, clusterroles, clusterrolebindings]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions]}
  - {apiGroups: [csi.stowage], resources: [fences, cephclients]}
events: {apiGroups: [""], resources: [events], verbs: [create, patch]}
# Granted for the release's own object alone.
webhook: {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [get, update]}

# The API groups of the described tools that can cost data. The guard reads them, and is shown each write to them.
toolGroups: [acid.zalan.do, argoproj.io, autoscaling.k8s.io, cdi.kubevirt.io, ceph.rook.io, cloud.google.com, core.strimzi.io,
  elasticsearch.k8s.elastic.co, external-secrets.io, groupsnapshot.storage.k8s.io, helm.toolkit.fluxcd.io, image.toolkit.fluxcd.io,
  k8s.mariadb.com, kafka.strimzi.io, keda.sh, kubevirt.io, kustomize.toolkit.fluxcd.io, kyverno.io, local.openebs.io, longhorn.io,
  monitoring.coreos.com, networking.gke.io, pgv2.percona.com, policies.kyverno.io, populator.storage.k8s.io,
  postgres-operator.crunchydata.com, postgresql.cnpg.io, ps.percona.com, psmdb.percona.com, pxc.percona.com, rabbitmq.com,
  snapshot.kubevirt.io, source.toolkit.fluxcd.io, topolvm.io, upstream.pgv2.percona.com, velero.io, volsync.backube, zfs.openebs.io]

# Kubernetes itself. The API server does not ask about these, so a guard that hangs cannot slow them.
systemUsers: [system:apiserver, system:kube-controller-manager, system:kube-scheduler, system:cloud-controller-manager]
systemAccounts: [generic-garbage-collector, pod-garbage-collector, persistent-volume-binder, horizontal-pod-autoscaler,
  daemon-set-controller, attachdetach-controller, cronjob-controller, deployment-controller, disruption-controller,
  ephemeral-volume-controller, expand-controller, job-controller, namespace-controller, node-controller, cloud-node-controller,
  pv-protection-controller, pvc-protection-controller, replicaset-controller, replication-controller, statefulset-controller,
  ttl-controller, ttl-after-finished-controller, device-taint-eviction-controller, resource-claim-controller, token-cleaner,
  root-ca-cert-publisher, service-controller]
