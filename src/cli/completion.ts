import { Argument, type Command } from "commander";

const SHELLS = ["bash", "zsh", "fish"] as const;
export type Shell = (typeof SHELLS)[number];

export function register(program: Command): void {
  program
    .command("completion")
    .description("print the script that makes a shell complete these commands")
    .addArgument(new Argument("<shell>", "which shell").choices(SHELLS))
    .action(async (shell: Shell) => (await import("./completion-scripts.js")).printScript(shell));
  // What the scripts, and kubectl, run at each Tab.
  program
    .command("complete [words...]", { hidden: true })
    .action(async (words: string[]) => console.log((await import("./completion-answers.js")).answerTo(program, words)));
}
