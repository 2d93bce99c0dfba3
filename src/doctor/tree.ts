import { isTrue } from "../kube/conditions.js";
import { Claims, type Kind, Nodes, Pods, Volumes } from "../kube/kinds.js";
import { isTerminating, keyOf, splitKey } from "../kube/metadata.js";
import type { KubeObject, PersistentVolume, PersistentVolumeClaim, Pod } from "../kube/objects.js";
import { claimKeysOf, hasFinished } from "../kube/pods.js";
import { attachmentsByVolume } from "../runtime/indexes.js";
import { deletersOf } from "./deleters.js";
import { type Subject, subjectOf } from "./finding.js";
import type { Survey } from "./survey.js";
import { useOf, workloadsOf } from "./usage.js";
import { called, oneLine } from "./words.js";

/** This is the shape of `stowage tree -o json`. */
export interface Branch {
  object: Subject;
  state: string;
  /** What would delete it, apart from a command that names it or its namespace. */
  deletedBy: string[];
  children: Branch[];
}

function branch(object: KubeObject, facts: (string | undefined | false)[], children: Branch[], survey: Survey): Branch {
  const state = [isTerminating(object) && "Terminating", ...facts].filter(Boolean).join(", ");
  return { object: subjectOf(object), state, deletedBy: deletersOf(object, survey), children };
}

function leaf(object: Subject, state: string): Branch {
  return { object, state, deletedBy: [], children: [] };
}

function absence(kind: Kind, survey: Survey, namespace?: string): string {
  return survey.sees(kind, namespace) ? "not found" : "not read";
}

function nodeBranch(name: string, survey: Survey): Branch {
  const node = survey.get(Nodes, name);
  return leaf(
    { kind: Nodes.kind, name },
    node ? (isTrue(node, "Ready") ? "Ready" : "not Ready") : absence(Nodes, survey),
  );
}

function volumeBranch(volume: PersistentVolume, pod: Pod | undefined, survey: Survey): Branch {
  const attached = survey.find(attachmentsByVolume, volume.metadata.name).map(({ spec }) => spec.nodeName);
  const mounted = pod?.spec.nodeName && !hasFinished(pod) ? [pod.spec.nodeName] : [];
  const nodes = (attached.length > 0 ? attached : mounted).map((name) => nodeBranch(name, survey));
  return branch(
    volume,
    [volume.status?.phase, volume.spec.capacity.storage, volume.spec.persistentVolumeReclaimPolicy],
    nodes,
    survey,
  );
}

const IDLE = {
  pod: undefined,
  template: "kept, with no pod",
  owned: "no pod",
  unknown: "use unknown",
  none: "nothing names it",
};

function claimBranch(claim: PersistentVolumeClaim, pod: Pod | undefined, survey: Survey): Branch {
  const volume = survey.volumeOf(claim);
  const { volumeName: name } = claim.spec;
  const absent = name
    ? [
        leaf(
          { kind: Volumes.kind, name },
          survey.get(Volumes, name) ? "not bound to this claim" : absence(Volumes, survey),
        ),
      ]
    : [];
  const facts = [claim.status?.phase, claim.spec.resources.requests.storage, IDLE[useOf(claim, survey)]];
  return branch(claim, facts, volume ? [volumeBranch(volume, pod, survey)] : absent, survey);
}

function podBranch(pod: Pod, survey: Survey): Branch {
  const claims = [...new Set(claimKeysOf(pod))].map((key) => {
    const claim = survey.get(Claims, key);
    return claim
      ? claimBranch(claim, pod, survey)
      : leaf({ kind: Claims.kind, ...splitKey(key) }, absence(Claims, survey, pod.metadata.namespace));
  });
  return branch(pod, [pod.status?.phase, pod.spec.nodeName && `on ${pod.spec.nodeName}`], claims, survey);
}

const collator = new Intl.Collator("en", { numeric: true });

function inOrder<T extends KubeObject>(objects: Iterable<T>): T[] {
  return [...objects].sort((a, b) => collator.compare(keyOf(a), keyOf(b)));
}

/** Workload → pod → claim → volume → node, then the claims and volumes that hang from nothing. */
export function treeOf(survey: Survey, namespace?: string): Branch[] {
  const within = (given: string | undefined): boolean => namespace === undefined || given === namespace;
  const workloads = new Map<KubeObject, Branch[]>();
  const loose: Branch[] = [];
  const hang = (child: Branch, parents: KubeObject[]): void => {
    if (parents.length === 0) loose.push(child);
    for (const parent of parents) if (!workloads.get(parent)?.push(child)) workloads.set(parent, [child]);
  };
  for (const pod of inOrder(survey.all(Pods))) {
    if (within(pod.metadata.namespace) && claimKeysOf(pod).length > 0)
      hang(
        podBranch(pod, survey),
        [survey.workloadOf(pod)].filter((workload) => workload !== pod),
      );
  }
  for (const claim of inOrder(survey.all(Claims))) {
    if (within(claim.metadata.namespace) && survey.podsOf(claim).length === 0)
      hang(claimBranch(claim, undefined, survey), workloadsOf(claim, survey));
  }
  for (const volume of inOrder(survey.all(Volumes))) {
    const claim = survey.claimNamedBy(volume);
    if (within(volume.spec.claimRef?.namespace) && !(claim && survey.volumeOf(claim) === volume))
      hang(volumeBranch(volume, undefined, survey), []);
  }
  return [
    ...inOrder(workloads.keys()).map((workload) => branch(workload, [], workloads.get(workload) ?? [], survey)),
    ...loose,
  ];
}

function linesOf({ object, state, deletedBy, children }: Branch, isRoot: boolean): string[] {
  const title = called(isRoot ? object : { ...object, namespace: undefined });
  const isKept = object.kind === Claims.kind || object.kind === Volumes.kind;
  const fate =
    deletedBy.length > 0
      ? `  ← goes with ${deletedBy.join("; or ")}`
      : isKept && !state.startsWith("not ")
        ? "  ← goes only if deleted"
        : "";
  return [
    oneLine(`${title}${state && ` (${state})`}${fate}`),
    ...children.flatMap((child, index) => {
      const [first, rest] = index === children.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
      return linesOf(child, false).map((line, number) => (number === 0 ? first : rest) + line);
    }),
  ];
}

export function treeText(roots: Branch[]): string {
  if (roots.length === 0) return "No claims or volumes.";
  const trees = roots.map((root) => linesOf(root, true).join("\n"));
  return [...trees, "Deleting a namespace deletes every workload, pod and claim in it."].join("\n\n");
}
