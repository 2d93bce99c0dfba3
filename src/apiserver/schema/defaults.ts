import { valueAt } from "../../kube/json.js";
import type { Fields } from "./shape.js";

type Default = string | number | boolean | object | ((object: Fields) => unknown);

const FILE_MODE = { defaultMode: 0o644 };
const TCP = { protocol: "TCP" };
const HISTORY = { revisionHistoryLimit: 10 };
const ISCSI = { iscsiInterface: "default" };
const RBD = { pool: "rbd", user: "admin", keyring: "/etc/ceph/keyring" };
const SCALE_IO = { storageMode: "ThinProvisioned", fsType: "xfs" };
const SERVICE_PORT = { port: 443 };
const MATCH_ALL = { matchPolicy: "Equivalent", namespaceSelector: {}, objectSelector: {} };
const WEBHOOK = { failurePolicy: "Fail", timeoutSeconds: 10, ...MATCH_ALL };
const RBAC_GROUP = "rbac.authorization.k8s.io";

const CONTAINER = {
  imagePullPolicy: ({ image }: Fields) => pullPolicyFor(image),
  terminationMessagePath: "/dev/termination-log",
  terminationMessagePolicy: "File",
};

function pullPolicyFor(image: unknown): string {
  if (typeof image !== "string") return "IfNotPresent";
  const [name = "", digest] = image.split("@");
  const tag = /:([^/]*)$/.exec(name)?.[1] ?? (digest ? undefined : "latest");
  return tag === "latest" ? "Always" : "IfNotPresent";
}

/** A default that applies only while another field has one of these values. */
function when(field: string, values: unknown[], value: unknown): Default {
  return (object: Fields) => (values.includes(object[field]) ? value : undefined);
}

const ROLLING = { type: "RollingUpdate", rollingUpdate: when("type", ["RollingUpdate"], {}) };

