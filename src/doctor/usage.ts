import { Claims, Namespaces, Nodes, Pods, StatefulSets, StorageClasses, Volumes } from "../kube/kinds.js";
import { isTerminating, keyOf } from "../kube/metadata.js";
import type { KubeObject, PersistentVolumeClaim, Pod, StatefulSet } from "../kube/objects.js";
import { claimKeysOf, splitOrdinal } from "../kube/pods.js";
import { claimKeysInTemplate } from "../kube/workloads.js";
import { claimStemsOf } from "../rules/claim-retention.js";
import { classNameOf } from "../rules/storage-class.js";
import { claimsByVolume, podsByClaim, podsByNode } from "../runtime/indexes.js";
import { type Index, indexOf, keysFrom } from "../runtime/view.js";
import { type Survey, WORKLOAD_KINDS } from "./survey.js";

function stemOf(claim: PersistentVolumeClaim): string {
  return splitOrdinal(keyOf(claim))?.parent ?? "";
}

const templatesByClaim: Index<KubeObject> = { kind: undefined, keysOf: claimKeysInTemplate };
export const setsByStem = indexOf(StatefulSets, claimStemsOf);
export const claimsByStem = indexOf(Claims, (claim) => keysFrom(stemOf(claim)));

/** The sets whose claim templates give this claim's name, at any scale. */
export function setsOf(claim: PersistentVolumeClaim, survey: Survey): StatefulSet[] {
  return survey.find(setsByStem, stemOf(claim));
}

/** The claims that a set has made from its templates, with those that it keeps for its return. */
export function claimsOfSet(set: StatefulSet, survey: Survey): PersistentVolumeClaim[] {
  return claimStemsOf(set).flatMap((stem) => survey.find(claimsByStem, stem));
}

/** The workloads whose pod templates or claim templates name the claim. */
export function workloadsOf(claim: PersistentVolumeClaim, survey: Survey): KubeObject[] {
  const namers = [...setsOf(claim, survey), ...survey.find(templatesByClaim, keyOf(claim))];
  return [...new Set(namers.map((namer) => survey.workloadOf(namer)))];
}

/** The claim, and everything that suffers with it. */
export function withUsers(claim: PersistentVolumeClaim, survey: Survey): KubeObject[] {
  return [claim, ...survey.podsOf(claim), ...workloadsOf(claim, survey)];
}

/** What a claim is there for. `unknown` if nothing seen names it, but not everything that might was seen. */
export type Use = "pod" | "template" | "owned" | "unknown" | "none";

export function useOf(claim: PersistentVolumeClaim, survey: Survey): Use {
  const { namespace, ownerReferences } = claim.metadata;
  if (survey.count(podsByClaim, keyOf(claim)) > 0) return "pod";
  if (setsOf(claim, survey).length + survey.count(templatesByClaim, keyOf(claim)) > 0) return "template";
  if (ownerReferences?.length) return "owned";
  return [Pods, ...WORKLOAD_KINDS].every((kind) => survey.sees(kind, namespace)) ? "none" : "unknown";
}

export function deletedNamespaceOf(claim: PersistentVolumeClaim, survey: Survey): KubeObject | undefined {
  const namespace = survey.get(Namespaces, claim.metadata.namespace ?? "");
  return namespace && isTerminating(namespace) ? namespace : undefined;
}

export function holdsData(claim: PersistentVolumeClaim): boolean {
  return claim.status?.phase === "Bound" && !isTerminating(claim);
}

export function isOrphan(claim: PersistentVolumeClaim, survey: Survey): boolean {
  return holdsData(claim) && useOf(claim, survey) === "none";
}

/** The claims that an object is, has, holds or is bound to. */
export function claimsBehind(object: KubeObject, survey: Survey): PersistentVolumeClaim[] {
  const { name } = object.metadata;
  const named = (keys: string[]): PersistentVolumeClaim[] =>
    [...new Set(keys)].flatMap((key) => survey.get(Claims, key) ?? []);
  switch (object.kind) {
    case Claims.kind:
      return [object as PersistentVolumeClaim];
    case Volumes.kind:
      return survey.find(claimsByVolume, name).filter((claim) => survey.volumeOf(claim));
    case Pods.kind:
      return named(claimKeysOf(object as Pod));
    case Nodes.kind:
      return named(survey.find(podsByNode, name).flatMap(claimKeysOf));
    case Namespaces.kind:
      return survey.all(Claims).filter(({ metadata }) => metadata.namespace === name);
    case StorageClasses.kind:
      return survey.all(Claims).filter((claim) => classNameOf(claim) === name);
    case StatefulSets.kind:
      return named([...claimsOfSet(object as StatefulSet, survey).map(keyOf), ...claimKeysInTemplate(object)]);
    default:
      return named(claimKeysInTemplate(object));
  }
}
