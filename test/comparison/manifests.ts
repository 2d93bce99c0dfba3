import { Annotation } from "../../src/kube/names.js";
import type { Dice } from "../simulation/dice.js";
import { KINDS, type KindName, OWN, uidOf } from "./operation.js";

export const DRIVER = "disks.example.com";
export const NAMES = {
  class: [`${OWN}-fast`, `${OWN}-slow`],
  volume: ["a", "b", "c", "d"].map((letter) => `${OWN}-${letter}`),
  claim: ["one", "two", "data-web-0", "data-web-1", "solo-scratch"],
  set: ["web"],
  pod: ["solo", "web-0", "web-1"],
  configmap: ["left", "right"],
};
export const ACCESS_MODES = [["ReadWriteOnce"], ["ReadWriteOnce", "ReadWriteMany"], ["ReadWriteOncePod"]];
export const IMAGES = ["app:1", "app:2", "app:3"];

/** Random objects whose few names make them meet. */
export class Manifests {
  constructor(
    private readonly dice: Dice,
    /** Whether default classes and the empty class, which the whole cluster shares, may be used. */
    readonly isGlobal: boolean,
  ) {}

  of(kind: keyof typeof NAMES, name: string) {
    const { metadata, ...rest } = this[kind](name);
    const { apiVersion, kind: kindName } = KINDS[kind];
    return { apiVersion, kind: kindName, metadata: { name, labels: { tier: "gold" }, ...metadata }, ...rest };
  }

  /** A choice that falls on the first option with the given chance. */
  mostly<T>(chance: number, usual: T, ...others: T[]): T {
    return this.dice.chance(chance) ? usual : this.dice.pick(others);
  }

  className(): string | undefined {
    return this.isGlobal
      ? this.dice.pick([undefined, undefined, "", ...NAMES.class])
      : this.mostly(0.85, ...NAMES.class);
  }

  /** No two volumes have one size: Kubernetes chooses among equals by chance. */
  capacity(name: string): string {
    return `${this.dice.pick([1, 2, 2, 3]) * 1024 + NAMES.volume.indexOf(name) + 1}Mi`;
  }

  claimRef(name: string, hasUid: boolean) {
    return { namespace: OWN, name, uid: hasUid ? uidOf("claim", name) : undefined };
  }

  owner(kind: KindName, name: string) {
    const flag = () => this.dice.pick([undefined, true, true, false]);
    const uid = this.mostly(0.9, uidOf(kind, name), "stale");
    const { apiVersion } = KINDS[kind];
    return { apiVersion, kind: KINDS[kind].kind, name, uid, controller: flag(), blockOwnerDeletion: flag() };
  }

  retention() {
    const policy = () => this.mostly(0.6, "Delete", "Retain");
    return { whenDeleted: policy(), whenScaled: policy() };
  }

  private class() {
    const isDefault = this.isGlobal && this.dice.chance(0.7);
    return {
      metadata: { annotations: isDefault ? { [Annotation.defaultClass]: "true" } : undefined },
      provisioner: this.mostly(0.75, DRIVER, "kubernetes.io/no-provisioner", "kubernetes.io/aws-ebs"),
      reclaimPolicy: this.dice.pick([undefined, "Retain"]),
      volumeBindingMode: this.mostly(0.8, undefined, "WaitForFirstConsumer"),
      allowVolumeExpansion: this.mostly(0.6, true, false, undefined),
    };
  }

  /** Its source is one that no controller manager can delete or wipe. */
  private volume(name: string) {
    const source = this.mostly<object>(0.6, { csi: { driver: DRIVER, volumeHandle: name } }, { fc: { wwids: [name] } });
    const spec = {
      ...source,
      capacity: { storage: this.capacity(name) },
      accessModes: this.mostly(0.75, ...ACCESS_MODES),
      storageClassName: this.className(),
      persistentVolumeReclaimPolicy: this.dice.pick([undefined, "Retain", "Delete", "Delete", "Recycle"]),
      volumeMode: this.mostly(0.92, undefined, "Block"),
      claimRef: this.mostly(0.8, undefined, this.claimRef(this.dice.pick(NAMES.claim), this.dice.chance(0.3))),
    };
    return { spec };
  }

  private claimSpec() {
    return {
      accessModes: this.mostly(0.85, ["ReadWriteOnce"], ["ReadWriteMany"], ["ReadWriteOncePod"]),
      resources: { requests: { storage: this.mostly(0.7, "1Gi", "2Gi", "1500M", "512Mi") } },
      storageClassName: this.className(),
      volumeMode: this.mostly(0.92, undefined, "Block"),
      selector: this.mostly(0.9, undefined, { matchLabels: { tier: this.dice.pick(["gold", "tin"]) } }),
    };
  }

  private claim() {
    return { spec: { ...this.claimSpec(), volumeName: this.mostly(0.8, undefined, ...NAMES.volume) } };
  }

  private podSpec() {
    return {
      nodeName: this.mostly(0.9, "node-1", undefined),
      terminationGracePeriodSeconds: 3600,
      automountServiceAccountToken: false,
      containers: [{ name: "main", image: IMAGES[0] }],
    };
  }

  private pod(name: string) {
    const volume = this.mostly<object>(
      0.7,
      { name: "data", persistentVolumeClaim: { claimName: this.dice.pick(NAMES.claim) } },
      {
        name: "scratch",
        ephemeral: { volumeClaimTemplate: { metadata: { labels: { tier: "gold" } }, spec: this.claimSpec() } },
      },
    );
    const labels = { app: name.split("-")[0] };
    return { metadata: { labels }, spec: { ...this.podSpec(), volumes: [volume] } };
  }

  private set(name: string) {
    const labels = { app: name };
    const spec = {
      replicas: this.dice.pick([undefined, 1, 2, 2, 3]),
      serviceName: name,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: this.podSpec() },
      volumeClaimTemplates: [{ metadata: { name: "data" }, spec: this.claimSpec() }],
      podManagementPolicy: this.mostly(0.6, undefined, "Parallel"),
      persistentVolumeClaimRetentionPolicy: this.mostly(0.75, this.retention(), undefined),
      ordinals: this.mostly(0.85, undefined, { start: 1 }),
      updateStrategy: this.mostly(
        0.7,
        undefined,
        { type: "OnDelete" },
        { type: "RollingUpdate" },
        { rollingUpdate: { partition: 1 } },
      ),
    };
    return { spec };
  }

  private configmap() {
    return { data: { key: this.dice.pick(["a", "b"]) } };
  }
}
