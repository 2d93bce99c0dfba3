import { spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Plan } from "../../src/actions/plan.js";
import { messageOf } from "../../src/kube/errors.js";
import { printable } from "../../src/kube/printable.js";
import { markdownReport } from "../../src/report/markdown.js";
import { sarifReport } from "../../src/report/sarif.js";
import { summaryOf } from "../../src/report/wording.js";
import { keepComment } from "./comment.js";

/* The GitHub Action: one preview, as a comment, the job's summary and SARIF. */

const STOWAGE = fileURLToPath(new URL("../../dist/stowage.js", import.meta.url));
const { INPUT_TOKEN: token = "", ...env } = process.env;

/** The runner obeys commands that it finds in a log, and a pull request's text must not become one. */
function say(level: "notice" | "warning" | "error", text: string): void {
  console.log(`::${level}::${printable(text).replaceAll("%", "%25").replaceAll("##[", "## [")}`);
}

function refuse(why: string): never {
  say("error", why);
  process.exit(1);
}

const { pull_request: pull } = JSON.parse(readFileSync(env.GITHUB_EVENT_PATH ?? "", "utf8"));
if (!pull) refuse("This action is for the events of a pull request.");
if (env.INPUT_FAIL_ON !== "doubt" && env.INPUT_FAIL_ON !== "loss") refuse("fail-on takes doubt or loss.");

const flags = (env.INPUT_FLAGS ?? "").split("\n").flatMap((line) => line.trim() || []);
const words = ["plan", `--gitops=${env.INPUT_PATH}`, `--base=${pull.base.sha}`, ...flags, "--output=json"];
const { status, stdout, stderr } = spawnSync(process.execPath, [STOWAGE, ...words], {
  cwd: env.GITHUB_WORKSPACE,
  env,
  encoding: "utf8",
  maxBuffer: 2 ** 28,
});
const plan: Plan | undefined = status !== null && stdout.startsWith("{") ? JSON.parse(stdout) : undefined;
say(plan ? "notice" : "error", plan ? summaryOf(plan) : stderr);

// The comment on an earlier push must not go on saying that all is well.
const report = plan
  ? markdownReport(plan, plan.command)
  : "### Stowage: the preview did not run\n\n**Cannot tell** whether this is safe. The job's log says why.";
const text = `${report}\n\nFor commit ${pull.head.sha}.\n`;
appendFileSync(env.GITHUB_STEP_SUMMARY ?? "", text);
appendFileSync(env.GITHUB_OUTPUT ?? "", `status=${status ?? 1}\n`);
if (plan) {
  const sarif = join(mkdtempSync(join(env.RUNNER_TEMP ?? "", "stowage-")), "plan.sarif");
  writeFileSync(sarif, sarifReport(plan, plan.command));
  appendFileSync(env.GITHUB_OUTPUT ?? "", `sarif=${sarif}\n`);
}

const thread = { api: env.GITHUB_API_URL ?? "", repository: env.GITHUB_REPOSITORY ?? "", number: pull.number, token };
await keepComment(thread, env.INPUT_NAME ?? "", text).catch((error) =>
  say(
    "warning",
    `No comment was left (${messageOf(error)}). A fork's token cannot write one. The job's summary has the report.`,
  ),
);
process.exitCode = Number(status !== 0 && !(status === 3 && env.INPUT_FAIL_ON === "loss"));
