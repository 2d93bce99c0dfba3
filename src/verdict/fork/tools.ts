import { Claims, groupKindOf, groupOf, isCustom, type Kind, Volumes } from "../../kube/kinds.js";
import { isTerminating, keyOf } from "../../kube/metadata.js";
import type { KubeObject } from "../../kube/objects.js";
import { StatusError } from "../../kube/status.js";
import { because, type Cause } from "../../runtime/effects.js";
import { addressOf } from "../../tools/expressions.js";
import type { Address, Change, Reaction, Tool, Wait } from "../../tools/tool.js";
import * as parts from "../slice/parts.js";
import type { Fork } from "./fork.js";
import { type Entry, startsDeletion } from "./journal.js";
import { locate, worldOf } from "./world.js";

/** Undefined for the last steps of a deletion, which was answered when it began. */
export function changeOf(entry: Entry): Change | undefined {
  const { object, before, after } = entry;
  const by = entry.byUser ? "user" : entry.tool && "tool";
  const isSynced = entry.sync !== undefined;
  if (startsDeletion(entry)) return { is: "deleted", object: after ?? before ?? object, before, by, isSynced };
  return after && { is: before ? "changed" : "created", object, before, by, isSynced };
}

/** A reaction that has to wait. */
interface Postponed {
  tool: Tool;
  reaction: Reaction;
  subject: KubeObject;
  waits: Wait;
}

/** Runs the described tools in a fork, as controllers that the engine lacks. Each write of theirs has its cause. */
export class ToolRunner {
  readonly postponed: Postponed[] = [];

  constructor(
    private readonly fork: Fork,
    /** Has parts of the cluster in the fork, while the controllers are held. */
    private readonly load: (due: parts.Part[]) => Promise<void>,
  ) {}

  /** Whether any tool has something to do. */
  follows(change: Change): boolean {
    return this.tools.some((tool) => tool.follows(change)) || this.liftable(change).length > 0;
  }

  async answer(change: Change): Promise<void> {
    for (const tool of this.tools.filter((each) => each.follows(change))) {
      const reactions = await tool.react(change, worldOf(this.fork));
      if (reactions.length > 0 || this.isInstalled(tool)) this.fork.journal.consulted.add(tool);
      for (const reaction of reactions) {
        const { waits, does } = reaction;
        if (waits && does !== "doubt") this.postponed.push({ tool, reaction, subject: change.object, waits });
        else await this.perform(tool, reaction, change.object);
      }
    }
    // A tool holds on to an object until it has done all that the deletion asks for.
    if (this.postponed.some(({ subject }) => subject.metadata.uid === change.object.metadata.uid)) return;
    for (const [tool, finalizer] of this.liftable(change)) await this.lift(tool, finalizer, change.object);
  }

  /** Does what has waited. */
  resume({ tool, reaction, subject }: Postponed): Promise<void> {
    return this.perform(tool, reaction, subject);
  }

  /** A tool with no kinds of its own is known by the objects that it follows. */
  private isInstalled({ groups }: Tool): boolean {
    const served = this.fork.slice.inventory.servedKinds();
    return groups.length === 0 || served.some(({ apiVersion }) => groups.includes(groupOf(apiVersion)));
  }

  private get tools(): Tool[] {
    return this.fork.slice.inventory.tools;
  }

  private liftable({ object }: Change): [Tool, string][] {
    return (isTerminating(object) ? (object.metadata.finalizers ?? []) : []).flatMap((finalizer) => {
      const tool = this.tools.find((each) => each.lifts(finalizer));
      return tool ? [[tool, finalizer]] : [];
    });
  }

  private async lift(tool: Tool, finalizer: string, { metadata, ...type }: KubeObject): Promise<void> {
    const { fork } = this;
    const place = locate(fork, addressOf({ ...type, metadata }));
    const current = place && fork.get(place.kind, place.key);
    if (!place || current?.metadata.uid !== metadata.uid || !current.metadata.finalizers?.includes(finalizer)) return;
    const body = { metadata: { finalizers: current.metadata.finalizers.filter((name) => name !== finalizer) } };
    fork.journal.consulted.add(tool);
    const cause = because(`${tool.name} lets go of ${type.kind} ${metadata.name}`, current);
    await this.write({ tool, cause }, current, () =>
      fork.engine.api.cluster.patch(this.served(current) ?? place.kind, place.key, { type: "merge", body }),
    );
  }

