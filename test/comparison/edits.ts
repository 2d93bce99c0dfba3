import { Annotation } from "../../src/kube/names.js";
import type { Dice } from "../simulation/dice.js";
import { ACCESS_MODES, IMAGES, type Manifests, NAMES } from "./manifests.js";
import { type KindName, OWN } from "./operation.js";

/** A field and its new value, of which `null` removes it. */
export type Edit = [path: string[], value: unknown];

const HOLD = "example.com/hold";

function at(path: string, value: unknown): Edit {
  return [path.split("."), value];
}

function annotate(key: string, value: string | null): Edit {
  return [["metadata", "annotations", key], value];
}

/** Changes that users make to an object, each kind's common ones listed more than once. */
export function sensibleEdits(kind: KindName, object, dice: Dice, make: Manifests): Edit[] {
  const claim = dice.pick(NAMES.claim);
  switch (kind) {
    case "class":
      return [
        at("allowVolumeExpansion", !object.allowVolumeExpansion),
        at("mountOptions", ["noatime"]),
        annotate(Annotation.defaultClass, String(make.isGlobal && dice.chance(0.6))),
      ];
    case "volume":
      return [
        at("spec.claimRef", null),
        at("spec.claimRef", null),
        at("spec.claimRef", make.claimRef(claim, dice.chance(0.5))),
        ...(object.spec.claimRef ? [at("spec.claimRef.uid", null), at("spec.claimRef.name", claim)] : []),
        at("spec.persistentVolumeReclaimPolicy", dice.pick(["Retain", "Delete", "Recycle"])),
        at("spec.persistentVolumeReclaimPolicy", dice.pick(["Retain", "Delete"])),
        at("spec.capacity.storage", make.capacity(object.metadata.name)),
        at("spec.accessModes", dice.pick(ACCESS_MODES)),
        at("spec.storageClassName", make.className() ?? null),
        at("metadata.labels.tier", dice.pick(["gold", "tin"])),
        annotate(Annotation.boundByController, dice.pick(["yes", null])),
      ];
    case "claim":
      return [
        at("spec.resources.requests.storage", dice.pick(["1Gi", "2Gi", "4Gi"])),
        at("spec.resources.requests.storage", "5Gi"),
        at("spec.volumeName", dice.pick(NAMES.volume)),
        at("spec.storageClassName", dice.pick(NAMES.class)),
        annotate(Annotation.selectedNode, "node-1"),
        annotate(Annotation.bindCompleted, dice.pick(["yes", null])),
      ];
    case "set":
      return [
        ...[0, 1, 1, 2, 3].map((replicas) => at("spec.replicas", replicas)),
        at("spec.persistentVolumeClaimRetentionPolicy", make.retention()),
        at("spec.persistentVolumeClaimRetentionPolicy", make.retention()),
        at("spec.ordinals", { start: dice.below(3) }),
        at("spec.updateStrategy", { type: "RollingUpdate", rollingUpdate: { partition: dice.below(3) } }),
        ...IMAGES.map((image) => at("spec.template.spec.containers", [{ name: "main", image }])),
        at("spec.revisionHistoryLimit", dice.below(2)),
      ];
    case "pod":
      return [at("metadata.labels.app", dice.pick(["web", "other"]))];
    default:
      return [at("metadata.labels.tier", dice.pick(["gold", "tin"]))];
  }
}

export function finalizerEdits({ metadata: { finalizers = [] } }): Edit[] {
  const others = finalizers.filter((name) => name !== HOLD);
  const toggled = at("metadata.finalizers", finalizers.includes(HOLD) ? others : [...others, HOLD]);
  return [toggled, toggled, at("metadata.finalizers", null)];
}

const WRONG_METADATA = [
  at("metadata.labels.tier", "not valid"),
  at("metadata.finalizers", ["not valid"]),
  at("metadata.finalizers", ["orphan", "foregroundDeletion"]),
  at("metadata.ownerReferences", [{ apiVersion: "v1", kind: "ConfigMap", name: "", uid: "stale" }]),
  at("metadata.resourceVersion", "1"),
  at("metadata.uid", "stale"),
];

/** Values that are invalid, and fields that are immutable. */
const WRONG_EDITS: Partial<Record<KindName, Edit[]>> = {
  class: [
    at("provisioner", "other.example.com"),
    at("provisioner", ""),
    at("reclaimPolicy", "Recycle"),
    at("volumeBindingMode", "WaitForFirstConsumer"),
    at("volumeBindingMode", "Never"),
    at("parameters", { speed: "high" }),
  ],
  volume: [
    at("spec.accessModes", []),
    at("spec.accessModes", ["ReadWriteOncePod", "ReadOnlyMany"]),
    at("spec.capacity.storage", "-1Gi"),
    at("spec.capacity", null),
    at("spec.persistentVolumeReclaimPolicy", "Keep"),
    at("spec.volumeMode", "Block"),
    at("spec.storageClassName", "Not_Valid"),
    at("spec.csi", { driver: "other.example.com", volumeHandle: "other" }),
    at("spec.nodeAffinity", {}),
  ],
  claim: [
    at("spec.accessModes", ["ReadOnlyMany"]),
    at("spec.accessModes", ["Sometimes"]),
    at("spec.resources.requests.storage", "0"),
    at("spec.resources.requests", null),
    at("spec.volumeMode", "Block"),
    at("spec.volumeMode", "Tape"),
    at("spec.volumeName", null),
    at("spec.selector", { matchExpressions: [{ key: "tier", operator: "In" }] }),
    at("spec.dataSource", { kind: "PersistentVolumeClaim", name: "" }),
    annotate(Annotation.betaStorageClass, `${OWN}-slow`),
  ],
  set: [
    at("spec.replicas", -1),
    at("spec.serviceName", "other"),
    at("spec.podManagementPolicy", "Random"),
    at("spec.selector", { matchLabels: { app: "other" } }),
    at("spec.template.metadata.labels.app", "other"),
    at("spec.template.spec.restartPolicy", "Never"),
    at("spec.volumeClaimTemplates", null),
    at("spec.ordinals", { start: -1 }),
    at("spec.updateStrategy.type", "OnDelete"),
    at("spec.updateStrategy", { rollingUpdate: { partition: -1 } }),
    at("spec.persistentVolumeClaimRetentionPolicy", { whenScaled: "Keep" }),
  ],
  pod: [at("spec.volumes", null), at("spec.nodeName", "node-2")],
};

export function wrongEdit(kind: KindName, dice: Dice): Edit {
  return dice.pick(dice.chance(0.75) ? (WRONG_EDITS[kind] ?? WRONG_METADATA) : WRONG_METADATA);
}
