import { spawnSync } from "node:child_process";
import { mkdtemp } from "node:fs/promises";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { removeTree } from "../../../src/files/trees.js";
import { compare } from "./compare.js";
import { compareCommits } from "./compare-commits.js";

/*
 * npm run test:argocd -- [--commits] [--cases 100] [--seed 1] [--method label]
 * compares previews with what Argo CD's own controller then does.
 */

const text = (fallback) => ({ type: "string", default: fallback });
const { values } = parseArgs({
  options: {
    cases: text("100"),
    seed: text("1"),
    method: { type: "string" },
    commits: { type: "boolean" },
    inside: { type: "boolean" },
  },
});
const [count, firstSeed] = [Number(values.cases), Number(values.seed)];
if (![count, firstSeed].every((number) => Number.isInteger(number) && number > 0)) {
  console.error("--cases and --seed take a whole number above 0");
  process.exit(1);
}
if (![undefined, "annotation", "label"].includes(values.method)) {
  console.error("--method takes annotation or label");
  process.exit(1);
}

// The controller opens its metrics port on every address, so all runs where loopback is the only one.
if (!values.inside) {
  await import("./install.js");
  const flags = process.getuid() === 0 ? ["--net"] : ["--net", "--map-root-user"];
  const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1), "--inside"];
  const { status, error } = spawnSync(
    "unshare",
    [...flags, "sh", "-c", 'ip link set lo up && exec "$@"', "-", ...again],
    { stdio: "inherit" },
  );
  if (error) console.error(`This needs Linux and unshare: ${error.message}`);
  process.exit(status ?? 1);
}
if (Object.keys(networkInterfaces()).some((name) => name !== "lo")) {
  console.error("--inside is for a network namespace that has only loopback");
  process.exit(1);
}

const seeds = Array.from({ length: count }, (_, index) => firstSeed + index);
const results = [];
for (const [parity, method] of ["annotation", "label"].entries()) {
  const own = seeds.filter((seed) => (values.method ? values.method === method : seed % 2 === parity));
  if (own.length === 0) continue;
  const folder = await mkdtemp(join(tmpdir(), "stowage-argocd-"));
  const round = await (values.commits ? compareCommits : compare)(folder, method, own);
  const wrong = round.filter(({ faults }) => faults.length > 0);
  for (const { name, kind, command, faults } of wrong)
    console.log([`${name}, ${kind}: ${command.join(" ")}`, ...faults].join("\n  "));
  if (wrong.length > 0) console.log(`The repository and the log are in ${folder}`);
  else await removeTree(folder);
  results.push(...round);
}

const tally = (cases) => ({
  cases: cases.length,
  "lost a disk": cases.filter(({ lost }) => lost > 0).length,
  "with a doubt": cases.filter(({ isDoubted }) => isDoubted).length,
  disagree: cases.filter(({ faults }) => faults.length > 0).length,
});
const kinds = [...new Set(results.map(({ kind }) => kind))].sort();
console.table({
  ...Object.fromEntries(kinds.map((kind) => [kind, tally(results.filter((each) => each.kind === kind))])),
  all: tally(results),
});
process.exitCode = tally(results).disagree > 0 ? 1 : 0;
