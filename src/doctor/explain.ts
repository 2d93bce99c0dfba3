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
import { annotationOf } from "../kube/metadata.js";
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
import { awaitsConsumer } from "./checks/pending.js";
import { deletersOf } from "./deleters.js";
import { diagnose } from "./diagnose.js";
import { type Finding, isSameSubject, type Subject, subjectOf } from "./finding.js";
import { dangerFromOthers } from "./shared-disk.js";
import type { Survey } from "./survey.js";
import { claimsBehind, useOf, workloadsOf } from "./usage.js";
import { afterClaim, Called, called, listed, oneLine } from "./words.js";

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

function ofVolume(volume: PersistentVolume, survey: Survey): Facts {
  const { capacity, accessModes, nodeAffinity, claimRef } = volume.spec;
  const maker = annotationOf(volume, Annotation.provisionedBy);
  const nodes = survey.find(attachmentsByVolume, volume.metadata.name).map(({ spec }) => spec.nodeName);
  return [
    `${Called(volume)} is ${volume.status?.phase}: ${capacity.storage}, ${listed(accessModes)}, ${volumeModeOf(volume)}.`,
    `${maker ? `${maker} made it` : "It was made by hand"}, and its disk is ${diskIdOf(volume)}.`,
    claimRef
      ? `It ${claimRef.uid ? "was bound to" : "is reserved for"} claim ${claimKeyOf(volume)}.`
      : "Any claim that it fits may take it.",
    nodeAffinity?.required &&
      `It can be reached only from nodes with ${nodeAffinity.required.nodeSelectorTerms.map(termInWords).join(", or ")}.`,
    nodes.length > 0 && `It is attached to ${listed(nodes)}.`,
    volume.status?.phase === "Bound" && `When the claim goes, ${afterClaim(volume)}.`,
    dangerFromOthers(volume, survey),
  ];
}

function ofClaim(claim: PersistentVolumeClaim, survey: Survey): Facts {
  const { resources, accessModes } = claim.spec;
  const [pods, workloads, volume] = [survey.podsOf(claim), workloadsOf(claim, survey), survey.volumeOf(claim)];
  const [source, node] = [dataSourceOf(claim), annotationOf(claim, Annotation.selectedNode)];
  return [
    `${Called(claim)} is ${claim.status?.phase}. It asks for ${resources.requests.storage}, ${listed(accessModes)}, of ${classNameOf(claim) ? `class ${classNameOf(claim)}` : "no class"}.`,
    awaitsConsumer(claim, survey) && "It gets a volume once a pod needs it, which is no fault.",
    source && `Its first contents come from ${source.kind} ${source.name}.`,
    node && `The scheduler chose ${node} as the place for its disk.`,
    pods.length > 0 && `It is used by ${listed(pods.map(called))}.`,
    workloads.length > 0 &&
      `It is ${pods.length > 0 ? "named by" : "kept for the return of"} ${listed(workloads.map(called))}.`,
    useOf(claim, survey) === "unknown" && "Whether anything uses it cannot be told from what was read.",
    ...(volume ? ofVolume(volume, survey) : []),
    !volume &&
      claim.status?.phase === "Bound" &&
      `Its volume ${claim.spec.volumeName} was not read, so its data may go with it.`,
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

function ofUser(object: KubeObject, claims: PersistentVolumeClaim[], survey: Survey): Facts {
  const pod = object.kind === Pods.kind ? (object as Pod) : undefined;
  return [
    pod && `${Called(pod)} is ${pod.status?.phase}, ${pod.spec.nodeName ? `on ${pod.spec.nodeName}` : "with no node"}.`,
    object.kind !== StorageClasses.kind &&
      (survey.sees(Claims, object.kind === Namespaces.kind ? object.metadata.name : object.metadata.namespace)
        ? `${Called(object)} has ${claims.length || "no"} claim${claims.length === 1 ? "" : "s"}.`
        : `The claims of ${called(object)} could not be read.`),
    ...claims.map((claim) => {
      const volume = survey.volumeOf(claim);
      const deleters = deletersOf(claim, survey);
      const going = deleters.length > 0 ? `It goes with ${deleters.join("; or ")}, and then` : "If it is deleted,";
      return `${Called(claim)} is ${claim.status?.phase}, ${claim.spec.resources.requests.storage}.${volume ? ` ${going} ${afterClaim(volume)}.` : ""}`;
    }),
  ];
}

function ofSnapshot(snapshot: VolumeSnapshot, survey: Survey): Facts {
  const { spec, status } = snapshot;
  const source = spec.source.persistentVolumeClaimName;
  const content = status?.boundVolumeSnapshotContentName;
  const policy = survey.get(SnapshotContents, content ?? "")?.spec.deletionPolicy;
  return [
    `${Called(snapshot)} ${source ? `was taken of claim ${source}` : "was imported"}, and is ${status?.readyToUse ? "" : "not "}ready to use.`,
    policy
      ? `Its content says ${policy}, so its data ${policy === "Delete" ? "goes with it" : "stays if it is deleted"}.`
      : content &&
        `Its content ${content} ${survey.sees(SnapshotContents) ? "does not exist" : "was not read, so its data may go with it"}.`,
  ];
}

function timelineOf(objects: KubeObject[], survey: Survey): Story["timeline"] {
  const byUid = new Map(objects.map((object) => [object.metadata.uid, object]));
  const events = survey.all(Events).flatMap(({ involvedObject, reason, message, lastTimestamp, metadata }) => {
    const object = byUid.get(involvedObject?.uid ?? "");
    return object
      ? { time: lastTimestamp ?? metadata.creationTimestamp, what: `${called(object)}: ${reason}: ${message}` }
      : [];
  });
  const dates = objects.flatMap((object) => [
    { time: object.metadata.creationTimestamp, what: `${called(object)} was created` },
    { time: object.metadata.deletionTimestamp ?? "", what: `${called(object)} was deleted` },
  ]);
  return [...dates, ...events]
    .filter(({ time }) => time)
    .map(({ time, what }) => ({ time, what: oneLine(what) }))
    .sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}

/** One object's story: what it is, how it came to be, what would end it, and what is wrong with it. */
export function explain(object: KubeObject, survey: Survey, findings = diagnose(survey)): Story {
  const claims = claimsBehind(object, survey);
  const tellers: Record<string, () => Facts> = {
    [Claims.kind]: () => ofClaim(object as PersistentVolumeClaim, survey),
    [Volumes.kind]: () => ofVolume(object as PersistentVolume, survey),
    [Snapshots.kind]: () => ofSnapshot(object as VolumeSnapshot, survey),
    [StorageClasses.kind]: () => [...ofClass(object as StorageClass), ...ofUser(object, claims, survey)],
  };
  const facts = tellers[object.kind]?.() ?? ofUser(object, claims, survey);
  const [only, ...others] = claims;
  const close = only && others.length === 0 ? [only, survey.volumeOf(only) ?? []].flat() : [];
  const subjects = [object, ...claims].map(subjectOf);
  return {
    object: subjectOf(object),
    story: facts.flatMap((fact) => (fact ? oneLine(fact) : [])),
    deletedBy: deletersOf(object, survey),
    timeline: timelineOf([...new Set([object, ...close])], survey),
    findings: findings.filter((finding) =>
      [finding.object, ...finding.affects].some((named) => subjects.some((subject) => isSameSubject(named, subject))),
    ),
  };
}
