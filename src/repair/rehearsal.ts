import { actionOfSteps } from "../actions/steps.js";
import type { Inventory } from "../inventory/inventory.js";
import type { Cluster } from "../kube/cluster.js";
import { messageOf, UserError } from "../kube/errors.js";
import { valueAt } from "../kube/json.js";
import { Claims, Volumes } from "../kube/kinds.js";
import { isTerminating } from "../kube/metadata.js";
import type { PersistentVolumeClaim } from "../kube/objects.js";
import { StatusError } from "../kube/status.js";
import { assess } from "../verdict/assess.js";
import type { Fork } from "../verdict/fork/fork.js";
import type { Policy } from "../verdict/policy.js";
import { readPolicy } from "../verdict/policy-file.js";
import { leavingOwnersOf } from "../verdict/standing/dangers.js";
import { claimsBehind } from "../verdict/standing/relations.js";
import { isGrave, type Verdict, type VolumeFate } from "../verdict/verdict.js";
import type { Copier } from "./copy/copier.js";
import type { Plan, Step } from "./plan.js";
import type { Progress } from "./progress.js";
import type { Context } from "./steps/context.js";
import { perform } from "./steps/perform.js";
import { filledVolumesOf, isDisposable, SCRATCH_PREFIX } from "./steps/scratch.js";

export interface Rehearsal {
  /** Why the repair must not go ahead. Empty if it may. */
  objections: string[];
  /** What else the rehearsal showed. */
  remarks: string[];
}

/** What may become of a disk that a claim has given up for another. */
const KEPT: string[] = ["abandoned", "trashed"];
/** A step that converges needs a round for each thing that it waits for. */
const MOST_ROUNDS = 8;

/** A fork's disks have no files. Whether the real ones fit is measured before any pod stops. */
const NO_FILES: Copier = {
  usedBytes: async () => 0,
  roomBytes: async () => 0,
  copyWhileRunning: async () => {},
  finish: async () => 0,
};

const OWN_COPIERS: Policy["trust"] = (["job", "workload"] as const).map((type) => ({
  type,
  name: `*/${SCRATCH_PREFIX}*`,
  reason: "the repair runs it",
}));

function judge(
  { volumes, snapshots, data, doubts, warnings, anyway }: Verdict,
  plan: Plan,
  putAside: string[],
  isScratch: (key: string | null) => boolean,
): Rehearsal {
  // Trouble that was coming anyway counts only where the repair is meant to end it.
  const outcomes = [...volumes, ...anyway.volumes.filter(({ name }) => plan.volumes.includes(name))];
  const isMeant = ({ name, fate }: VolumeFate): boolean =>
    (fate === "destroyed" ? plan.destroys : KEPT.includes(fate) ? putAside : []).includes(name);
  const harmed = outcomes.filter((outcome) => isGrave(outcome.fate) && !isMeant(outcome) && !isScratch(outcome.claim));
  const messages = (...codes: string[]): string[] =>
    warnings.filter(({ code }) => codes.includes(code)).map(({ message }) => message);
  // Nothing forces a move, so it must leave no pod unable to start.
  const isOptional = plan.steps.some(({ does }) => does === "switch");
  return {
    objections: [
      ...harmed.map(
        ({ name, claim, fate, because }) =>
          `volume ${name}${claim ? ` of claim ${claim}` : ""} would be ${fate}: ${because.join(" → ")}`,
      ),
      ...snapshots
        .filter(({ fate, snapshot }) => isGrave(fate) && !isScratch(snapshot))
        .map(({ snapshot, fate, because }) => `snapshot ${snapshot} would be ${fate}: ${because.join(" → ")}`),
      ...data.map(({ name, fate, because }) => `${name} would be ${fate}: ${because.join(" → ")}`),
      ...doubts.map(({ why }) => `the outcome is unknown: ${why}`),
      ...messages("empty-disk"),
      ...(isOptional ? messages("wedged") : []),
    ],
    remarks: messages("wedged", "pending-claim"),
  };
}

