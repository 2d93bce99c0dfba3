import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { run, scratchFolder } from "../support/processes.js";

/** Types $TYPED and a Tab at an interactive shell, on a terminal of zsh's making, then has it echo the line. */
const AT_A_TERMINAL = String.raw`zmodload zsh/zpty
zpty shell $SHELL_COMMAND
zpty -w shell "$SETUP; echo RE''ADY"
zpty -r shell output '*READY*'
zpty -w shell "$TYPED"$'\t\x01'"echo GO''T "$'\x05'" EN''D"
zpty -r shell output '*GOT*END*'
zpty -d shell
print -r -- $output`;

async function tabAt(SHELL_COMMAND, SETUP, TYPED, cwd) {
  // Bash would save its history while the folder is being removed.
  const env = { SHELL_COMMAND, SETUP, TYPED, HOME: cwd, HISTFILE: "/dev/null", TERM: "xterm" };
  const { stdout } = await run("zsh", ["-fc", AT_A_TERMINAL], { cwd, env });
  return /GOT (.*) END/.exec(stdout)?.[1].split(" ").at(-1) ?? stdout;
}

const SHELLS = {
  bash: (typed, cwd) => tabAt("bash --norc -i", "source <(stowage completion bash)", typed, cwd),
  zsh: (typed, cwd) =>
    tabAt("zsh -fi", "bindkey -e; autoload compinit; compinit -uD; source <(stowage completion zsh)", typed, cwd),
  async fish(TYPED, cwd) {
    const script = "stowage completion fish | source; complete --do-complete $TYPED";
    const { stdout } = await run("fish", ["--no-config", "-c", script], { cwd, env: { TYPED, HOME: cwd } });
    return stdout.trim().split("\t")[0];
  },
};

describe.for(Object.keys(SHELLS))("%s", (shell) => {
  test.concurrent.for([
    ["stowage fix resc", "rescue"],
    ["stowage fix prune pvc/data --dest", "--destroy"],
    ["stowage plan --output=ma", "--output=markdown"],
    ["stowage doctor --from sav", "saved.json"],
  ])("completes `%s`", { timeout: 120_000 }, async ([typed, word], { onTestFinished }) => {
    const folder = await scratchFolder(onTestFinished);
    await writeFile(join(folder, "saved.json"), "");
    expect(await SHELLS[shell](typed, folder)).toBe(word);
  });
});
