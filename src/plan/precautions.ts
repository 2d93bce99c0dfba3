import { type Kind, SnapshotContents, Volumes } from "../kube/kinds.js";
import { shellWord } from "../kube/shell.js";
import { foldersAround, mayShareNode } from "../rules/nested-paths.js";
import type { Forecaster } from "./forecast.js";
import type { Fork } from "./fork/fork.js";
import type { Holdings } from "./fork/origin.js";
import { groupBy } from "./group-by.js";
import { isGrave, type Preview, type SnapshotFate, type VolumeFate } from "./preview.js";

/** A write to make beforehand, so that something outlives the command. */
interface Precaution {
  outcome: VolumeFate | SnapshotFate;
  kind: Kind;
  resource: string;
  /** Every object that has to be patched for this outcome: any volume that names a disk, or a folder around it, can delete it. */
  names: string[];
  patch: object;
}

/** Gives the names of the lost volumes whose reclaiming would take a volume's folder too. */
function lostAroundEach(lost: VolumeFate[], origin: Holdings): (name: string) => string[] {
  const volumes = lost.flatMap(({ name }) => origin.get(Volumes, name) ?? []);
  const volumesAt = groupBy(volumes, (volume) => foldersAround(volume).slice(0, 1));
  return (name) => {
    const inner = origin.get(Volumes, name);
    const outers = inner ? foldersAround(inner).flatMap(volumesAt) : [];
    return outers.filter((outer) => inner && mayShareNode(inner, outer)).map(({ metadata }) => metadata.name);
  };
}

function precautionsFor({ volumes, snapshots }: Preview, origin: Holdings): Precaution[] {
  const lost = volumes.filter(({ fate }) => fate === "destroyed" || fate === "doomed");
  const lostWith = groupBy(lost, ({ disk }) => [disk]);
  const lostAround = lostAroundEach(lost, origin);
  return [
    ...lost.map((outcome) => ({
      outcome,
      kind: Volumes,
      resource: "pv",
      names: [...new Set([...lostWith(outcome.disk).map(({ name }) => name), ...lostAround(outcome.name)])],
      patch: { spec: { persistentVolumeReclaimPolicy: "Retain" } },
    })),
    ...snapshots
      .filter(({ fate }) => isGrave(fate))
      .map((outcome) => ({
        outcome,
        kind: SnapshotContents,
        resource: "volumesnapshotcontent",
        names: [outcome.name],
        patch: { spec: { deletionPolicy: "Retain" } },
      })),
  ];
}

/** Takes every precaution in a further fork, does the deed again, and offers those that worked, with the flags in `aim`. */
export async function offerPrecautions(
  preview: Preview,
  forecaster: Forecaster,
  again: (fork: Fork) => Promise<unknown>,
  aim: string[],
): Promise<void> {
  const precautions = precautionsFor(preview, forecaster.origin);
  if (precautions.length === 0) return;
  const stillGrave = await forecaster.gravestOf(async (fork) => {
    const { cluster } = fork.engine.api;
    await fork.act("user", () =>
      Promise.all(
        precautions.map(({ kind, outcome, patch }) =>
          cluster.patch(kind, outcome.name, { type: "merge", body: patch }),
        ),
      ),
    );
    await again(fork);
    return undefined;
  });
  for (const { outcome, kind, resource, names, patch } of precautions.filter(
    ({ outcome }) => !stillGrave.has(outcome.name),
  )) {
    const type = kind === Volumes ? [] : ["--type", "merge"];
    outcome.toKeep = ["kubectl", ...aim, "patch", resource, ...names, ...type, "-p", JSON.stringify(patch)]
      .map(shellWord)
      .join(" ");
  }
}
