import { CephClients, Fences } from "../kube/fence.js";
import type { Kind } from "../kube/kinds.js";
import * as kinds from "../kube/kinds.js";
import { CONTROLLER_KINDS } from "../kube/workloads.js";

/** The built-in kinds that hold a pod template. */
export const WORKLOAD_KINDS: Kind[] = [...CONTROLLER_KINDS, kinds.ReplicationControllers, kinds.PodTemplates];

/*
 * Lists are not of one moment. Each wave is read before the objects that keep it alive, so
 * that an object made in between never seems to have lost its claim or its owner.
 */

/** The cluster-wide kinds of the storage lifecycle. No server can list them by namespace. */
export const CLUSTER_WAVE: Kind[] = [
  kinds.Attachments,
  kinds.Volumes,
  kinds.SnapshotContents,
  kinds.StorageClasses,
  kinds.SnapshotClasses,
  kinds.CsiDrivers,
  kinds.CsiNodes,
];

/** What the engine's controllers act on in a namespace. */
export const NAMESPACE_WAVES: Kind[][] = [
  [kinds.Claims, kinds.Snapshots, kinds.Quotas, kinds.LimitRanges, kinds.DisruptionBudgets, kinds.Autoscalers],
  [kinds.Pods, kinds.Revisions],
  [kinds.ReplicaSets, kinds.Jobs],
  [kinds.StatefulSets, kinds.Deployments, kinds.DaemonSets, kinds.CronJobs, kinds.ReplicationControllers],
];

export const ACCESS_KINDS: Kind[] = [kinds.Roles, kinds.RoleBindings, kinds.ClusterRoles, kinds.ClusterRoleBindings];

/** The kinds that the code names. Every inventory can be asked about them, whatever its cluster serves. */
export const KNOWN_KINDS: Kind[] = [
  ...CLUSTER_WAVE,
  ...NAMESPACE_WAVES.flat(),
  ...ACCESS_KINDS,
  kinds.AttributesClasses,
  kinds.Nodes,
  kinds.Namespaces,
  kinds.PodTemplates,
  kinds.Events,
  kinds.ConfigMaps,
  kinds.Secrets,
  kinds.Services,
  kinds.ServiceAccounts,
  kinds.Definitions,
  kinds.MutatingWebhooks,
  kinds.MutatingPolicies,
  kinds.ReferenceGrants,
  Fences,
  CephClients,
];
