import { Pods } from "../../kube/kinds.js";
import type { Draft, Pod } from "../../kube/objects.js";
import { volumeModeOf } from "../../rules/volume-match.js";
import type { CopyWay, Move } from "../move/batch.js";
import { CONTAINER, DEVICES, FOLDERS } from "./copier.js";

/** Has rsync 3.4 and BusyBox. */
export const DEFAULT_IMAGE = "docker.io/instrumentisto/rsync-ssh:alpine3.23-r3";
/** What it takes to read anyone's files and to make their like. Pod Security's baseline allows each. */
const CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "MKNOD", "SETFCAP"];

export type Side = keyof typeof DEVICES;

/** A pod that only waits, with these claims mounted. It has no fsGroup, which would change the files' owners. */
export function copierPod(
  metadata: Draft["metadata"],
  claims: Partial<Record<Side, string>>,
  node: string,
  move: Move,
  { image, borrowed: { seLinuxOptions, ...borrowed }, needsLimits }: CopyWay,
): Draft<Pod> {
  const sides = Object.keys(claims) as Side[];
  const isBlock = volumeModeOf(move.claim) === "Block";
  const container = {
    name: CONTAINER,
    image,
    command: ["sh", "-c", "trap exit TERM; while :; do sleep 3600 & wait; done"],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"], add: CAPABILITIES } },
    resources: {
      requests: { cpu: "10m", memory: "32Mi" },
      limits: needsLimits ? { cpu: "1", memory: "1Gi" } : undefined,
    },
    volumeMounts: [...(isBlock ? [] : sides), "work" as const].map((name) => ({ name, mountPath: FOLDERS[name] })),
    volumeDevices: isBlock ? sides.map((name) => ({ name, devicePath: DEVICES[name] })) : undefined,
  };
  const volumes = sides.map((name) => ({
    name,
    // Some drivers would make the device itself read-only, under the workload.
    persistentVolumeClaim: { claimName: claims[name], readOnly: name === "from" && !isBlock },
  }));
  const there = { matchFields: [{ key: "metadata.name", operator: "In", values: [node] }] };
  const spec = {
    ...borrowed,
    // A node is often cordoned because its disks are to be moved away.
    tolerations: [...(borrowed.tolerations ?? []), { key: "node.kubernetes.io/unschedulable", operator: "Exists" }],
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [there] } } },
    restartPolicy: "Never",
    terminationGracePeriodSeconds: 5,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    securityContext: { runAsUser: 0, runAsGroup: 0, seLinuxOptions, seccompProfile: { type: "RuntimeDefault" } },
    containers: [container],
    volumes: [...volumes, { name: "work", emptyDir: {} }],
  };
  return { apiVersion: Pods.apiVersion, kind: Pods.kind, metadata, spec } as Draft<Pod>;
}
