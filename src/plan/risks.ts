import { isTrue } from "../kube/conditions.js";
import { Attachments, Claims, Nodes, Pods, Volumes } from "../kube/kinds.js";
import { isTerminating } from "../kube/metadata.js";
import type { Node, PersistentVolume, Pod, VolumeAttachment } from "../kube/objects.js";
import { claimKeysOf, hasFinished } from "../kube/pods.js";
import { diskIdOf } from "../rules/disk-identity.js";
import { isOutOfService } from "../rules/taints.js";
import { describeWrite } from "./chain.js";
import type { Fork } from "./fork/fork.js";
import type { Entry } from "./fork/journal.js";
import type { Holdings } from "./fork/origin.js";

const SECOND_WRITER = "so the disk may get a second writer";

function volumeNamesOf(pod: Pod, origin: Holdings): string[] {
  return claimKeysOf(pod).flatMap((key) => origin.get(Claims, key)?.spec.volumeName ?? []);
}

function volumeNamesOn(nodeName: string, origin: Holdings): string[] {
  const pods = origin.all(Pods).filter((pod) => pod.spec.nodeName === nodeName && !hasFinished(pod));
  const attachments = origin.all(Attachments).filter(({ spec }) => spec.nodeName === nodeName);
  return [
    ...pods.flatMap((pod) => volumeNamesOf(pod, origin)),
    ...attachments.flatMap(({ spec }) => spec.source.persistentVolumeName ?? []),
  ];
}

/** The volumes that one of the user's writes puts at risk, and how. */
function riskOf({ object, before, after }: Entry, origin: Holdings): { volumes: string[]; how: string } | undefined {
  const removed = before && (!after || isTerminating(after));
  if (object.kind === Pods.kind) {
    const pod = before as Pod | undefined;
    const forced =
      !after || (after.metadata.deletionGracePeriodSeconds === 0 && before?.metadata.deletionGracePeriodSeconds !== 0);
    if (!pod?.spec.nodeName || hasFinished(pod) || !forced) return undefined;
    return { volumes: volumeNamesOf(pod, origin), how: `nothing waits for the pod to stop, ${SECOND_WRITER}` };
  }
  if (object.kind === Attachments.kind && removed) {
    const { nodeName, source } = (object as VolumeAttachment).spec;
    return {
      volumes: [source.persistentVolumeName ?? ""],
      how: `node ${nodeName} may still have the volume mounted, ${SECOND_WRITER}`,
    };
  }
  if (object.kind === Nodes.kind && before) {
    const writtenOff =
      isTrue(before as Node, "Ready") && isOutOfService(after as Node) && !isOutOfService(before as Node);
    const state = removed ? "may still be running" : "is still up";
    return removed || writtenOff
      ? { volumes: volumeNamesOn(object.metadata.name, origin), how: `the node ${state}, ${SECOND_WRITER}` }
      : undefined;
  }
  return undefined;
}

/** The chain of causes for each disk that the user's writes put at risk. */
export function risksIn({ journal, origin }: Fork): Map<string, string[]> {
  const risks = new Map<string, string[]>();
  for (const entry of journal.entries.filter(({ byUser }) => byUser)) {
    if (entry.after?.kind === Volumes.kind) {
      const [before, after] = [entry.before as PersistentVolume | undefined, entry.after as PersistentVolume];
      // A new volume for a disk that the cluster already has opens it just as much.
      const opens = !after.spec.claimRef && (!before || before.spec.claimRef);
      if (opens)
        risks.set(diskIdOf(after), [
          describeWrite(entry),
          "with no claimRef, any claim that fits may take the volume and its data",
        ]);
    }
    const risk = riskOf(entry, origin);
    for (const name of risk?.volumes ?? []) {
      const volume = origin.get(Volumes, name);
      if (volume && risk) risks.set(diskIdOf(volume), [describeWrite(entry), risk.how]);
    }
  }
  return risks;
}
