import { Claims, CsiNodes, Namespaces, Nodes, Pods, StorageClasses, Volumes } from "../../kube/kinds.js";
import { keyOf } from "../../kube/metadata.js";
import type { Pod } from "../../kube/objects.js";
import { hasFinished } from "../../kube/pods.js";
import type { FreeVolumes } from "../../rules/free-volumes.js";
import type { Surroundings } from "../../rules/placement/placement.js";
import { antiAffinityOf, type Placed } from "../../rules/placement/pod-topology.js";
import { podsByClaim, podsByNamespace, volumesByClaim } from "../../runtime/indexes.js";
import { indexOf, keysFrom, type View } from "../../runtime/view.js";

const livePodsByNode = indexOf(Pods, (pod) => keysFrom(!hasFinished(pod) && pod.spec.nodeName));
const podsWithAntiAffinity = indexOf(Pods, (pod) => keysFrom(antiAffinityOf(pod).length > 0 && "any"));

/** Nodes chosen for pods that are not yet bound, so that the next pod's rules already count them. */
export class Promises {
  private readonly nodeOfPod = new Map<string, string>();
  private readonly podsOfNode = new Map<string, Set<string>>();

  nodeOf(podKey: string): string | undefined {
    return this.nodeOfPod.get(podKey);
  }

  podsOn(nodeName: string): ReadonlySet<string> {
    return this.podsOfNode.get(nodeName) ?? new Set();
  }

  make(podKey: string, nodeName: string): void {
    this.nodeOfPod.set(podKey, nodeName);
    this.podsOfNode.set(nodeName, (this.podsOfNode.get(nodeName) ?? new Set<string>()).add(podKey));
  }

  /** Gives the node that had been promised, if any. */
  withdraw(podKey: string): string | undefined {
    const nodeName = this.nodeOfPod.get(podKey);
    this.nodeOfPod.delete(podKey);
    this.podsOfNode.get(nodeName ?? "")?.delete(podKey);
    return nodeName;
  }
}

/** The pod being placed must hold no promise, or it would count as its own neighbour. */
export function surroundingsIn(view: View, promises: Promises, free: FreeVolumes): Surroundings {
  const placed = (pods: Pod[]): Placed[] =>
    pods.flatMap((pod) => {
      const node = view.get(Nodes, pod.spec.nodeName || (promises.nodeOf(keyOf(pod)) ?? ""));
      return node && !hasFinished(pod) ? [{ pod, node }] : [];
    });
  return {
    nodes: () => view.all(Nodes),
    podsOn: (name) => [
      ...view.find(livePodsByNode, name),
      ...[...promises.podsOn(name)].flatMap((key) => view.get(Pods, key) ?? []),
    ],
    podCountOn: (name) => view.count(livePodsByNode, name) + promises.podsOn(name).size,
    placedUsersOf: (claimKey) => placed(view.find(podsByClaim, claimKey)).map(({ pod }) => pod),
    inNamespace: (namespace) => placed(view.find(podsByNamespace, namespace)),
    withAntiAffinity: () => placed(view.find(podsWithAntiAffinity, "any")),
    namespaces: () => view.all(Namespaces).map(({ metadata: { name, labels } }) => ({ name, labels })),
    claim: (key) => view.get(Claims, key),
    volume: (name) => view.get(Volumes, name),
    storageClass: (name) => view.get(StorageClasses, name),
    csiNode: (name) => view.get(CsiNodes, name),
    reservedFor: (claim) => view.find(volumesByClaim, keyOf(claim)),
    smallestFits: (claim, acceptable) => free.smallestFits(claim, acceptable),
  };
}
