import { buffer } from "node:stream/consumers";
import { type Command, Option } from "commander";
import type { Fork } from "../plan/fork/fork.js";
import { withSource } from "./read-cluster.js";
import { type ClusterFlags, withClusterFlags } from "./service.js";

interface PlanFlags extends ClusterFlags {
  from?: string;
  output: "text" | "json" | "markdown" | "html";
}

/** Marks each line of the command's output, so that its "deleted" is not taken for the real thing. */
function forkOutput(printable: (text: string) => string): (text: string) => void {
  let atLineStart = true;
  return (text) => {
    for (const piece of printable(text).split(/(?<=\n)/)) {
      process.stderr.write(atLineStart ? `fork | ${piece}` : piece);
      atLineStart = piece.endsWith("\n");
    }
  };
}

async function preview(typed: string[], flags: PlanFlags): Promise<void> {
  const [{ vet }, { exitCodeOf, planCommand }, { printable, textReport }, { markdownReport }, { endingOf }] =
    await Promise.all([
      import("../plan/command/vet.js"),
      import("../plan/plan.js"),
      import("../plan/report/text.js"),
      import("../plan/report/markdown.js"),
      import("../plan/report/wording.js"),
    ]);
  const vetted = vet(typed);
  const command = {
    ...vetted,
    context: vetted.context ?? flags.context,
    kubeconfig: vetted.kubeconfig ?? flags.kubeconfig,
  };
  const input = command.readsStandardInput ? await buffer(process.stdin) : Buffer.alloc(0);
  const options = {
    from: flags.from,
    kubeconfig: command.kubeconfig,
    context: command.context,
    namespaces: command.namespace ? [command.namespace] : [],
  };
  let played: Fork | undefined;
  const witness = flags.output === "html" ? (fork: Fork) => (played = fork) : undefined;
  const plan = await withSource(options, (source) =>
    planCommand(source, command, { input, onOutput: forkOutput(printable) }, witness),
  );
  const reports = {
    json: () => JSON.stringify(plan, null, 2),
    html: async () => (await import("../web/html-report.js")).htmlReport(plan, command, played),
    markdown: () => markdownReport(plan, endingOf(plan)),
    text: () =>
      `\n${textReport(plan, { colour: process.stdout.isTTY && process.stdout.hasColors(), ending: endingOf(plan) })}`,
  };
  console.log(await reports[flags.output]());
  process.exitCode = exitCodeOf(plan);
}

export function register(program: Command): void {
  const command = program
    .command("plan")
    .description("show what a kubectl or Helm command would do to every disk, without running it for real")
    .usage("[options] -- kubectl|helm ...")
    .argument("<command...>", "the command, as you would type it")
    .passThroughOptions()
    .option("--from <file>", "read a saved cluster in place of the live one")
    .addOption(
      new Option("-o, --output <format>", "the report's form")
        .choices(["text", "json", "markdown", "html"])
        .default("text"),
    )
    .addHelpText(
      "after",
      "\nExit status: 2 if a disk or snapshot is destroyed, doomed or at risk; else 3 if one is unknown;\nelse 1 for an error or a command that failed; else 0.",
    );
  withClusterFlags(command).action(preview);
}
