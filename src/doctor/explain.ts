import { snapshotsOf, stateOf, unreadSnapshotsOf } from "../backups/snapshots.js";
import type { Inventory } from "../inventory/inventory.js";
import {
  Claims,
  Events,
  Namespaces,
  Pods,
  SnapshotContents,
  Snapshots,
  StorageClasses,
  Volumes,
} from "../kube/kinds.js";
import { annotationOf, isTerminating } from "../kube/metadata.js";
import { Annotation } from "../kube/names.js";
import type {
  KubeObject,
  NodeSelectorTerm,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  StorageClass,
  VolumeSnapshot,
} from "../kube/objects.js";
import { dataSourceOf } from "../rules/data-source.js";
import { diskIdOf } from "../rules/disk-identity.js";
import { classNameOf, isDefaultClass } from "../rules/storage-class.js";
import { volumeModeOf } from "../rules/volume-match.js";
import { attachmentsByVolume, claimKeyOf } from "../runtime/indexes.js";
import { deletersOf } from "../verdict/standing/deleters.js";
import { mentionsOf } from "../verdict/standing/mentions.js";
import { claimsBehind, podsOf, seemsAbsent, volumeOf, workloadsOf } from "../verdict/standing/relations.js";
import { afterClaim, inWords, safetyOf, safetyOfClaims } from "../verdict/standing/safety.js";
import { useOf } from "../verdict/standing/use.js";
import { Called, called, listed, type Subject, subjectOf } from "../verdict/standing/words.js";
import { awaitsConsumer } from "./checks/pending.js";
import { diagnose } from "./diagnose.js";
import { type Finding, isSameSubject } from "./finding.js";

type Facts = (string | undefined | false)[];

/** This is the shape of `stowage explain -o json`. */
export interface Story {
  object: Subject;
  story: string[];
  deletedBy: string[];
  timeline: { time: string; what: string }[];
  findings: Finding[];
}

function termInWords({ matchExpressions = [], matchFields = [] }: NodeSelectorTerm): string {
  return [...matchExpressions, ...matchFields]
    .map(({ key, operator, values = [] }) => `${key} ${operator.toLowerCase()} (${values.join(", ")})`)
    .join(" and ");
}

/** A deleted object keeps its phase to the end. */
function phaseOf(object: PersistentVolumeClaim | PersistentVolume | Pod): string {
  return `${isTerminating(object) ? "Terminating, and still " : ""}${object.status?.phase}`;
}

const MOST_SNAPSHOTS = 5;

function snapshotFacts(
  claim: PersistentVolumeClaim | undefined,
  volume: PersistentVolume | undefined,
  inventory: Inventory,
): Facts {
  const found = snapshotsOf(claim, volume, inventory);
  const unread = volume && unreadSnapshotsOf(volume, inventory);
  const rest = found.length - MOST_SNAPSHOTS;
  return [
    ...found.slice(0, MOST_SNAPSHOTS).map((each) => {
      const deleters = deletersOf(each.object, inventory);
      const going = deleters.length > 0 ? ` It goes with ${deleters.join("; or ")}.` : "";
      return `${Called(each.object)}: ${stateOf(each).join(", ")}.${going}`;
    }),
    rest > 0 && `Older snapshots: ${rest}, which \`stowage tree\` lists.`,
    volume && !unread && found.length === 0 && "It has no snapshot.",
    unread && `It may have ${found.length > 0 ? "other " : ""}snapshots: ${unread}.`,
  ];
}

function newestSnapshotOf(claim: PersistentVolumeClaim, volume: PersistentVolume, inventory: Inventory): string {
  const newest = snapshotsOf(claim, volume, inventory).find(({ of }) => of !== "earlier");
  return newest ? ` Its newest copy is ${called(newest.object)}: ${stateOf(newest).join(", ")}.` : "";
}

