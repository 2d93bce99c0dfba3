import { explain } from "../doctor/explain.js";
import { UserError } from "../kube/errors.js";
import { valueAt } from "../kube/json.js";
import { Claims, Events, Volumes } from "../kube/kinds.js";
import { isTerminating } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { yamlOf } from "./discretion.js";
import type { Moment } from "./feed.js";
import { locate, offersFor } from "./questions.js";
import type { Detail } from "./shapes.js";

const MOST_TOLD = 50;

function lifecycleOf(object: KubeObject): Detail["lifecycle"] {
  if (object.kind !== Claims.kind && object.kind !== Volumes.kind) return undefined;
  const phase = String(valueAt(object, ["status", "phase"]) ?? "Pending");
  return { of: object.kind === Claims.kind ? "claim" : "volume", phase, terminating: isTerminating(object) };
}

/** All that the page tells of one selected object. */
export function detailOf(id: string, { survey, findings: everyFinding }: Moment): Detail {
  const { kind, key } = locate(id);
  const object = survey.get(kind, key);
  if (!object) throw new UserError(`there is no ${kind.kind} ${key}`);
  const { story, deletedBy, findings } = explain(object, survey, everyFinding);
  const events = survey
    .all(Events)
    .filter(({ involvedObject }) => involvedObject?.uid === object.metadata.uid)
    .map(({ type, reason = "", message = "", count = 1, lastTimestamp, metadata }) => ({
      time: lastTimestamp ?? metadata.creationTimestamp,
      warning: type === "Warning",
      reason,
      message,
      count,
    }))
    .reverse()
    .sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
  const untold = story.length - MOST_TOLD;
  return {
    story: [
      ...story.slice(0, MOST_TOLD),
      ...(untold > 0 ? [`And ${untold} more, which \`stowage explain\` lists.`] : []),
    ],
    deletedBy,
    findings: findings.slice(0, MOST_TOLD),
    events: events.slice(0, MOST_TOLD),
    yaml: yamlOf(object),
    lifecycle: lifecycleOf(object),
    offers: offersFor(object, survey),
  };
}
