import { valueAt } from "../../kube/json.js";
import { groupKindOf } from "../../kube/kinds.js";
import { controllerOf } from "../../kube/metadata.js";
import type { ControllerRevision, DaemonSet, Deployment, ReplicaSet, WorkloadSpec } from "../../kube/objects.js";
import type { Behaviour } from "../resource.js";
import { AGE, containerColumns, count, NONE, selectorColumn, text, WORKLOAD_DETAILS, wide } from "../tables/columns.js";
import type { Field } from "../validation/field.js";
import { isZero, validateIntOrPercent, validateWorkload } from "../validation/workloads.js";

function validateCommon(kind: string, spec: WorkloadSpec & { replicas?: number }, at: Field, old?: WorkloadSpec): void {
  at.child("replicas").nonNegative(spec.replicas);
  validateWorkload(kind, spec, at, spec.template === old?.template ? undefined : spec.template);
  at.child("revisionHistoryLimit").nonNegative(spec.revisionHistoryLimit);
  if (old) at.child("selector").unchanged(spec.selector, old.selector);
}

export const deploymentBehaviour: Behaviour<Deployment> = {
  validate({ spec }, root, old) {
    const at = root.child("spec");
    validateCommon("Deployment", spec, at, old?.spec);
    const { type, rollingUpdate } = spec.strategy ?? {};
    const ofRolling = at.child("strategy.rollingUpdate");
    if (type === "RollingUpdate") {
      validateIntOrPercent(rollingUpdate?.maxUnavailable, ofRolling.child("maxUnavailable"));
      validateIntOrPercent(rollingUpdate?.maxSurge, ofRolling.child("maxSurge"), true);
      if (isZero(rollingUpdate?.maxUnavailable) && isZero(rollingUpdate?.maxSurge)) {
        ofRolling.child("maxUnavailable").invalid(rollingUpdate?.maxUnavailable, "may not be 0 when `maxSurge` is 0");
      }
    } else if (type !== "Recreate") at.child("strategy").oneOf(spec.strategy, ["Recreate", "RollingUpdate"]);
    else if (rollingUpdate) ofRolling.forbidden("may not be specified when strategy `type` is 'Recreate'");
    if ((spec.progressDeadlineSeconds ?? 1) <= (spec.minReadySeconds ?? 0)) {
      at.child("progressDeadlineSeconds").invalid(spec.progressDeadlineSeconds, "must be greater than minReadySeconds");
    }
  },
  countsGenerations: true,
  columns: [
    text("Ready", ({ spec, status }) => `${status?.readyReplicas ?? 0}/${spec.replicas}`),
    count("Up-to-date", "status.updatedReplicas"),
    count("Available", "status.availableReplicas"),
    AGE,
    ...WORKLOAD_DETAILS,
  ],
};

const REPLICA_COLUMNS = [
  count("Desired", "spec.replicas"),
  count("Current", "status.replicas"),
  count("Ready", "status.readyReplicas"),
  AGE,
];
const BY_REPLICAS = { "status.replicas": (object: object) => valueAt(object, ["status", "replicas"]) };

export const replicaSetBehaviour: Behaviour<ReplicaSet> = {
  validate: ({ spec }, at, old) => validateCommon("ReplicaSet", spec, at.child("spec"), old?.spec),
  countsGenerations: true,
  columns: [...REPLICA_COLUMNS, ...WORKLOAD_DETAILS],
  selectableFields: BY_REPLICAS,
};

export const replicationControllerBehaviour: Behaviour = {
  countsGenerations: true,
  orphansByDefault: true,
  columns: [
    ...REPLICA_COLUMNS,
    ...[...containerColumns(), selectorColumn("Selector", "spec.selector", true)].map(wide),
  ],
  selectableFields: BY_REPLICAS,
};

export const daemonSetBehaviour: Behaviour<DaemonSet> = {
  validate({ spec }, root, old) {
    const at = root.child("spec");
    validateCommon("DaemonSet", spec, at, old?.spec);
    const { type, rollingUpdate: { maxSurge, maxUnavailable } = {} } = spec.updateStrategy ?? {};
    if (type === "OnDelete") return;
    if (type !== "RollingUpdate")
      return at.child("updateStrategy").oneOf(spec.updateStrategy, ["RollingUpdate", "OnDelete"]);
    const ofRolling = at.child("updateStrategy.rollingUpdate");
    validateIntOrPercent(maxUnavailable, ofRolling.child("maxUnavailable"));
    validateIntOrPercent(maxSurge, ofRolling.child("maxSurge"));
    if (isZero(maxUnavailable) !== isZero(maxSurge)) return;
    if (isZero(maxSurge)) ofRolling.child("maxUnavailable").required("cannot be 0 when maxSurge is 0");
    else ofRolling.child("maxSurge").invalid(maxSurge, "may not be set when maxUnavailable is non-zero");
  },
  countsGenerations: true,
  columns: [
    count("Desired", "status.desiredNumberScheduled"),
    count("Current", "status.currentNumberScheduled"),
    count("Ready", "status.numberReady"),
    count("Up-to-date", "status.updatedNumberScheduled"),
    count("Available", "status.numberAvailable"),
    selectorColumn("Node Selector", "spec.template.spec.nodeSelector", true),
    AGE,
    ...WORKLOAD_DETAILS,
  ],
};

function ownerOf(revision: ControllerRevision): string | undefined {
  const owner = controllerOf(revision);
  return owner && `${groupKindOf(owner).toLowerCase()}/${owner.name}`;
}

export const revisionBehaviour: Behaviour<ControllerRevision> = {
  validate({ data, revision }, at, old) {
    at.child("data").present(data, "data is mandatory");
    at.child("revision").nonNegative(revision);
    if (old) at.child("data").unchanged(data, old.data);
  },
  columns: [text("Controller", ownerOf, NONE), count("Revision", "revision"), AGE],
};