function ofVolume(volume: PersistentVolume, inventory: Inventory): Facts {
  const { capacity, accessModes, nodeAffinity, claimRef } = volume.spec;
  const maker = annotationOf(volume, Annotation.provisionedBy);
  const nodes = inventory.view.find(attachmentsByVolume, volume.metadata.name).map(({ spec }) => spec.nodeName);
  return [
    `${Called(volume)} is ${phaseOf(volume)}: ${capacity.storage}, ${listed(accessModes)}, ${volumeModeOf(volume)}.`,
    `${maker ? `${maker} made it` : "It was made by hand"}, and its disk is ${diskIdOf(volume)}.`,
    claimRef
      ? `It ${claimRef.uid ? "was bound to" : "is reserved for"} claim ${claimKeyOf(volume)}.`
      : "Any claim that it fits may take it.",
    nodeAffinity?.required &&
      `It can be reached only from nodes with ${nodeAffinity.required.nodeSelectorTerms.map(termInWords).join(", or ")}.`,
    nodes.length > 0 && `It is attached to ${listed(nodes)}.`,
    volume.status?.phase === "Bound" && `When the claim goes, ${afterClaim(volume, inventory)}.`,
    inWords(safetyOf(volume, inventory), ""),
  ];
}

function ofClaim(claim: PersistentVolumeClaim, inventory: Inventory): Facts {
  const { resources, accessModes } = claim.spec;
  const [pods, workloads, volume] = [
    podsOf(claim, inventory),
    workloadsOf(claim, inventory),
    volumeOf(claim, inventory),
  ];
  const use = useOf(claim, inventory);
  const [source, node] = [dataSourceOf(claim), annotationOf(claim, Annotation.selectedNode)];
  return [
    `${Called(claim)} is ${phaseOf(claim)}. It asks for ${resources.requests.storage}, ${listed(accessModes)}, of ${classNameOf(claim) ? `class ${classNameOf(claim)}` : "no class"}.`,
    awaitsConsumer(claim, inventory) && "It gets a volume once a pod needs it, which is no fault.",
    source && `Its first contents come from ${source.kind} ${source.name}.`,
    node && `The scheduler chose ${node} as the place for its disk.`,
    pods.length > 0 && `It is used by ${listed(pods.map(called))}.`,
    workloads.length > 0 &&
      `It is ${pods.length > 0 ? "named by" : "kept for the return of"} ${listed(workloads.map(called))}.`,
    use === "named" && `No pod uses it, but it belongs with ${listed(mentionsOf(claim, inventory).map(called))}.`,
    use === "unknown" && "Whether anything uses it cannot be told from what was read.",
    ...snapshotFacts(claim, volume, inventory),
    ...(volume ? ofVolume(volume, inventory) : []),
    !volume &&
      claim.status?.phase === "Bound" &&
      `${inWords(safetyOfClaims([claim], inventory))} Its data may go with it.`,
  ];
}

function ofClass(storageClass: StorageClass): Facts {
  const { provisioner, volumeBindingMode, reclaimPolicy, allowVolumeExpansion } = storageClass;
  return [
    `${Called(storageClass)} has the provisioner ${provisioner}, and binds in the mode ${volumeBindingMode}.`,
    `Its new volumes say ${reclaimPolicy}, and ${allowVolumeExpansion ? "can" : "cannot"} be enlarged.`,
    isDefaultClass(storageClass) && "It is marked as the default.",
  ];
}

