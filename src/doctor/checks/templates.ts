import type { Inventory } from "../../inventory/inventory.js";
import { StatefulSets } from "../../kube/kinds.js";
import { splitKey } from "../../kube/metadata.js";
import type { ClaimTemplate, PersistentVolumeClaim, StatefulSet } from "../../kube/objects.js";
import { compareQuantities } from "../../kube/quantity.js";
import { claimStemsOf } from "../../rules/claim-retention.js";
import { classNameOf, omitsClass } from "../../rules/storage-class.js";
import { offersModes, volumeModeOf } from "../../rules/volume-match.js";
import { moveFlags } from "../../verdict/refused-changes.js";
import { overlapOf, type Rivals, rivalsOf, sharedClaims } from "../../verdict/standing/dangers.js";
import { claimsByStem, setsByStem } from "../../verdict/standing/relations.js";
import { inWords, safetyOfClaims } from "../../verdict/standing/safety.js";
import { Called, called, listed } from "../../verdict/standing/words.js";
import { fix, growSteps } from "../commands.js";
import type { Check, Diagnosis } from "../finding.js";
import { step } from "../steps.js";

function differences(claim: PersistentVolumeClaim, template: ClaimTemplate): string[] {
  const [has, wanted] = [claim.spec, template.spec];
  const [size, wantedSize] = [has.resources.requests.storage, wanted.resources.requests.storage];
  const found: string[] = [];
  if (compareQuantities(size, wantedSize) !== 0) found.push(`asks for ${size}, not ${wantedSize}`);
  if (!omitsClass(template) && classNameOf(claim) !== classNameOf(template))
    found.push(`has the class "${classNameOf(claim)}", not "${classNameOf(template)}"`);
  if (!offersModes(has.accessModes, wanted.accessModes))
    found.push(`is ${listed(has.accessModes)}, not ${listed(wanted.accessModes)}`);
  if (volumeModeOf(claim) !== volumeModeOf(template))
    found.push(`is ${volumeModeOf(claim)}, not ${volumeModeOf(template)}`);
  return found;
}

function drift(
  set: StatefulSet,
  template: ClaimTemplate,
  claims: PersistentVolumeClaim[],
  inventory: Inventory,
): Diagnosis[] {
  const odd = claims.filter((claim) => differences(claim, template).length > 0);
  if (odd.length === 0) return [];
  const name = template.metadata?.name ?? "";
  const sizes = [template, ...odd].map(({ spec }) => spec.resources.requests.storage).sort(compareQuantities);
  const [smallest = "0", largest = "0"] = [sizes[0], sizes.at(-1)];
  // A size is left to `grow`, which finds the largest.
  const moving = odd
    .map((claim) => moveFlags(claim, { ...template, spec: { ...template.spec, resources: claim.spec.resources } }))
    .reduce((most, flags) => (flags.length > most.length ? flags : most));
  return [
    {
      code: "claims-differ-from-template",
      severity: "info",
      object: set,
      affects: odd,
      cause: `The claims of ${called(set)} differ from their template, so a new or replaced claim will not be like the others.`,
      evidence: odd.map((claim) => `${Called(claim)} ${listed(differences(claim, template))}.`),
      data: inWords(safetyOfClaims(claims, inventory)),
      repair:
        moving.length === 0 && compareQuantities(smallest, largest) < 0
          ? growSteps(
              `Bring the claims and the template to ${largest}. No pod restarts.`,
              set,
              { size: largest, template: name },
              inventory,
            )
          : moving.length > 0
            ? [
                step(
                  "Move the claims' data to disks like the template's, one replica at a time. The old disks are kept.",
                  fix("move", set, "--template", name, ...moving),
                ),
              ]
            : [step("Nothing can change that in a claim. Have the workload restore its data to a new one.")],
    },
  ];
}

function sharedName(rivals: Rivals, inventory: Inventory): Diagnosis {
  const {
    sets: [set, other],
    stem,
  } = rivals;
  const overlap = sharedClaims(rivals, inventory).length > 0;
  return {
    code: "claim-name-shared",
    severity: overlap ? "critical" : "info",
    object: set,
    affects: [other],
    cause: `${Called(set)} and ${called(other)} both call their claims ${splitKey(stem).name}-N, so pods of the two get the same disks.`,
    evidence: [overlap && `Both have a pod for ${splitKey(stem).name}-${overlapOf(rivals)}.`],
    data: overlap
      ? "In danger: two workloads write to one disk, and either's retention policy can delete it."
      : "In danger as soon as both have a pod of the same ordinal.",
    repair: [
      step("First keep the disks, whatever becomes of the claims.", fix("protect", set)),
      step(
        "Then create one of the sets again with another name for its claim template. It starts on new, empty disks.",
      ),
    ],
  };
}

export const templates: Check = (inventory) =>
  inventory.view.all(StatefulSets).flatMap((set) => [
    ...rivalsOf(set, inventory).map((rivals) => sharedName(rivals, inventory)),
    ...claimStemsOf(set).flatMap((stem, index) => {
      const template = set.spec.volumeClaimTemplates?.[index];
      const isFirst = inventory.view.find(setsByStem, stem)[0] === set;
      return template && isFirst ? drift(set, template, inventory.view.find(claimsByStem, stem), inventory) : [];
    }),
  ]);
