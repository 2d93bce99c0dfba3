import { type Kind, SnapshotContents, Volumes } from "../kube/kinds.js";
import { shellWord } from "../kube/shell.js";
import type { Forecaster } from "./forecast.js";
import type { Fork } from "./fork/fork.js";
import { isGrave, type Preview, type SnapshotFate, type VolumeFate } from "./preview.js";

/** A write to make beforehand, so that something outlives the command. */
interface Precaution {
  outcome: VolumeFate | SnapshotFate;
  kind: Kind;
  resource: string;
  patch: object;
}

function precautionsFor({ volumes, snapshots }: Preview): Precaution[] {
  return [
    ...volumes
      .filter(({ fate }) => fate === "destroyed" || fate === "doomed")
      .map((outcome) => ({
        outcome,
        kind: Volumes,
        resource: "pv",
        patch: { spec: { persistentVolumeReclaimPolicy: "Retain" } },
      })),
    ...snapshots
      .filter(({ fate }) => isGrave(fate))
      .map((outcome) => ({
        outcome,
        kind: SnapshotContents,
        resource: "volumesnapshotcontent",
        patch: { spec: { deletionPolicy: "Retain" } },
      })),
  ];
}

/** Takes every precaution in a further fork, does the deed again, and offers those that worked. */
export async function offerPrecautions(
  preview: Preview,
  forecaster: Forecaster,
  again: (fork: Fork) => Promise<unknown>,
  contextName?: string,
): Promise<void> {
  const precautions = precautionsFor(preview);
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
  for (const { outcome, kind, resource, patch } of precautions.filter(({ outcome }) => !stillGrave.has(outcome.name))) {
    const type = kind === Volumes ? [] : ["--type", "merge"];
    const context = contextName ? ["--context", contextName] : [];
    outcome.toKeep = ["kubectl", ...context, "patch", resource, outcome.name, ...type, "-p", JSON.stringify(patch)]
      .map(shellWord)
      .join(" ");
  }
}