function ofUser(object: KubeObject, claims: PersistentVolumeClaim[], inventory: Inventory): Facts {
  const pod = object.kind === Pods.kind ? (object as Pod) : undefined;
  return [
    pod && `${Called(pod)} is ${phaseOf(pod)}, ${pod.spec.nodeName ? `on ${pod.spec.nodeName}` : "with no node"}.`,
    object.kind !== StorageClasses.kind &&
      (inventory.extentOf(
        Claims,
        object.kind === Namespaces.kind ? object.metadata.name : object.metadata.namespace,
      ) !== "unread"
        ? `${Called(object)} has ${claims.length || "no"} claim${claims.length === 1 ? "" : "s"}.`
        : `The claims of ${called(object)} could not be read.`),
    ...claims.map((claim) => {
      const volume = volumeOf(claim, inventory);
      const deleters = deletersOf(claim, inventory);
      const going = deleters.length > 0 ? `It goes with ${deleters.join("; or ")}, and then` : "If it is deleted,";
      return `${Called(claim)} is ${phaseOf(claim)}, ${claim.spec.resources.requests.storage}.${volume ? ` ${going} ${afterClaim(volume, inventory)}.${newestSnapshotOf(claim, volume, inventory)}` : ""}`;
    }),
  ];
}

function ofSnapshot(snapshot: VolumeSnapshot, inventory: Inventory): Facts {
  const { spec, status } = snapshot;
  const source = spec.source.persistentVolumeClaimName;
  const content = status?.boundVolumeSnapshotContentName;
  const policy = inventory.view.get(SnapshotContents, content ?? "")?.spec.deletionPolicy;
  return [
    `${Called(snapshot)} ${source ? `was taken of claim ${source}` : "was imported"}, and is ${status?.readyToUse ? "" : "not "}ready to use.`,
    policy
      ? `Its content says ${policy}, so its data ${policy === "Delete" ? "goes with it" : "stays if it is deleted"}.`
      : content &&
        `Its content ${content} ${seemsAbsent(inventory.lookUp(SnapshotContents, content)) ? "does not exist" : "was not read, so its data may go with it"}.`,
  ];
}

function timelineOf(objects: KubeObject[], inventory: Inventory): Story["timeline"] {
  const byUid = new Map(objects.map((object) => [object.metadata.uid, object]));
  const events = inventory.view.all(Events).flatMap(({ involvedObject, reason, message, lastTimestamp, metadata }) => {
    const object = byUid.get(involvedObject?.uid ?? "");
    return object
      ? { time: lastTimestamp ?? metadata.creationTimestamp, what: `${called(object)}: ${reason}: ${message}` }
      : [];
  });
  const dates = objects.flatMap((object) => [
    { time: object.metadata.creationTimestamp, what: `${called(object)} was created` },
    { time: object.metadata.deletionTimestamp ?? "", what: `${called(object)} was deleted` },
  ]);
  return [...dates, ...events].filter(({ time }) => time).sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}

/** One object's story: what it is, how it came to be, what would end it, and what is wrong with it. */
export function explain(object: KubeObject, inventory: Inventory, findings = diagnose(inventory)): Story {
  const claims = claimsBehind(object, inventory);
  const tellers: Record<string, () => Facts> = {
    [Claims.kind]: () => ofClaim(object as PersistentVolumeClaim, inventory),
    [Volumes.kind]: () => [
      ...ofVolume(object as PersistentVolume, inventory),
      ...snapshotFacts(undefined, object as PersistentVolume, inventory),
    ],
    [Snapshots.kind]: () => ofSnapshot(object as VolumeSnapshot, inventory),
    [StorageClasses.kind]: () => [...ofClass(object as StorageClass), ...ofUser(object, claims, inventory)],
  };
  const facts = tellers[object.kind]?.() ?? ofUser(object, claims, inventory);
  const [only, ...others] = claims;
  const close = only && others.length === 0 ? [only, volumeOf(only, inventory) ?? []].flat() : [];
  const subjects = [object, ...claims].map(subjectOf);
  return {
    object: subjectOf(object),
    story: facts.flatMap((fact) => fact || []),
    deletedBy: deletersOf(object, inventory),
    timeline: timelineOf([...new Set([object, ...close])], inventory),
    findings: findings.filter((finding) =>
      [finding.object, ...finding.affects].some((named) => subjects.some((subject) => isSameSubject(named, subject))),
    ),
  };
}
