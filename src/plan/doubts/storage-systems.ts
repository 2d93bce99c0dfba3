import { valueAt } from "../../kube/json.js";
import { CsiDrivers, Definitions, groupOf, Namespaces, Secrets, Volumes } from "../../kube/kinds.js";
import { annotationOf, keyFor, keyOf } from "../../kube/metadata.js";
import { Annotation } from "../../kube/names.js";
import type { KubeObject, PersistentVolume, SecretReference } from "../../kube/objects.js";
import { csiSourceOf } from "../../rules/in-tree.js";
import type { Origin } from "../fork/origin.js";
import { groupBy } from "../group-by.js";
import { isWorkload, podSpecOf } from "../workloads.js";

/** Words of a driver's name that say nothing about who makes it, or that unrelated software shares. */
const COMMON_WORDS = new Set(
  "csi io com org net dev k8s kubernetes sigs driver storage disk file block local path provisioner external cluster system aws azure gke google rancher cloud".split(
    " ",
  ),
);

function wordsOf(name: string): string[] {
  return name.toLowerCase().split(/[^a-z0-9]+/);
}

function secretsOf({ spec }: PersistentVolume): SecretReference[] {
  return Object.entries(spec.csi ?? {}).flatMap(([field, value]) =>
    field.endsWith("SecretRef") ? [value as SecretReference] : [],
  );
}

/**
 * Tells which volumes depend on an object as part of their driver or storage system. Nothing in Kubernetes records
 * that, so it goes by the driver's name in a workload, by the maker's name, and by the Secrets that volumes use.
 */
export function storageSystemsOf(origin: Origin): (object: KubeObject, isCustom: boolean) => PersistentVolume[] {
  const driverOf = (volume: PersistentVolume): string[] =>
    [csiSourceOf(volume)?.driver ?? annotationOf(volume, Annotation.provisionedBy) ?? []].flat();
  const volumes = origin.all(Volumes);
  const volumesOf = groupBy(volumes, driverOf);
  const usersOf = groupBy(volumes, (volume) =>
    secretsOf(volume).flatMap(({ namespace, name }) => [namespace, keyFor(namespace, name)]),
  );
  const drivers = [...new Set(volumes.flatMap(driverOf))].map((name) => ({
    name,
    words: wordsOf(name).filter((word) => word.length > 2 && !COMMON_WORDS.has(word)),
  }));

  return (object, isCustom) => {
    const { name, namespace = "" } = object.metadata;
    if (object.kind === CsiDrivers.kind) return volumesOf(name);
    if (object.kind === Secrets.kind) return usersOf(keyOf(object));
    const isNamespace = object.kind === Namespaces.kind;
    const spec = isWorkload(object) ? podSpecOf(object) : undefined;
    let titles = isNamespace || spec ? [name, namespace] : [];
    if (isCustom) titles = [groupOf(object.apiVersion)];
    if (object.kind === Definitions.kind) titles = [String(valueAt(object, ["spec", "group"]))];
    const words = titles.flatMap(wordsOf);
    const text = JSON.stringify([spec?.containers, spec?.volumes?.map(({ hostPath }) => hostPath)]);
    const served = drivers.filter(
      (driver) =>
        text.includes(driver.name) ||
        driver.words.some((maker) => words.some((word) => (maker.length > 4 ? word.includes(maker) : word === maker))),
    );
    return [...served.flatMap((driver) => volumesOf(driver.name)), ...(isNamespace ? usersOf(name) : [])];
  };
}
