import { randomUUID } from "node:crypto";
import {
  Claims,
  type Kind,
  Namespaces,
  Nodes,
  objectsOf,
  Pods,
  Revisions,
  StatefulSets,
  Volumes,
} from "../../kube/kinds.js";
import { controllerReferenceTo, keyFor, keyOf, referenceTo, splitKey } from "../../kube/metadata.js";
import { Annotation, Finalizer, Label } from "../../kube/names.js";
import type { Draft, KubeObject, PersistentVolume, PersistentVolumeClaim, StatefulSet } from "../../kube/objects.js";
import { claimKeysOf } from "../../kube/pods.js";
import { firstOrdinalOf, templateClaimKeys } from "../../rules/claim-retention.js";
import { classNameOf } from "../../rules/storage-class.js";
import { claimKeyOf } from "../../runtime/indexes.js";
import { NOT_READ } from "../preview.js";
import type { Source } from "../reading.js";

const MOST_REPLICAS = 10_000;
/** Marks an object that stands for one that could not be read. */
const PLACEHOLDER = "stowage/placeholder";

export function isPlaceholder({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[PLACEHOLDER] !== undefined;
}

/** A fork needs a name for the volume of an unread claim, but no reader may take that for the real one. */
export function withoutInventedNames(text: string): string {
  return text.replace(/\bstowage-placeholder-\d+\b/g, NOT_READ);
}

function marked({ metadata, ...rest }: Draft & Record<string, unknown>): KubeObject {
  return {
    ...rest,
    metadata: { uid: randomUUID(), ...metadata, annotations: { ...metadata.annotations, [PLACEHOLDER]: "true" } },
  } as KubeObject;
}

function claimFor(volume: PersistentVolume): KubeObject {
  const { claimRef, accessModes, capacity, volumeMode } = volume.spec;
  const annotations = { [Annotation.bindCompleted]: "yes" };
  return marked({
    apiVersion: "v1",
    kind: Claims.kind,
    metadata: {
      name: claimRef?.name,
      namespace: claimRef?.namespace,
      uid: claimRef?.uid,
      annotations,
      finalizers: [Finalizer.claimProtection],
    },
    spec: {
      accessModes,
      volumeMode,
      resources: { requests: capacity },
      storageClassName: classNameOf(volume),
      volumeName: volume.metadata.name,
    },
    status: { phase: "Bound", accessModes, capacity },
  });
}

function volumeFor(claim: PersistentVolumeClaim): KubeObject {
  const { volumeName = "", accessModes, volumeMode, resources } = claim.spec;
  return marked({
    apiVersion: "v1",
    kind: Volumes.kind,
    metadata: { name: volumeName, finalizers: [Finalizer.volumeProtection] },
    spec: {
      accessModes,
      volumeMode,
      capacity: claim.status?.capacity ?? resources.requests,
      storageClassName: classNameOf(claim),
      persistentVolumeReclaimPolicy: "Retain",
      claimRef: referenceTo(claim),
      hostPath: { path: `/not-read/${keyOf(claim)}` },
    },
    status: { phase: "Bound" },
  });
}

/** A claim of which nothing is known but that a running workload has it. */
function claimNamed(key: string, index: number): PersistentVolumeClaim {
  const { name, namespace } = splitKey(key);
  const spec = {
    accessModes: ["ReadWriteMany"],
    resources: { requests: { storage: "0" } },
    volumeName: `stowage-placeholder-${index}`,
  };
  const metadata = { name, namespace, annotations: { [Annotation.bindCompleted]: "yes" } };
  return marked({
    apiVersion: "v1",
    kind: Claims.kind,
    metadata,
    spec,
    status: { phase: "Bound" },
  }) as PersistentVolumeClaim;
}

function claimKeysInUse(objects: KubeObject[]): Set<string> {
  const ofSet = (set: StatefulSet): string[] =>
    Array.from(
      { length: Math.min(set.status?.replicas ?? 0, MOST_REPLICAS) },
      (_, index) => `${set.metadata.name}-${firstOrdinalOf(set) + index}`,
    ).flatMap((podName) => templateClaimKeys(set, podName));
  return new Set([
    ...objectsOf(objects, Pods)
      .filter(({ spec }) => spec.nodeName)
      .flatMap(claimKeysOf),
    ...objectsOf(objects, StatefulSets).flatMap(ofSet),
  ]);
}

/** Without it the set would make a revision of another name, and replace every pod. */
function revisionFor(set: StatefulSet, name: string): KubeObject {
  const { template } = set.spec;
  return marked({
    apiVersion: Revisions.apiVersion,
    kind: Revisions.kind,
    metadata: {
      name,
      namespace: set.metadata.namespace,
      labels: template.metadata?.labels,
      ownerReferences: [controllerReferenceTo(set)],
    },
    data: { spec: { template } },
    revision: set.metadata.generation ?? 1,
  });
}

/** Stand-ins for what the objects that were read show to exist, so that the fork does not take it to be gone. */
export function placeholdersFor({ objects, coverage }: Source): KubeObject[] {
  const keysOf = (kind: Kind): Set<string> => new Set(objectsOf(objects, kind).map(keyOf));
  const [claims, volumes, revisions, nodes, namespaces] = [Claims, Volumes, Revisions, Nodes, Namespaces].map(keysOf);
  const boundKeys = new Set(
    objectsOf(objects, Volumes)
      .filter(({ status }) => status?.phase === "Bound")
      .map(claimKeyOf),
  );
  const hinted = [...claimKeysInUse(objects)]
    .filter((key) => !claims?.has(key) && !boundKeys.has(key) && !coverage.knows(Claims, splitKey(key).namespace))
    .map(claimNamed);
  const made = [
    ...hinted,
    ...hinted.map(volumeFor),
    ...objectsOf(objects, Volumes)
      .filter(
        (volume) =>
          volume.status?.phase === "Bound" && volume.spec.claimRef?.uid && !claims?.has(claimKeyOf(volume) ?? ""),
      )
      .filter((volume) => !coverage.knows(Claims, volume.spec.claimRef?.namespace))
      .map(claimFor),
    ...objectsOf(objects, Claims)
      .filter(({ status, spec }) => status?.phase === "Bound" && spec.volumeName && !volumes?.has(spec.volumeName))
      .map(volumeFor),
    ...objectsOf(objects, StatefulSets).flatMap((set) => {
      const name = set.status?.observedGeneration === set.metadata.generation ? set.status?.updateRevision : undefined;
      return name && !revisions?.has(keyFor(set.metadata.namespace, name)) ? [revisionFor(set, name)] : [];
    }),
  ];
  const nodeNames = coverage.knows(Nodes) ? [] : objectsOf(objects, Pods).flatMap(({ spec }) => spec.nodeName ?? []);
  for (const name of new Set(nodeNames)) {
    const status = { conditions: [{ type: "Ready", status: "True" }] };
    if (!nodes?.has(name))
      made.push(
        marked({ apiVersion: "v1", kind: Nodes.kind, metadata: { name, labels: { [Label.hostname]: name } }, status }),
      );
  }
  for (const name of new Set([...objects, ...made].flatMap(({ metadata }) => metadata.namespace ?? []))) {
    const body = { spec: { finalizers: [Finalizer.namespace] }, status: { phase: "Active" } };
    if (!namespaces?.has(name))
      made.push(marked({ apiVersion: "v1", kind: Namespaces.kind, metadata: { name }, ...body }));
  }
  return made;
}
