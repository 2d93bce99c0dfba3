import { invariant, UserError } from "../../kube/errors.js";
import { isRecord, valueAt } from "../../kube/json.js";
import { type Fact, holds, type Step } from "../plan.js";
import { type Context, despiteRaces } from "./context.js";
import { checkFit } from "./copy.js";
import { endHold, giveBack, holdVolumes } from "./hold.js";
import { endMove, fill, switchOver } from "./move.js";
import { pause, resume } from "./pause.js";
import { makeSet, removeSet, returnPods } from "./set.js";
import { awaitSnapshots, takeSnapshots } from "./snapshots.js";
import { releasePods, requireStopped, stopPods, waitUntilReady } from "./stop.js";
import { recreatePods, startPods, swap } from "./swap.js";
import { write } from "./write.js";

function withResults(step: Step, { state }: Context): Step {
  return JSON.parse(JSON.stringify(step), (_, value) => {
    if (!isRecord(value) || typeof value.$result !== "string") return value;
    invariant(Object.hasOwn(state.results, value.$result), `an earlier step has recorded "${value.$result}"`);
    return state.results[value.$result];
  });
}

/** What someone has deleted will never grow. The last step tells of the loss. */
async function isAwaitedNoMore(fact: Fact, { cluster }: Context): Promise<boolean> {
  const object = await cluster.get(fact.kind, fact.key);
  return holds(fact, object) || (fact.atLeast !== undefined && holds({ ...fact, gone: true }, object));
}

/** Takes one step. Taking it again changes nothing. */
export async function perform(planned: Step, context: Context): Promise<void> {
  const step = withResults(planned, context);
  switch (step.does) {
    case "wait":
      for (const fact of step.until)
        if (!(await context.waitFor(() => isAwaitedNoMore(fact, context))))
          throw new UserError(`it has not come about that ${fact.says}`);
      return;
    case "read": {
      const { kind, key } = step.target;
      const value = valueAt(await context.cluster.get(kind, key), step.path);
      if (value === undefined) throw new UserError(`${kind.kind} ${key} has no ${step.path.join(".")}`);
      context.state.results[step.as] = value;
      return;
    }
    case "hold":
      return holdVolumes(step.volumes, context);
    case "give-back":
      return giveBack(context);
    case "end-hold":
      return endHold(step.volume, context);
    case "pause":
      return pause(step.target, step.patch, context);
    case "resume":
      return resume(step.target, context);
    case "swap":
      return swap(step.pairings, step.marks, context);
    case "start-pods":
      return startPods(step.uses, step.renamed, context);
    case "remove-set":
      return removeSet(step.target.key, context);
    case "make-set":
      return makeSet(step.target.key, step.templates, context);
    case "return-pods":
      return returnPods(step.target.key, context);
    case "fill":
      return fill(step.batch, context);
    case "switch":
      return switchOver(step.batch, context);
    case "end-move":
      return endMove(step.batch, context);
    case "check-fit":
      return checkFit(step.moves, context);
    case "wait-ready":
      return waitUntilReady(step.replicas, context);
    case "stop-pods":
      return stopPods(step.claims, context);
    case "release-pods":
      return releasePods(step.claims, context).then(() => recreatePods(context, step.renamed));
    case "require-stopped":
      return requireStopped(step.claims, context);
    case "take-snapshots":
      return takeSnapshots(step.drafts, context);
    case "await-snapshots":
      return awaitSnapshots(step.keys, context);
    default:
      return despiteRaces(() => write(step, context));
  }
}
