import type * as k from "./objects.js";

/** Where one kind of object lives in the API. */
export interface Kind<T extends k.KubeObject = k.KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Carries the objects' type for the compiler, and is never set. */
  readonly objectType?: T;
}

/** The API group of an apiVersion; the core group is "". */
export function groupOf(apiVersion: string): string {
  const slash = apiVersion.indexOf("/");
  return slash < 0 ? "" : apiVersion.slice(0, slash);
}

/** Names the kind of an object, a reference or a `Kind`, whatever its version: "Pod", "StatefulSet.apps". */
export function groupKindOf({ apiVersion, kind }: { apiVersion: string; kind: string }): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

/** The resource as Kubernetes' errors name it: "pods", "statefulsets.apps". */
export function resourceOf({ apiVersion, plural }: Kind): string {
  const group = groupOf(apiVersion);
  return group ? `${plural}.${group}` : plural;
}

export function objectsOf<T extends k.KubeObject>(objects: readonly k.KubeObject[], kind: Kind<T>): T[] {
  const name = groupKindOf(kind);
  return objects.filter((object): object is T => object.kind === kind.kind && groupKindOf(object) === name);
}

function inNamespace<T extends k.KubeObject>(apiVersion: string, kind: string, plural: string): Kind<T> {
  return { apiVersion, kind, plural, namespaced: true };
}

function clusterWide<T extends k.KubeObject>(apiVersion: string, kind: string, plural: string): Kind<T> {
  return { apiVersion, kind, plural, namespaced: false };
}

const APPS = "apps/v1";
const STORAGE = "storage.k8s.io/v1";
const SNAPSHOT = "snapshot.storage.k8s.io/v1";

export const Claims = inNamespace<k.PersistentVolumeClaim>("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
export const Volumes = clusterWide<k.PersistentVolume>("v1", "PersistentVolume", "persistentvolumes");
export const StorageClasses = clusterWide<k.StorageClass>(STORAGE, "StorageClass", "storageclasses");
export const AttributesClasses = clusterWide<k.VolumeAttributesClass>(
  STORAGE,
  "VolumeAttributesClass",
  "volumeattributesclasses",
);
export const Attachments = clusterWide<k.VolumeAttachment>(STORAGE, "VolumeAttachment", "volumeattachments");
export const CsiDrivers = clusterWide<k.CsiDriver>(STORAGE, "CSIDriver", "csidrivers");
export const CsiNodes = clusterWide<k.CsiNode>(STORAGE, "CSINode", "csinodes");

export const Snapshots = inNamespace<k.VolumeSnapshot>(SNAPSHOT, "VolumeSnapshot", "volumesnapshots");
export const SnapshotContents = clusterWide<k.VolumeSnapshotContent>(
  SNAPSHOT,
  "VolumeSnapshotContent",
  "volumesnapshotcontents",
);
export const SnapshotClasses = clusterWide<k.VolumeSnapshotClass>(
  SNAPSHOT,
  "VolumeSnapshotClass",
  "volumesnapshotclasses",
);
export const ReferenceGrants = inNamespace<k.ReferenceGrant>(
  "gateway.networking.k8s.io/v1beta1",
  "ReferenceGrant",
  "referencegrants",
);

export const Pods = inNamespace<k.Pod>("v1", "Pod", "pods");
export const StatefulSets = inNamespace<k.StatefulSet>(APPS, "StatefulSet", "statefulsets");
export const Revisions = inNamespace<k.ControllerRevision>(APPS, "ControllerRevision", "controllerrevisions");
export const Deployments = inNamespace<k.Deployment>(APPS, "Deployment", "deployments");
export const ReplicaSets = inNamespace<k.ReplicaSet>(APPS, "ReplicaSet", "replicasets");
export const DaemonSets = inNamespace<k.DaemonSet>(APPS, "DaemonSet", "daemonsets");
export const Jobs = inNamespace<k.Job>("batch/v1", "Job", "jobs");
export const DisruptionBudgets = inNamespace<k.PodDisruptionBudget>(
  "policy/v1",
  "PodDisruptionBudget",
  "poddisruptionbudgets",
);

export const Services = inNamespace<k.Service>("v1", "Service", "services");
export const EndpointLists = inNamespace<k.Endpoints>("v1", "Endpoints", "endpoints");
export const EndpointSlices = inNamespace<k.EndpointSlice>("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");

export const Nodes = clusterWide<k.Node>("v1", "Node", "nodes");
export const Leases = inNamespace<k.Lease>("coordination.k8s.io/v1", "Lease", "leases");
export const Namespaces = clusterWide<k.Namespace>("v1", "Namespace", "namespaces");
export const ServiceAccounts = inNamespace("v1", "ServiceAccount", "serviceaccounts");
export const ConfigMaps = inNamespace<k.ConfigMap>("v1", "ConfigMap", "configmaps");
export const Secrets = inNamespace<k.Secret>("v1", "Secret", "secrets");
export const Quotas = inNamespace<k.ResourceQuota>("v1", "ResourceQuota", "resourcequotas");
export const Events = inNamespace<k.Event>("v1", "Event", "events");
export const Definitions = clusterWide(
  "apiextensions.k8s.io/v1",
  "CustomResourceDefinition",
  "customresourcedefinitions",
);

const RBAC = "rbac.authorization.k8s.io/v1";
export const CronJobs = inNamespace<k.CronJob>("batch/v1", "CronJob", "cronjobs");
export const ReplicationControllers = inNamespace("v1", "ReplicationController", "replicationcontrollers");
export const PodTemplates = inNamespace("v1", "PodTemplate", "podtemplates");
export const Autoscalers = inNamespace<k.Autoscaler>(
  "autoscaling/v2",
  "HorizontalPodAutoscaler",
  "horizontalpodautoscalers",
);
export const LimitRanges = inNamespace("v1", "LimitRange", "limitranges");
export const Roles = inNamespace(RBAC, "Role", "roles");
export const RoleBindings = inNamespace(RBAC, "RoleBinding", "rolebindings");
export const ClusterRoles = clusterWide(RBAC, "ClusterRole", "clusterroles");
export const ClusterRoleBindings = clusterWide(RBAC, "ClusterRoleBinding", "clusterrolebindings");
export const MutatingWebhooks = clusterWide(
  "admissionregistration.k8s.io/v1",
  "MutatingWebhookConfiguration",
  "mutatingwebhookconfigurations",
);
export const ValidatingWebhooks = clusterWide(
  "admissionregistration.k8s.io/v1",
  "ValidatingWebhookConfiguration",
  "validatingwebhookconfigurations",
);
export const MutatingPolicies = clusterWide(
  "admissionregistration.k8s.io/v1",
  "MutatingAdmissionPolicy",
  "mutatingadmissionpolicies",
);

const BUILT_IN_GROUPS = new Set([
  ..."apps autoscaling batch policy".split(" "),
  ...`admissionregistration apiextensions apiregistration authentication authorization certificates coordination discovery events
    flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource scheduling storage storagemigration`
    .split(/\s+/)
    .map((name) => `${name}.k8s.io`),
  groupOf(SNAPSHOT),
  "",
]);

/** Whether a kind belongs to an operator. The snapshot kinds do not, since the engine runs their controllers. */
export function isCustom({ apiVersion }: { apiVersion: string }): boolean {
  return !BUILT_IN_GROUPS.has(groupOf(apiVersion));
}

export function isKind<T extends k.KubeObject>(object: k.KubeObject, kind: Kind<T>): object is T {
  return object.kind === kind.kind && groupOf(object.apiVersion) === groupOf(kind.apiVersion);
}
