import { type Kind, SnapshotContents, Volumes } from "../kube/kinds.js";
import { shellWord } from "../kube/shell.js";
import { commandDoubts } from "./command/command-doubts.js";
import { type CommandRun, type Console, runAgainst } from "./command/session.js";
import type { VettedCommand } from "./command/vet.js";
import { Forecaster } from "./forecast.js";
import { Origin } from "./fork/origin.js";
import { isGrave, type Preview, type SnapshotFate, type VolumeFate } from "./preview.js";
import type { Source } from "./reading.js";

/** A preview of one command. */
export interface Plan extends Preview {
  command: Pick<CommandRun, "exitCode" | "waitedFor" | "cutShort">;
}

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

/** Takes every precaution in a further fork, runs the command again, and offers those that worked. */
async function offerPrecautions(
  preview: Preview,
  forecaster: Forecaster,
  command: VettedCommand,
  input: Buffer,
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
    await runAgainst(fork, command, { input, onOutput: () => {} });
    return undefined;
  });
  for (const { outcome, kind, resource, patch } of precautions.filter(({ outcome }) => !stillGrave.has(outcome.name))) {
    const type = kind === Volumes ? [] : ["--type", "merge"];
    const context = command.context ? ["--context", command.context] : [];
    outcome.toKeep = ["kubectl", ...context, "patch", resource, outcome.name, ...type, "-p", JSON.stringify(patch)]
      .map(shellWord)
      .join(" ");
  }
}

function versionLimits({ version }: Source): string[] {
  return version && !/^v?1\.34\b/.test(version)
    ? [`the server is Kubernetes ${version}, and the fork behaves as 1.34 does`]
    : [];
}

export async function planCommand(source: Source, command: VettedCommand, console: Console): Promise<Plan> {
  const forecaster = new Forecaster(await Origin.of(source));
  let ending: Plan["command"] = { exitCode: null, cutShort: true };
  const preview = await forecaster.preview(async (fork) => {
    const run = await runAgainst(fork, command, console);
    ending = { exitCode: run.exitCode, waitedFor: run.waitedFor, cutShort: run.cutShort };
    return (reach) => commandDoubts(fork, command, run, reach);
  });
  await offerPrecautions(preview, forecaster, command, console.input);
  return { ...preview, limits: [...preview.limits, ...versionLimits(source)], command: ending };
}

/** 2 if something is lost or at risk, else 3 if something is unknown, else 1 if the command did not finish well. */
export function exitCodeOf({ volumes, snapshots, command }: Plan): number {
  const fates = [...volumes, ...snapshots].map(({ fate }) => fate);
  if (fates.some(isGrave)) return 2;
  if (fates.includes("unknown")) return 3;
  return command.cutShort || command.exitCode ? 1 : 0;
}