/** A preview counts what a pod's restart does as coming anyway. When the repair restarts the pod, it is the repair's doing. */
function volumesOfDeletedClaims(fork: Fork): string[] {
  const living = new Set(
    fork
      .all(Claims)
      .filter((claim) => !isTerminating(claim))
      .map(({ metadata }) => metadata.uid),
  );
  return fork.slice
    .all(Claims)
    .filter((claim) => !isTerminating(claim) && !living.has(claim.metadata.uid))
    .flatMap(({ spec }) => spec.volumeName ?? []);
}

/** Its claim has gone, or is going, with no help from the repair. The trash is then better than what its own policy would do. */
function isLostByOthers(name: string, { steps }: Plan, inventory: Inventory): boolean {
  const volume = inventory.view.get(Volumes, name);
  const isToBeSaved = steps.some((step) => step.does === "swap" && step.pairings.some((each) => each.volume === name));
  const isGoing = (claim: PersistentVolumeClaim): boolean =>
    isTerminating(claim) || leavingOwnersOf(claim, inventory).length > 0;
  return volume !== undefined && !isToBeSaved && claimsBehind(volume, inventory).every(isGoing);
}

function setsRetain(step: Step): boolean {
  if (step.does === "hold") return true;
  return step.does === "patch" && valueAt(step.patch, ["spec", "persistentVolumeReclaimPolicy"]) === "Retain";
}

/** Takes the steps that are left in a fork of the cluster. `real` is the context in which they would then be taken. */
export async function rehearse(
  inventory: Inventory,
  { plan, next, state: reached }: Progress,
  real: Context,
): Promise<Rehearsal> {
  const state = structuredClone(reached);
  const failures: string[] = [];
  let deleted: string[] = [];
  const steps = plan.steps.slice(next);
  const firstOther = steps.findIndex((step) => !setsRetain(step));
  const opening = steps.splice(0, firstOther < 0 ? steps.length : firstOther);
  const action = actionOfSteps(async ({ cluster, atOnce, settle }) => {
    const waitFor = async (check: () => Promise<boolean>): Promise<boolean> => {
      for (let round = 0; round < MOST_ROUNDS; round++) {
        if ((await check()) || (await check())) return true;
        await settle();
      }
      return false;
    };
    const context = {
      ...real,
      state,
      waitFor,
      isRehearsal: true,
      save: async () => {},
      say: () => {},
      copierIn: () => NO_FILES,
    };
    const take = async (some: Step[], through: Cluster): Promise<void> => {
      for (const step of some) {
        if (failures.length > 0) return;
        await perform(step, { ...context, cluster: through }).catch((error) => {
          if (!(error instanceof UserError || error instanceof StatusError)) throw error;
          failures.push(`the step "${step.says}" fails: ${messageOf(error)}`);
        });
      }
    };
    // A fork's pods stop in no time, so a deletion under way would outrun every Retain but the first.
    await atOnce((direct) => take(opening, direct));
    await take(steps, cluster);
  });
  // A team may vouch for a webhook or an operator, but a repair accepts no loss that it was not asked for.
  const policy = await readPolicy();
  const { verdict } = await assess(
    inventory,
    async (fork) => {
      await action(fork, false);
      if (failures.length === 0) deleted = volumesOfDeletedClaims(fork);
      for (const name of filledVolumesOf(plan, state)) fork.journal.filled.add(name);
      return undefined;
    },
    { policy: { file: policy?.file ?? "", trust: [...(policy?.trust ?? []), ...OWN_COPIERS], accept: [] } },
  );
  const putAside = Object.keys(state.held).filter(
    (name) => state.held[name]?.displacedFrom || isLostByOthers(name, plan, inventory),
  );
  const { objections, remarks } = judge(verdict, { ...plan, volumes: [...plan.volumes, ...deleted] }, putAside, (key) =>
    isDisposable(key ?? "", plan, reached),
  );
  // What others did while the repair lay unfinished is no reason not to finish it.
  const faults = next === 0 ? state.faults : [];
  return { objections: [...failures, ...objections, ...faults], remarks };
}
