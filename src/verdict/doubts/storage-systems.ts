import { SOME, UNKNOWN_NEEDS } from "../../inventory/drivers.js";
import { volumesByDriver, volumesBySecret } from "../../inventory/indexes.js";
import { sameJson, textOf, valueAt } from "../../kube/json.js";
import * as kinds from "../../kube/kinds.js";
import { groupKindOf, groupOf, isCustom, isKind } from "../../kube/kinds.js";
import { controllerOf, keyOf } from "../../kube/metadata.js";
import type { KubeObject, PersistentVolume } from "../../kube/objects.js";
import { attachmentsByNode } from "../../runtime/indexes.js";
import { needKeyFor } from "../data/needs.js";
import { volumesPerhapsOn } from "../data/on-nodes.js";
import { type Entry, startsDeletion } from "../fork/journal.js";
import { isWorkload, podSpecOf } from "../workloads.js";
import { type Doubt, type Evidence, eventOf } from "./doubt.js";

/** Words of a driver's name that say nothing about who makes it, or that unrelated software shares. */
const COMMON_WORDS = new Set(
  "csi io com org net dev k8s kubernetes sigs driver storage disk file block local path provisioner external cluster system aws azure gke google rancher cloud".split(
    " ",
  ),
);

function wordsOf(name: string): string[] {
  return name.toLowerCase().split(/[^a-z0-9]+/);
}

/** Nothing in Kubernetes records what a driver is made of, so this goes by its name in a workload, and by its maker's. */
function servedBy(object: KubeObject, { inventory: { view, drivers } }: Evidence): PersistentVolume[] {
  const { name, namespace = "" } = object.metadata;
  const spec = isWorkload(object) ? podSpecOf(object) : undefined;
  let titles = isKind(object, kinds.Namespaces) || spec ? [name, namespace] : [];
  if (isCustom(object)) titles = [groupOf(object.apiVersion)];
  if (isKind(object, kinds.Definitions)) titles = [String(valueAt(object, ["spec", "group"]))];
  if (titles.length === 0) return [];
  const words = titles.flatMap(wordsOf);
  const text = JSON.stringify([spec?.containers, spec?.volumes?.map(({ hostPath }) => hostPath)]);
  const isMadeBy = (driver: string): boolean =>
    wordsOf(driver)
      .filter((maker) => maker.length > 2 && !COMMON_WORDS.has(maker))
      .some((maker) => words.some((word) => (maker.length > 4 ? word.includes(maker) : word === maker)));
  return view
    .keysOf(volumesByDriver)
    .filter((driver) => text.includes(driver) || isMadeBy(driver))
    .filter((driver) => !drivers.named(driver)?.driver.external)
    .flatMap((driver) => view.find(volumesByDriver, driver));
}

function dependingOn(object: KubeObject, evidence: Evidence): PersistentVolume[] {
  const { view } = evidence.inventory;
  const { name } = object.metadata;
  if (isKind(object, kinds.CsiDrivers)) return view.find(volumesByDriver, name);
  if (isKind(object, kinds.Secrets)) return view.find(volumesBySecret, keyOf(object));
  if (isKind(object, kinds.CsiNodes))
    return view
      .find(attachmentsByNode, name)
      .flatMap(({ spec }) => view.get(kinds.Volumes, spec.source.persistentVolumeName ?? "") ?? []);
  return [...servedBy(object, evidence), ...(isKind(object, kinds.Namespaces) ? view.find(volumesBySecret, name) : [])];
}

/** Whether a write takes away something that a driver may need. */
function disables(entry: Entry): boolean {
  const { object, before, after, byUser } = entry;
  // These come back, or go with an owner that is judged for itself.
  if (
    !before ||
    (controllerOf(object) && (isKind(object, kinds.Pods) || !byUser)) ||
    (isKind(object, kinds.CsiNodes) && !byUser)
  )
    return false;
  if (startsDeletion(entry) || isCustom(object)) return true;
  if (isKind(object, kinds.Secrets)) return !sameJson(valueAt(before, ["data"]), valueAt(after, ["data"]));
  return valueAt(after, ["spec", "replicas"]) === 0 && valueAt(before, ["spec", "replicas"]) !== 0;
}

/** Where it is not known which node holds a volume's data, or which object has its key. */
export function relianceDoubts(entry: Entry, { inventory, fork }: Evidence): Doubt[] {
  const { object } = entry;
  const { drivers } = inventory;
  const doubt = (why: string, volumes: PersistentVolume[]): Doubt[] => [
    { why: `${eventOf(entry)}, and ${why}`, scope: { volumes } },
  ];
  if (isKind(object, kinds.Nodes))
    return startsDeletion(entry)
      ? doubt("may hold the only copy of the data", volumesPerhapsOn(object, inventory))
      : [];
  // A Secret with a type of its own, such as a certificate or a release's record, is no disk's key.
  const mayBeKey = isKind(object, kinds.Secrets) && (valueAt(object, ["type"]) ?? "Opaque") === "Opaque";
  if (!(mayBeKey || isKind(object, kinds.Namespaces)) || !disables(entry)) return [];
  const keys = [UNKNOWN_NEEDS, needKeyFor(object, SOME)];
  // Where a description has already counted this as a loss, there is nothing left to guess.
  const judged = new Set(
    fork.journal.harms.flatMap(({ cause, volume }) =>
      cause.objects.some(({ metadata }) => metadata.uid === object.metadata.uid) ? volume : [],
    ),
  );
  return doubt(
    "may be what the disk needs to be opened",
    keys.flatMap((key) => drivers.volumesNeeding(object.kind, key)).filter((volume) => !judged.has(keyOf(volume))),
  );
}

/** The version is of no account to a description. */
function typeDefinedBy(definition: KubeObject): Pick<KubeObject, "apiVersion" | "kind"> {
  const field = (...path: string[]): string => textOf(valueAt(definition, ["spec", ...path]));
  return { apiVersion: `${field("group")}/v1`, kind: field("names", "kind") };
}

export function storageSystemDoubts(entry: Entry, evidence: Evidence): Doubt[] {
  const { object } = entry;
  // The driver did without it until now.
  if (!evidence.fork.slice.has(object.metadata.uid)) return [];
  // A definition takes only its objects, and their description answers for each of them.
  const type = isKind(object, kinds.Definitions) ? typeDefinedBy(object) : object;
  if (!disables(entry) || evidence.inventory.tools.some((tool) => tool.speaksFor(type))) return [];
  // Where a description has said that the data is lost, there is nothing left to guess.
  const judged = new Set(
    evidence.fork.journal.harms.flatMap(({ fate, volume }) => (fate === "destroyed" ? volume : [])),
  );
  return [
    {
      why: `${eventOf(entry)}, and looks like part of the disk's driver or storage system`,
      scope: { volumes: dependingOn(object, evidence).filter((volume) => !judged.has(keyOf(volume))) },
      about: [
        isWorkload(object) ? { type: "workload", name: keyOf(object) } : { type: "kind", name: groupKindOf(object) },
      ],
    },
  ];
}
