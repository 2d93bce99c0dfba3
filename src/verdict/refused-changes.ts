import { Claims, isKind, StatefulSets } from "../kube/kinds.js";
import type { ClaimTemplate, KubeObject } from "../kube/objects.js";
import { compareQuantities } from "../kube/quantity.js";
import { shellWord } from "../kube/shell.js";
import { classNameOf } from "../rules/storage-class.js";
import type { Fork } from "./fork/fork.js";
import { called } from "./standing/words.js";
import type { Warning } from "./verdict.js";

/* Kubernetes refuses most changes to a claim or a claim template, and people then delete it. This names the repair to use. */

/** The flags of `fix move` that would turn one claim, or template, into the other. */
export function moveFlags(has: ClaimTemplate, wanted: ClaimTemplate): string[] {
  const size = wanted.spec.resources?.requests?.storage;
  const [mode, ...otherModes] = wanted.spec.accessModes ?? [];
  const changesMode = mode && otherModes.length === 0 && String(has.spec.accessModes) !== mode;
  return [
    ...(classNameOf(wanted) && classNameOf(wanted) !== classNameOf(has) ? ["--class", classNameOf(wanted)] : []),
    ...(size && compareQuantities(size, has.spec.resources.requests.storage) !== 0 ? ["--size", size] : []),
    ...(changesMode && mode !== "ReadOnlyMany" ? ["--access-mode", mode] : []),
  ];
}

function repairsFor(has: KubeObject, wanted: KubeObject): string[][] {
  const place = (type: string): string[] => [`${type}/${has.metadata.name}`, "-n", has.metadata.namespace ?? ""];
  if (isKind(has, Claims) && isKind(wanted, Claims)) {
    const flags = has.spec.volumeName ? moveFlags(has, wanted) : [];
    return flags.length > 0 ? [["move", ...place("pvc"), ...flags]] : [];
  }
  if (!isKind(has, StatefulSets) || !isKind(wanted, StatefulSets)) return [];
  const templates = has.spec.volumeClaimTemplates ?? [];
  return templates.flatMap((template) => {
    const name = template.metadata?.name ?? "";
    const next = wanted.spec.volumeClaimTemplates?.find(({ metadata }) => metadata?.name === name);
    const flags = next?.spec ? moveFlags(template, next) : [];
    const [flag, size = "0"] = flags;
    const onlyGrows =
      flags.length === 2 && flag === "--size" && compareQuantities(size, template.spec.resources.requests.storage) > 0;
    const choice = templates.length > 1 ? ["--template", name] : [];
    return flags.length > 0 ? [[onlyGrows ? "grow" : "move", ...place("sts"), ...choice, ...flags]] : [];
  });
}

export function refusedChangesIn({ journal }: Fork): Warning[] {
  const messages = journal.attempts.flatMap(({ before, wanted }) => {
    const wasTaken = journal
      .historyOf(before.metadata.uid)
      .some(({ after }) => after && repairsFor(after, wanted).length === 0);
    return (wasTaken ? [] : repairsFor(before, wanted)).map((words) => {
      const command = ["stowage", "fix", ...words].map(shellWord).join(" ");
      return `Kubernetes refuses this change to ${called(before)}. To make it and keep the data: ${command}`;
    });
  });
  return [...new Set(messages)].map((message) => ({ code: "refused-change", message }));
}
