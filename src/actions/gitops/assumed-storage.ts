import { Claims, Pods, StatefulSets, StorageClasses, Volumes } from "../../kube/kinds.js";
import { annotationOf, isTerminating, keyOf } from "../../kube/metadata.js";
import { Annotation, Label } from "../../kube/names.js";
import type { Draft, KubeObject, PersistentVolume, PersistentVolumeClaim, StorageClass } from "../../kube/objects.js";
import { StatusError } from "../../kube/status.js";
import { claimFromTemplate, firstOrdinalOf } from "../../rules/claim-retention.js";
import type { Fork } from "../../verdict/fork/fork.js";
import { HORIZON_MS } from "../../verdict/fork/future.js";

/* What a repository does not say of a cluster: its nodes, most of its classes, and the disk behind each claim. */

const [NODE, DRIVER] = ["assumed-node", "assumed.csi.stowage"];
const MOST_ROUNDS = 50;

export const SURROUNDINGS = [
  {
    apiVersion: "v1",
    kind: "Node",
    metadata: {
      name: NODE,
      labels: { [Label.hostname]: NODE, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64" },
    },
    status: { conditions: [{ type: "Ready", status: "True" }] },
  },
  { apiVersion: "storage.k8s.io/v1", kind: "CSIDriver", metadata: { name: DRIVER }, spec: { attachRequired: false } },
];

function classWith(metadata: Draft<StorageClass>["metadata"]): Draft<StorageClass> {
  const { apiVersion, kind } = StorageClasses;
  return { apiVersion, kind, metadata, provisioner: DRIVER, allowVolumeExpansion: true } as Draft<StorageClass>;
}

function volumeFor({ metadata, spec }: PersistentVolumeClaim, fork: Fork): Draft<PersistentVolume> {
  const { name, namespace, uid } = metadata;
  const { accessModes, storageClassName, volumeMode, volumeName, resources } = spec;
  return {
    apiVersion: Volumes.apiVersion,
    kind: Volumes.kind,
    metadata: {
      name: volumeName || `assumed.${namespace}.${name}`,
      annotations: { [Annotation.provisionedBy]: DRIVER },
    },
    spec: {
      ...{ accessModes, storageClassName, volumeMode },
      capacity: { storage: resources.requests.storage },
      persistentVolumeReclaimPolicy: fork.get(StorageClasses, storageClassName)?.reclaimPolicy ?? "Delete",
      claimRef: { apiVersion: Claims.apiVersion, kind: Claims.kind, namespace, name, uid },
      csi: { driver: DRIVER, volumeHandle: uid },
    },
  } as Draft<PersistentVolume>;
}

/** The writes that would bring the cluster nearer to having every claim bound and every pod running. */
function lacksOf(fork: Fork, assumedClasses: Set<string>): (() => Promise<unknown>)[] {
  const { cluster } = fork.engine.api;
  const pending = fork.all(Claims).filter((claim) => claim.status?.phase === "Pending" && !isTerminating(claim));
  const named = new Set(fork.all(Claims).flatMap(({ spec }) => spec.storageClassName || []));
  const classes = [...named].filter((name) => !fork.get(StorageClasses, name));
  for (const name of classes) assumedClasses.add(name);
  const unmade = fork.all(StatefulSets).flatMap((set) =>
    Array.from(
      { length: Math.min(set.spec.replicas, 100) },
      (_, index) => `${set.metadata.name}-${firstOrdinalOf(set) + index}`,
    )
      .flatMap((pod) => (set.spec.volumeClaimTemplates ?? []).map((template) => claimFromTemplate(set, template, pod)))
      .filter((claim) => !fork.get(Claims, keyOf(claim as KubeObject))),
  );
  const unplaced = fork.all(Pods).filter((pod) => !pod.spec.nodeName && !isTerminating(pod));
  return [
    ...classes.map((name) => () => cluster.create(StorageClasses, classWith({ name }))),
    ...pending.map((claim) => () => cluster.create(Volumes, volumeFor(claim, fork))),
    ...unmade.map((claim) => () => cluster.create(Claims, claim)),
    ...unplaced.map((pod) => () => cluster.bind(pod, NODE)),
  ];
}

/** Gives each claim a disk and each pod the node. Says which classes it had to make up, and which claims it could not bind. */
export async function provideStorage(fork: Fork): Promise<{ classes: string[]; unbound: string[] }> {
  const classes = new Set<string>();
  const { cluster } = fork.engine.api;
  if (!fork.all(StorageClasses).some((each) => annotationOf(each, Annotation.defaultClass) === "true")) {
    const metadata = { name: "assumed-default", annotations: { [Annotation.defaultClass]: "true" } };
    await fork.act(() => cluster.create(StorageClasses, classWith(metadata)));
  }
  for (let round = 0, known = -1; known < fork.journal.userWrites.length && round < MOST_ROUNDS; round++) {
    await fork.settle(round === 0 ? HORIZON_MS : 0);
    known = fork.journal.userWrites.length;
    await fork.act(async () => {
      for (const write of lacksOf(fork, classes))
        await write().catch((error) => {
          if (!(error instanceof StatusError)) throw error;
        });
    });
  }
  await fork.settle(HORIZON_MS);
  const unbound = fork.all(Claims).filter(({ status }) => status?.phase !== "Bound");
  return { classes: [...classes].sort(), unbound: unbound.map(keyOf) };
}
