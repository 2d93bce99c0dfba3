import { Secrets } from "../../kube/kinds.js";
import type { Doubt, Evidence } from "../../verdict/doubts/doubt.js";
import type { Fork } from "../../verdict/fork/fork.js";
import { commandDoubts, READING_VERBS } from "../command/doubts.js";
import type { CommandRun, Session } from "../command/session.js";
import type { VettedCommand } from "../command/vet.js";
import { WITHHELD } from "./stage.js";

/* What each kubectl or Helm command of a script leaves in doubt. */

export interface Invocation {
  line: number;
  command: VettedCommand;
  session: Session;
  /** Whether its output goes to a pipe, a file or a variable, and so may steer the script. */
  isOutputKept: boolean;
  /** Undefined until it has ended. */
  run?: CommandRun;
  /** Whether a failure was the cluster's answer, and so would be the same for real. */
  isExplained?: boolean;
}

/** These act within a pod, and a fork has no files. */
const ENTERING = ["exec", "cp", "attach", "debug", "port-forward", "proxy"];
const OBSERVING = ["logs", "top"];
/** Once these have asked the cluster, its answer is the only reason for them to fail. */
const ANSWERED = [...READING_VERBS, "auth", "diff", "rollout", "uninstall", "un", "del", "rollback"];

export function needsPods({ tool, verb }: VettedCommand): boolean {
  return tool === "kubectl" && [...ENTERING, ...OBSERVING].includes(verb);
}

export function isExplained({ command, session }: Invocation, fork: Fork): boolean {
  const { tool, verb, words } = command;
  const isInstalled = (): boolean =>
    fork.all(Secrets).some(({ metadata: { labels } }) => labels?.owner === "helm" && labels.name === words[1]);
  const isAnswered =
    ANSWERED.includes(verb) || (tool === "helm" && (verb === "delete" || (verb === "install" && isInstalled())));
  return session.wasRefused || (session.wasAsked && isAnswered);
}

/** Whether it waited for something that the fork shows will not come, with nothing left to write and no time limit. */
function waitsForEver({ command, run, session }: Invocation): boolean {
  return session.waitsEvidently && !run?.cutShort && command.verb === "delete" && !command.flags.includes("--timeout");
}

export async function doubtsOf(invocation: Invocation, evidence: Evidence): Promise<Doubt[]> {
  const { command, run, session, isOutputKept } = invocation;
  const { tool, verb, words, namespace = evidence.inventory.facts.context.namespace } = command;
  const called = `${tool} ${verb}`.trim();
  if (needsPods(command)) {
    if (isOutputKept && !["port-forward", "proxy"].includes(verb))
      return [{ why: `${called} was passed over, since a fork's pods do not run, and the script keeps its output` }];
    const why = `${called} was passed over, and what it would do inside a pod cannot be seen`;
    const isLocal = verb !== "proxy" && verb !== "debug" && verb !== "cp";
    return ENTERING.includes(verb) ? [{ why, scope: isLocal ? { namespaces: [namespace] } : "cluster" }] : [];
  }
  const ending = run ?? session.runOf(command, 0);
  const own = [
    words.some((word) => word.includes(WITHHELD) && !/^--(set|from-literal|password|token)/.test(word)) &&
      `${called} is given a variable that looks like a credential, and was withheld`,
    ending.exitCode &&
      !invocation.isExplained &&
      `${called} failed, perhaps only because the sandbox has no network, other cluster or other files`,
    ending.waitedFor &&
      !waitsForEver(invocation) &&
      `${called} waits for ${ending.waitedFor}, and the script was run on as if that had come`,
  ];
  return [
    ...own.flatMap((why) => (why ? { why } : [])),
    ...(await commandDoubts(command, ending, evidence, isOutputKept || ending.exitCode !== 0)),
  ];
}
