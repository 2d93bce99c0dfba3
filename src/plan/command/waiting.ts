import { Claims, Pods } from "../../kube/kinds.js";
import { isTerminating, keyOf } from "../../kube/metadata.js";
import type { KubeObject } from "../../kube/objects.js";
import { claimKeysOf, isActive, isReady } from "../../kube/pods.js";
import type { Fork } from "../fork/fork.js";
import type { Patience } from "./patience.js";

const MOST_TOLD = 3;

function holdersOf(object: KubeObject, fork: Fork): string {
  const users =
    object.kind === Claims.kind
      ? fork.all(Pods).filter((pod) => pod.spec.nodeName && claimKeysOf(pod).includes(keyOf(object)))
      : [];
  if (users.length > 0) return `, which Pod ${users.map(({ metadata }) => metadata.name).join(", ")} uses`;
  return object.metadata.finalizers?.length ? `, which ${object.metadata.finalizers.join(", ")} holds` : "";
}

/** What a command was waiting for when nothing more was going to happen. */
export function describeWait({ call, refusal }: NonNullable<Patience["waitingFor"]>, fork: Fork): string {
  if (refusal) return `a request that was refused: ${refusal}`;
  const touched = new Set(fork.journal.entries.filter(({ byUser }) => byUser).map(({ object }) => object.metadata.uid));
  const departing = fork.everything().filter((object) => touched.has(object.metadata.uid) && isTerminating(object));
  const starting = fork
    .all(Pods)
    .filter((pod) => pod.metadata.namespace === call.address.namespace && isActive(pod) && !isReady(pod));
  const waits =
    departing.length > 0
      ? departing.map((object) => `the deletion of ${object.kind} ${keyOf(object)}${holdersOf(object, fork)}`)
      : starting.map((pod) => `Pod ${keyOf(pod)} to be ready`);
  const more = waits.length > MOST_TOLD ? ` and ${waits.length - MOST_TOLD} more` : "";
  return waits.length > 0 ? waits.slice(0, MOST_TOLD).join("; ") + more : `a change to ${call.resource.plural}`;
}
