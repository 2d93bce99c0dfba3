import { CelError } from "../kube/cel.js";
import { makerOf, matchesGlob } from "../kube/glob.js";
import { groupKindOf, groupOf, isCustom } from "../kube/kinds.js";
import { keyOf } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { fieldsReadForBackups } from "./backups.js";
import { fieldsReadBy } from "./drivers.js";
import { changedPaths, isWithin, type Path, pathOf, textOfPath } from "./fields.js";
import { isTriggered, runRules, usesClaim } from "./rules.js";
import type { Description, Resource } from "./schema.js";
import { fieldsReadForSigns } from "./signs.js";
import type { Change, Tool } from "./tool.js";

type Type = Pick<KubeObject, "apiVersion" | "kind">;

const MARKS = ["labels", "annotations"];
const VERBS = { created: "create", deleted: "delete" } as const;
const MOST_FIELDS_TOLD = 3;

function groupOfKind(kind: string): string {
  return kind.split(".").slice(1).join(".");
}

function fitsAny(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) => matchesGlob(pattern, name));
}

function isWithinAny(path: Path, fields: readonly string[]): boolean {
  return fields.some((field) => isWithin(path, pathOf(field)));
}

function markOf([top, part, key]: Path): string | undefined {
  return top === "metadata" && MARKS.includes(part ?? "") ? (key ?? "") : undefined;
}

/** Why a description does not cover a change to one of its own resources, if it does not. */
function gapIn(
  resource: Resource,
  { is, object, before }: Change,
  isOwnMark: (key: string) => boolean,
): string | undefined {
  const { harmless, except, rules, versions } = resource;
  const subject = `${object.kind} ${keyOf(object)}`;
  if (versions.length > 0 && !versions.includes(object.apiVersion.split("/").at(-1) ?? ""))
    return `its description does not cover ${subject} in ${object.apiVersion}`;
  if (is !== "changed") {
    const isCovered = harmless.includes(VERBS[is]) || rules.some(({ when }) => when.includes(is));
    return isCovered ? undefined : `its description does not say what happens when ${subject} is ${is}`;
  }
  const isCovered = (path: Path): boolean => {
    if (rules.some(({ when, fields }) => when.includes("changed") && isWithinAny(path, fields))) return true;
    const mark = markOf(path);
    return !isWithinAny(path, except) && (isWithinAny(path, harmless) || (mark !== undefined && !isOwnMark(mark)));
  };
  const fields = changedPaths(before, object)
    .filter((path) => !isCovered(path))
    .map(textOfPath);
  const told = fields.slice(0, MOST_FIELDS_TOLD).join(", ") + (fields.length > MOST_FIELDS_TOLD ? " and more" : "");
  return fields.length > 0 ? `its description does not cover the change to ${told} of ${subject}` : undefined;
}

function keepsData({ claims, rules }: Resource): boolean {
  return Boolean(claims) || rules.some((rule) => rule.delete ?? rule.destroys ?? rule.abandons ?? rule.loses);
}

export function toolFrom(description: Description): Tool {
  const { name, checked, images, versions, finalizers, harmless, resources } = description;
  const described = new Map(resources.map((resource) => [resource.kind, resource]));
  const resourceOf = (type: Type): Resource | undefined => described.get(groupKindOf(type));
  const groups = [
    ...new Set([...harmless.groups, ...[...harmless.kinds, ...described.keys()].map(groupOfKind)]),
  ].filter((group) => isCustom({ apiVersion: `${group}/v1` }));
  const makers = new Set(groups.map(makerOf));
  const isOwnMark = (key: string): boolean =>
    key.includes("/") && makerOf(key) !== undefined && makers.has(makerOf(key)) && !fitsAny(harmless.marks, key);
  const isHarmless = (kind: string): boolean =>
    !described.has(kind) && (harmless.kinds.includes(kind) || fitsAny(harmless.groups, groupOfKind(kind)));
  // It reads other kinds too, but only answers for those of its own.
  const isOwn = (type: Type): boolean => isCustom(type) && groups.includes(groupOf(type.apiVersion));
  const ruledMarks = resources.flatMap(({ rules }) =>
    rules.flatMap(({ fields }) => fields.flatMap((field) => markOf(pathOf(field)) || [])),
  );
  return {
    name,
    checked,
    groups,
    images,
    versions,
    backups: description.backups,
    drivers: description.drivers,
    dataDirectories: description.dataDirectories,
    signs: description.doctor,
    pauses: description.pauses,
    isHarmless,
    ignoresDeletion(kind) {
      const { harmless = [], rules = [] } = described.get(kind) ?? {};
      return harmless.includes(VERBS.deleted) && !rules.some(({ when }) => when.includes("deleted"));
    },
    speaksFor: (type) => isHarmless(groupKindOf(type)) || (isOwn(type) && resourceOf(type) !== undefined),
    follows(change) {
      const resource = resourceOf(change.object);
      return (
        resource !== undefined && (isOwn(change.object) || resource.rules.some((rule) => isTriggered(rule, change)))
      );
    },
    async react(change, world) {
      const resource = resourceOf(change.object);
      return resource
        ? runRules(resource, change, world, isOwn(change.object) ? gapIn(resource, change, isOwnMark) : undefined)
        : [];
    },
    mayCost(change) {
      const resource = resourceOf(change.object);
      if (!resource || (description.drivers.length === 0 && !keepsData(resource))) return false;
      const hasRule = resource.rules.some((rule) => isTriggered(rule, change));
      const ownsClaims = change.is === "deleted" && resource.claims !== undefined;
      return hasRule || ownsClaims || gapIn(resource, change, isOwnMark) !== undefined;
    },
    actsOnDeletionOf: resources
      .filter(({ rules }) => rules.some(({ when }) => when.includes("deleted")))
      .map(({ kind }) => kind),
    lifts: (finalizer) =>
      fitsAny(finalizers, finalizer) || harmless.groups.some((group) => finalizer.split("/")[0]?.endsWith(group)),
    readsMark: (key) => fitsAny([...harmless.marks, ...ruledMarks], key),
    tolerates({ is, object, before }, owner) {
      const fields = resourceOf(owner)?.tolerates ?? [];
      if (is !== "changed") return fields.includes(VERBS[is]);
      return changedPaths(before, object).every((path) => {
        const mark = markOf(path);
        return isWithinAny(path, fields) || (mark !== undefined && (!isOwnMark(mark) || fitsAny(ruledMarks, mark)));
      });
    },
    vouchesFor: async (webhook) => fitsAny(harmless.webhooks, webhook),
    uses(object, claim) {
      const resource = resourceOf(object);
      try {
        return resource !== undefined && usesClaim(resource, object, claim);
      } catch (error) {
        // A claim that it might use is no orphan.
        if (error instanceof CelError) return true;
        throw error;
      }
    },
    keptFields: (object) => [
      ...(resourceOf(object)?.reads.map(pathOf) ?? []),
      ...description.drivers.flatMap((driver) => fieldsReadBy(driver, object)),
      ...fieldsReadForSigns(description.doctor, object),
      ...fieldsReadForBackups(description.backups, object),
    ],
  };
}
