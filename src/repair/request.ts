import type { Reference } from "../doctor/references.js";
import type { Survey } from "../doctor/survey.js";
import { claimsBehind } from "../doctor/usage.js";
import { called } from "../doctor/words.js";
import { UserError } from "../kube/errors.js";
import { Claims, type Kind, Namespaces, Volumes } from "../kube/kinds.js";
import type { KubeObject, PersistentVolume, PersistentVolumeClaim, StringMap } from "../kube/objects.js";
import type { Plan } from "./steps.js";

/** The flags of all repairs. Each reads its own. */
export interface RepairOptions {
  to?: string;
  handle?: string;
  driver?: string;
  fsType?: string;
  attribute?: StringMap;
  topology?: StringMap;
  size?: string;
  template?: string;
  destroy?: boolean;
  poweredOff?: boolean;
}

export interface Request {
  reference: Reference;
  options: RepairOptions;
  /** The namespace that the user gave with -n, and the one that applies without it. */
  namespace: { given: string | undefined; fallback: string };
}

/** Decides on the steps. A plan with none means that there is nothing to do. */
export type Planner = (request: Request, survey: Survey) => Plan;

export function requireKind({ kind }: Reference, repair: string, ...kinds: Kind[]): void {
  if (!kinds.includes(kind))
    throw new UserError(`fix ${repair} takes a ${kinds.map((each) => each.kind).join(" or a ")}, not a ${kind.kind}`);
}

export function requireVolumes(survey: Survey): void {
  if (!survey.sees(Volumes)) throw new UserError("this user may not list volumes, which this repair needs");
}

/** Refuses where the claims were not read, since finding none would pass for there being nothing to do. */
export function requireClaimsBehind(object: KubeObject, survey: Survey): PersistentVolumeClaim[] {
  const namespace = object.kind === Namespaces.kind ? object.metadata.name : object.metadata.namespace;
  if (namespace && !survey.sees(Claims, namespace))
    throw new UserError(`this user may not list claims in namespace ${namespace}, which this repair needs`);
  return claimsBehind(object, survey);
}

export function volumeBehind(claim: PersistentVolumeClaim, survey: Survey): PersistentVolume {
  const volume = survey.volumeOf(claim);
  if (!volume) throw new UserError(`${called(claim)} is ${claim.status?.phase}, and has no volume`);
  return volume;
}
