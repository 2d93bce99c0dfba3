import { UserError } from "../../kube/errors.js";
import { Snapshots } from "../../kube/kinds.js";
import { isTerminating, keyFor } from "../../kube/metadata.js";
import type { Draft, VolumeSnapshot } from "../../kube/objects.js";
import { called } from "../../verdict/standing/words.js";
import { contains } from "../plan.js";
import { type Context, converge, createFrom } from "./context.js";

function lacking(snapshot: VolumeSnapshot, what: string): string {
  const error = snapshot.status?.error?.message;
  return `${called(snapshot)} ${what}${error ? `. It says: ${error}` : ""}`;
}

/** Resolves once each has been cut, after which writes no longer reach it. All are asked for before any is waited for. */
export function takeSnapshots(drafts: Draft<VolumeSnapshot>[], context: Context): Promise<void> {
  const take = async (draft: Draft<VolumeSnapshot>): Promise<VolumeSnapshot> => {
    const { namespace, name = "", labels } = draft.metadata;
    const found = await context.cluster.get(Snapshots, keyFor(namespace, name));
    if (found && (isTerminating(found) || !contains(found, { metadata: { labels }, spec: draft.spec })))
      throw new UserError(`someone else has made ${called(found)}`);
    return found ?? createFrom(draft, context);
  };
  return converge(async () => {
    const snapshots: VolumeSnapshot[] = [];
    for (const draft of drafts) snapshots.push(await take(draft));
    const uncut = snapshots.find(({ status }) => !status?.creationTime && !status?.readyToUse);
    return uncut && lacking(uncut, "has been taken");
  }, context);
}

/** An upload can take hours, so with `isPatient` the wait ends only once a snapshot tells of an error. */
export async function awaitSnapshots(keys: string[], context: Context, isPatient = true): Promise<void> {
  let unready: VolumeSnapshot | undefined;
  const areReady = async (): Promise<boolean> => {
    for (const key of keys) {
      unready = await context.cluster.get(Snapshots, key);
      if (!unready) throw new UserError(`someone has deleted snapshot ${key}`);
      if (!unready.status?.readyToUse) return false;
    }
    return true;
  };
  while (!(await context.waitFor(areReady)) && unready) {
    const isUploading = unready.status?.creationTime && !unready.status.error;
    if (!isPatient || !isUploading || context.isRehearsal)
      throw new UserError(`it has not come about that ${lacking(unready, "is ready")}`);
    context.say(`  Still waiting for ${called(unready)}`);
  }
}
