import { Events, isKind, type Kind, Leases, resourceOf } from "../../kube/kinds.js";
import { isTerminating, keyOf } from "../../kube/metadata.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Performed } from "../../runtime/effect-runner.js";
import type { Cause } from "../../runtime/effects.js";
import type { Store } from "../../store/store.js";
import type { Extent, Tool } from "../../tools/tool.js";

/** `command` is all that follows from the command alone, and `later` what needs a pod or a finalizer to move first. */
export type Phase = "command" | "later";

/** The part of an action that is writing. */
export interface Origin {
  /** Such as "line 12". */
  name: string;
  /** What it writes may be secret, so no report quotes it. */
  hidesValues?: boolean;
}

/** One change to one object. `after` is undefined once it is gone. */
export interface Entry {
  sequence: number;
  phase: Phase;
  byUser: boolean;
  object: KubeObject;
  before: KubeObject | undefined;
  after: KubeObject | undefined;
  cause?: Cause;
  /** What a user's write is put down to, if that is no command. */
  actor?: string;
  /** For a user's write, if the action has parts. */
  origin?: Origin;
  /** For a user's write: whether it is what the real server's admission made of the one before. */
  byAdmission?: boolean;
  /** For a user's write that a sync from git makes. */
  sync?: Syncing;
  /** The described tool that made it. */
  tool?: Tool;
  /** For a write of our own: the event that it stands for, such as "the restart of Pod db-0". */
  awaited?: string;
}

/** A sync from git. Its writes are the user's, so they are accounted for as a command's are. */
export interface Syncing extends Pick<Entry, "cause" | "awaited"> {
  /** Such as "Application shop". */
  actor: string;
  /** Ends the sentence "ACTOR deletes KIND NAME, …". */
  why?: string;
}

/** Something that can be expected to happen, and which the fork makes happen. */
export type Expectation = Required<Pick<Entry, "cause" | "awaited">>;

/** A driver call that destroyed something. The cause's first object is the volume or the snapshot content. */
export interface Destruction {
  sequence: number;
  phase: Phase;
  cause: Cause;
}

/** What a tool does to a volume's data by means that no object shows. */
export interface Harm extends Destruction {
  volume: string;
  fate: "destroyed" | "abandoned" | "at-risk";
  /** Patterns for the handles of the snapshots that share the disk's fate, as they do its key, its node or its pool. */
  snapshots?: string[];
  /** The part of the action that does it, if that makes no request. */
  origin?: Origin;
}

/** The loss of data that is on no volume. */
export interface Loss extends Destruction {
  name: string;
  fate: "destroyed" | "abandoned" | "at-risk";
}

export interface ToolDoubt {
  tool: Tool;
  /** The object whose change it could not judge. */
  subject: KubeObject;
  why: string;
  extent: Extent;
}

/** Whether a write comes from outside the engine: from the user, or from a tool. */
export function isOrdered({ byUser, tool }: Entry): boolean {
  return byUser || tool !== undefined;
}

export function startsDeletion({ before, after }: Entry): boolean {
  return before !== undefined && !isTerminating(before) && (!after || isTerminating(after));
}

const DESTRUCTIVE_CALLS = ["deleteVolume", "deletePath", "scrubPath", "deleteSnapshot"];
const UNRECORDED = [Events, Leases].map(resourceOf);

/** Everything that happened in a fork, with who did it and why. */
export class Journal {
  readonly entries: Entry[] = [];
  readonly destructions: Destruction[] = [];
  /** Our own writes, under the UID of each object that their cause names. */
  readonly nudges = new Map<string, Entry>();
  /** The user's writes that the real server has tried, with its webhooks and policies. */
  readonly admitted = new Set<Entry>();
  /** New volumes that the action has copied data to, which the fork cannot see. */
  readonly filled = new Set<string>();
  /** The changes to a spec that a user or a tool asked for, whether or not the API then took them. */
  readonly attempts: { before: KubeObject; wanted: KubeObject }[] = [];
  readonly harms: Harm[] = [];
  readonly losses: Loss[] = [];
  readonly assumed = new Set<string>();
  readonly toolDoubts: ToolDoubt[] = [];
  /** The tools whose descriptions the outcome rests on. */
  readonly consulted = new Set<Tool>();
  phase: Phase = "command";
  /** Who is writing: the user, us for the stated reason, or nobody that is worth recording. Undefined for controllers. */
  author: "user" | Pick<Entry, "cause" | "awaited" | "tool"> | "loader" | undefined;
  actor: string | undefined;
  origin: Origin | undefined;
  /** The sync that the user's writes belong to, if any. */
  syncing: Syncing | undefined;
  private readonly histories = new Map<string, Entry[]>();
  private readonly followed = new Set(UNRECORDED);

  constructor(
    private readonly store: Store,
    private readonly onEntry: (entry: Entry) => void,
  ) {}

  get userWrites(): Entry[] {
    return this.entries.filter(({ byUser }) => byUser);
  }

  follow(collection: string): void {
    if (this.followed.has(collection)) return;
    this.followed.add(collection);
    this.store.collection(collection).listen(({ type, object, previous }) => {
      const { author, phase } = this;
      if (author === "loader") return;
      const after = type === "DELETED" ? undefined : object;
      const sync = author === "user" ? this.syncing : undefined;
      const { cause, awaited, tool }: Partial<Entry> = sync ?? (typeof author === "object" ? author : {});
      const entry = {
        sequence: this.entries.length,
        phase,
        byUser: author === "user",
        object,
        before: previous,
        after,
        cause,
        awaited,
        tool,
        actor: this.actor,
        origin: author === "user" ? this.origin : undefined,
        sync,
      };
      this.entries.push(entry);
      for (const { metadata } of (awaited && !sync && cause?.objects) || []) this.nudges.set(metadata.uid, entry);
      const history = this.histories.get(object.metadata.uid);
      if (history) history.push(entry);
      else this.histories.set(object.metadata.uid, [entry]);
      this.onEntry(entry);
    });
  }

  hasHad(kind: Kind, key: string): boolean {
    return this.entries.some(({ object }) => isKind(object, kind) && keyOf(object) === key);
  }

  historyOf(uid: string): readonly Entry[] {
    return this.histories.get(uid) ?? [];
  }

  /** Gives a controller's write the cause that it was asked for with. */
  attribute({ action, result }: Performed): void {
    if (action.type === "call") {
      if (DESTRUCTIVE_CALLS.includes(action.method))
        this.destructions.push({ sequence: this.entries.length, phase: this.phase, cause: action.cause });
      return;
    }
    const written = (result as KubeObject | undefined)?.metadata;
    const history = this.historyOf(action.object.metadata.uid ?? written?.uid ?? "");
    const isUnexplained = ({ byUser, cause }: Entry): boolean => !byUser && !cause;
    const entry =
      history.findLast(
        (each) => each.object.metadata.resourceVersion === written?.resourceVersion && isUnexplained(each),
      ) ?? history.findLast(isUnexplained);
    if (entry) entry.cause = action.cause;
  }
}
