import { Annotation } from "../../src/kube/names.js";
import { DRIVER } from "./manifests.js";
import type { Snapshot } from "./mirror.js";
import { type KindName, type Operation, OWN, uidOf } from "./operation.js";

/* Neither cluster has a kubelet or a driver. What they would do becomes part of the sequence. */

const LONG_AGO = "2020-01-01T00:00:00Z";

export function objectsOf(settled: Snapshot, kind: KindName) {
  return Object.keys(settled)
    .filter((key) => key.startsWith(`${kind}/`))
    .sort()
    .map((key) => settled[key]);
}

export function podReport(name: string, phase: string): Operation {
  const conditions = [
    {
      type: "Ready",
      status: phase === "Running" ? "True" : "False",
      lastProbeTime: LONG_AGO,
      lastTransitionTime: LONG_AGO,
    },
  ];
  return { verb: "merge", kind: "pod", name, subresource: "status", body: { status: { phase, conditions } } };
}

export function kubeletChores(settled: Snapshot): Operation[] {
  return objectsOf(settled, "pod").flatMap(({ metadata: { name, deletionGracePeriodSeconds }, spec, status }) => {
    if (deletionGracePeriodSeconds) return [{ verb: "delete", kind: "pod", name, body: { gracePeriodSeconds: 0 } }];
    return spec.nodeName && status.phase === "Pending" ? [podReport(name, "Running")] : [];
  });
}

export function driverChores(settled: Snapshot): Operation[] {
  const deletions = objectsOf(settled, "volume")
    .filter(
      ({ metadata, spec }) =>
        spec.csi && spec.persistentVolumeReclaimPolicy === "Delete" && !metadata.deletionTimestamp,
    )
    .filter(({ status }) => status.phase === "Released")
    .map(({ metadata: { name } }): Operation => ({ verb: "delete", kind: "volume", name, body: {} }));
  const provisions = objectsOf(settled, "claim")
    .filter(({ metadata, spec }) => metadata.annotations?.[Annotation.provisioner] === DRIVER && !spec.volumeName)
    .map(({ metadata, spec }): Operation => {
      const name = `${OWN}-for-${metadata.name}`;
      const volume = {
        metadata: { name, labels: { tier: "gold" }, annotations: { [Annotation.provisionedBy]: DRIVER } },
        spec: {
          csi: { driver: DRIVER, volumeHandle: name },
          capacity: spec.resources.requests,
          accessModes: spec.accessModes,
          volumeMode: spec.volumeMode,
          storageClassName: spec.storageClassName,
          persistentVolumeReclaimPolicy: settled[`class/${spec.storageClassName}`]?.reclaimPolicy,
          claimRef: { namespace: OWN, name: metadata.name, uid: uidOf("claim", metadata.name) },
        },
      };
      return { verb: "create", kind: "volume", name, body: volume };
    });
  return [...deletions, ...provisions.filter(({ name }) => !settled[`volume/${name}`])];
}
