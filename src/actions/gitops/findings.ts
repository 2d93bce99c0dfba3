import { keyFor, keyOf } from "../../kube/metadata.js";
import type { Extent } from "../../tools/tool.js";
import { scopeOfExtent } from "../../verdict/doubts/described.js";
import type { Doubt, Evidence } from "../../verdict/doubts/doubt.js";
import type { Syncing } from "../../verdict/fork/journal.js";
import type { Subject } from "../../verdict/fork/requests.js";
import { scopeOfUnread } from "../command/doubts.js";
import type { Run } from "./run.js";

/** What the syncs of one fork could not tell or do. */
export class Findings {
  /** By each resource's UID, its latest sync, for as long as it exists. */
  readonly latest = new Map<string, Run>();
  readonly all: Run[] = [];
  readonly origins = new Map<Syncing, Run>();
  readonly unread: { run: Run; subject: Subject }[] = [];
  readonly unseenEnds = new Set<string>();
  readonly reliedOn = new Set<string>();
  /** By the words of each doubt, the sync that it is about. */
  readonly doubted = new Map<string, Run>();
  readonly stated: { run: Run; why: string; extent: Extent; isOfRendering: boolean }[] = [];

  doubt(run: Run, why: string, extent: Extent, isOfRendering = false): void {
    this.stated.push({ run, why, extent, isOfRendering });
  }

  fail(run: Run, why: string): void {
    run.failure ??= why;
  }

  /** A sync that fails with or without the change is not the change's failure. */
  failed(): Run[] {
    return [...this.latest.values()].filter(({ failure, isChanged }) => failure && isChanged);
  }

  notes(): string[] {
    return [...this.latest.values()].flatMap(({ title, failure, isChanged, notes }) => [
      ...notes,
      ...(failure && !isChanged ? [`with or without this change, the sync of ${title} fails: ${failure}`] : []),
    ]);
  }

  about(run: Run, why: string): Omit<Doubt, "scope"> {
    const doubt = { why: `${run.title}: ${why}`, about: [{ type: "source" as const, name: keyOf(run.resource) }] };
    this.doubted.set(doubt.why, run);
    return doubt;
  }

  async doubts(evidence: Evidence): Promise<Doubt[]> {
    const stated = this.stated
      .filter(({ run, isOfRendering }) => !isOfRendering || this.latest.get(run.resource.metadata.uid) === run)
      .map(({ run, why, extent }) => ({
        ...this.about(run, why),
        scope: scopeOfExtent(extent, run.resource, evidence),
      }));
    const unread = this.unread.map(async ({ run, subject }) => {
      const { kind, namespace, name = "", verb } = subject;
      const why = `it ${verb}s ${kind.kind} ${keyFor(namespace, name)}, which could not be read`;
      return { ...this.about(run, why), scope: await scopeOfUnread(subject, evidence) };
    });
    return [...stated, ...(await Promise.all(unread))];
  }
}