/** What Kubernetes fills in for absent fields, by type, wherever that type appears. */
export const DEFAULTS: Record<string, Record<string, Default>> = {
  "core.v1.PersistentVolumeSpec": { persistentVolumeReclaimPolicy: "Retain", volumeMode: "Filesystem" },
  "core.v1.PersistentVolumeStatus": { phase: "Pending" },
  "core.v1.PersistentVolumeClaim": { apiVersion: "v1", kind: "PersistentVolumeClaim" },
  "core.v1.PersistentVolumeClaimSpec": { volumeMode: "Filesystem" },
  "core.v1.PersistentVolumeClaimStatus": { phase: "Pending" },
  "storage.v1.StorageClass": { reclaimPolicy: "Delete", volumeBindingMode: "Immediate" },
  "storage.v1.CSIDriverSpec": {
    attachRequired: true,
    podInfoOnMount: false,
    storageCapacity: false,
    fsGroupPolicy: "ReadWriteOnceWithFSType",
    volumeLifecycleModes: ["Persistent"],
    requiresRepublish: false,
    seLinuxMount: false,
  },

  "core.v1.PodSpec": {
    dnsPolicy: "ClusterFirst",
    restartPolicy: "Always",
    schedulerName: "default-scheduler",
    securityContext: {},
    terminationGracePeriodSeconds: 30,
    serviceAccountName: ({ serviceAccount }: Fields) => serviceAccount,
    serviceAccount: ({ serviceAccountName }: Fields) => serviceAccountName,
  },
  "core.v1.Container": CONTAINER,
  "core.v1.EphemeralContainer": CONTAINER,
  "core.v1.ContainerPort": TCP,
  "core.v1.Probe": { timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3 },
  "core.v1.HTTPGetAction": { path: "/", scheme: "HTTP" },
  "core.v1.GRPCAction": { service: "" },
  "core.v1.ObjectFieldSelector": { apiVersion: "v1" },
  "core.v1.ResourceFieldSelector": { divisor: "0" },
  "core.v1.Volume": {
    emptyDir: (volume: Fields) => (Object.keys(volume).some((key) => key !== "name" && volume[key]) ? undefined : {}),
  },
  "core.v1.SecretVolumeSource": FILE_MODE,
  "core.v1.ConfigMapVolumeSource": FILE_MODE,
  "core.v1.DownwardAPIVolumeSource": FILE_MODE,
  "core.v1.ProjectedVolumeSource": FILE_MODE,
  "core.v1.ServiceAccountTokenProjection": { expirationSeconds: 3600 },
  "core.v1.HostPathVolumeSource": { type: "" },
  "core.v1.ISCSIVolumeSource": ISCSI,
  "core.v1.ISCSIPersistentVolumeSource": ISCSI,
  "core.v1.RBDVolumeSource": RBD,
  "core.v1.RBDPersistentVolumeSource": RBD,
  "core.v1.ScaleIOVolumeSource": SCALE_IO,
  "core.v1.ScaleIOPersistentVolumeSource": SCALE_IO,
  "core.v1.AzureDiskVolumeSource": { cachingMode: "ReadWrite", kind: "Shared", fsType: "ext4", readOnly: false },

  "apps.v1.StatefulSetSpec": {
    ...HISTORY,
    replicas: 1,
    serviceName: "",
    podManagementPolicy: "OrderedReady",
    persistentVolumeClaimRetentionPolicy: {},
  },
  // Unlike other workloads, a StatefulSet that names its strategy gets no rollingUpdate.
  "apps.v1.StatefulSetUpdateStrategy": { rollingUpdate: when("type", [undefined], {}), type: "RollingUpdate" },
  "apps.v1.RollingUpdateStatefulSetStrategy": { partition: 0 },
  "apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy": { whenDeleted: "Retain", whenScaled: "Retain" },
  "apps.v1.StatefulSetStatus": { availableReplicas: 0 },
  "apps.v1.StatefulSetOrdinals": { start: 0 },
  "apps.v1.DeploymentSpec": { ...HISTORY, replicas: 1, progressDeadlineSeconds: 600 },
  "apps.v1.DeploymentStrategy": ROLLING,
  "apps.v1.RollingUpdateDeployment": { maxSurge: "25%", maxUnavailable: "25%" },
  "apps.v1.ReplicaSetSpec": { replicas: 1 },
  "apps.v1.DaemonSetSpec": HISTORY,
  "apps.v1.DaemonSetUpdateStrategy": ROLLING,
  "apps.v1.RollingUpdateDaemonSet": { maxSurge: 0, maxUnavailable: 1 },
  "core.v1.ReplicationControllerSpec": {
    replicas: 1,
    selector: (spec: Fields) => valueAt(spec, ["template", "metadata", "labels"]),
  },
  "batch.v1.CronJobSpec": {
    concurrencyPolicy: "Allow",
    suspend: false,
    successfulJobsHistoryLimit: 3,
    failedJobsHistoryLimit: 1,
  },
  "batch.v1.PodFailurePolicyOnPodConditionsPattern": { status: "True" },
  "autoscaling.v1.HorizontalPodAutoscalerSpec": { minReplicas: 1 },
  "autoscaling.v2.HorizontalPodAutoscalerSpec": {
    minReplicas: 1,
    metrics: [{ type: "Resource", resource: { name: "cpu", target: { type: "Utilization", averageUtilization: 80 } } }],
  },

  "core.v1.ServiceSpec": {
    type: "ClusterIP",
    sessionAffinity: "None",
    sessionAffinityConfig: when("sessionAffinity", ["ClientIP"], {}),
    internalTrafficPolicy: when("type", ["ClusterIP", "NodePort", "LoadBalancer"], "Cluster"),
    externalTrafficPolicy: ({ type, externalIPs }: Fields) =>
      type === "NodePort" || type === "LoadBalancer" || (type === "ClusterIP" && externalIPs) ? "Cluster" : undefined,
    allocateLoadBalancerNodePorts: when("type", ["LoadBalancer"], true),
  },
  "core.v1.SessionAffinityConfig": { clientIP: {} },
  "core.v1.ClientIPConfig": { timeoutSeconds: 10_800 },
  "core.v1.ServicePort": { ...TCP, targetPort: ({ port }: Fields) => port },
  "core.v1.EndpointPort": TCP,
  "discovery.v1.EndpointPort": { ...TCP, name: "" },
  "networking.v1.NetworkPolicyPort": TCP,
  "networking.v1.NetworkPolicySpec": {
    policyTypes: ({ egress }: Fields) => (egress ? ["Ingress", "Egress"] : ["Ingress"]),
  },
  "networking.v1.IngressClassParametersReference": { scope: "Cluster" },

  "core.v1.Secret": { type: "Opaque" },
  "core.v1.NamespaceStatus": { phase: "Active" },
  "core.v1.NodeStatus": { allocatable: ({ capacity }: Fields) => capacity },
  "rbac.v1.RoleRef": { apiGroup: RBAC_GROUP },
  "rbac.v1.Subject": { apiGroup: when("kind", ["User", "Group"], RBAC_GROUP) },
  "scheduling.v1.PriorityClass": { preemptionPolicy: "PreemptLowerPriority" },
  "admissionregistration.v1.ValidatingWebhook": WEBHOOK,
  "admissionregistration.v1.MutatingWebhook": { ...WEBHOOK, reinvocationPolicy: "Never" },
  "admissionregistration.v1.RuleWithOperations": { scope: "*" },
  "admissionregistration.v1.NamedRuleWithOperations": { scope: "*" },
  "admissionregistration.v1.ServiceReference": SERVICE_PORT,
  "admissionregistration.v1.MatchResources": MATCH_ALL,
  "admissionregistration.v1.ValidatingAdmissionPolicySpec": { failurePolicy: "Fail" },
  "apiregistration.v1.ServiceReference": SERVICE_PORT,
  "apiextensions.v1.ServiceReference": SERVICE_PORT,
  "apiextensions.v1.CustomResourceDefinitionSpec": { conversion: { strategy: "None" } },
  "apiextensions.v1.CustomResourceDefinitionNames": {
    singular: ({ kind }: Fields) => kind && String(kind).toLowerCase(),
    listKind: ({ kind }: Fields) => kind && `${kind}List`,
  },
};