  private async perform(tool: Tool, reaction: Reaction, subject: KubeObject): Promise<void> {
    const { fork } = this;
    const { journal, engine } = fork;
    const moment = { sequence: journal.entries.length, phase: journal.phase };
    const awaited = reaction.waits?.for;
    if (reaction.does === "doubt") {
      const { extent } = reaction;
      // A doubt reaches only the disks that the slice holds.
      for (const claim of (extent !== "cluster" && extent.claims) || []) await this.find(claim);
      return void journal.toolDoubts.push({ tool, subject, why: reaction.because, extent });
    }
    if (reaction.does === "lose")
      return void journal.losses.push({
        ...moment,
        name: reaction.name,
        fate: reaction.fate,
        cause: because(reaction.because, subject),
      });
    const address = reaction.does === "create" ? addressOf(reaction.object) : reaction.target;
    const target = await this.find(address);
    const told = (verb: string): Cause =>
      because(`${tool.name} ${verb} ${address.kind.split(".")[0]} ${address.name}, ${reaction.because}`, subject);
    if (reaction.does === "create") {
      const kind = locate(fork, address)?.kind;
      if (kind && typeof target === "string")
        await this.write({ tool, awaited, cause: told("creates") }, subject, () =>
          engine.api.cluster.create(kind, reaction.object as KubeObject),
        );
      return;
    }
    if (target === "unread") return this.doubtUnread(tool, address, subject);
    const kind = target !== "absent" && this.served(target);
    if (target === "absent" || !kind) return;
    if (reaction.does === "harm") {
      const volume =
        target.kind === Claims.kind
          ? fork.get(Claims, keyOf(target))?.spec.volumeName
          : target.kind === Volumes.kind && keyOf(target);
      const { fate, snapshots } = reaction;
      if (volume) journal.harms.push({ ...moment, volume, fate, snapshots, cause: because(reaction.because, subject) });
    } else if (reaction.does === "patch") {
      await this.write({ tool, awaited, cause: told("changes") }, subject, () =>
        engine.api.cluster.patch(kind, keyOf(target), { type: "merge", body: reaction.merge }),
      );
    } else if (!isTerminating(target)) {
      const options = { propagationPolicy: reaction.propagation ?? "Background" };
      await this.write({ tool, awaited, cause: told("deletes") }, subject, () =>
        engine.api.cluster.delete(kind, keyOf(target), options),
      );
    }
  }

  /** An unread object can cost data only through what it owns, and those show that they have an unread owner. */
  private doubtUnread(tool: Tool, { kind, namespace, name }: Address, subject: KubeObject): void {
    const { fork } = this;
    const type = fork.slice.inventory.view.kindNamed(kind);
    if (type && !isCustom(type) && !parts.holdsData(type)) return;
    if (this.tools.some((each) => each.isHarmless(kind))) return;
    const place = kind === "Namespace" ? name : namespace;
    const extent = place && type && !isCustom(type) ? { namespaces: [place] } : "cluster";
    fork.journal.toolDoubts.push({ tool, subject, why: `it acts on ${kind} ${name}, which could not be read`, extent });
  }

  private async find(address: Address): Promise<KubeObject | "absent" | "unread"> {
    const { fork } = this;
    const place = locate(fork, address);
    if (!place) return fork.slice.inventory.knowsAllKinds && address.kind.includes(".") ? "absent" : "unread";
    const { kind, key } = place;
    await this.load(parts.around(kind, key));
    const isUnread = fork.slice.inventory.lookUp(kind, key).is === "unread" && !fork.journal.hasHad(kind, key);
    return fork.get(kind, key) ?? (isUnread ? "unread" : "absent");
  }

  private served(object: KubeObject): Kind | undefined {
    return this.fork.engine.api.backend.registry.kinds().find((kind) => groupKindOf(kind) === groupKindOf(object));
  }

  /** In memory a write commits before its call returns, so no other is taken for the tool's. */
  private async write(
    writer: { tool: Tool; cause: Cause; awaited?: string },
    subject: KubeObject,
    perform: () => Promise<unknown>,
  ): Promise<void> {
    const { journal } = this.fork;
    const { author } = journal;
    journal.author = writer;
    const written = perform();
    journal.author = author;
    await written.catch((error) => {
      if (!(error instanceof StatusError)) throw error;
      journal.toolDoubts.push({
        tool: writer.tool,
        subject,
        why: `what it does next is refused: ${error.message}`,
        extent: "cluster",
      });
    });
  }
}
