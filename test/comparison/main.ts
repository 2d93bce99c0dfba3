import { Option, program } from "commander";
import pLimit from "p-limit";
import { CONTROL_PLANE, requirePrograms } from "../../tools/programs.js";
import { CONTROLLERS } from "./controllers.js";
import { show } from "./differences.js";
import { startKubernetes } from "./kubernetes.js";
import { describe, type Operation } from "./operation.js";
import { type Outcome, play } from "./play.js";
import { isGlobal, Sequence } from "./sequence.js";

const { runs, from, seed, atOnce, reruns, shrink, without } = program
  .name("npm run compare --")
  .description("Runs random API operations on real Kubernetes and on Stowage. Exits with 1 if they differ unexplained.")
  .option("--runs <count>", "how many seeds to run", Number, 1000)
  .option("--from <seed>", "the first seed", Number, 1)
  .option("--seed <seeds...>", "replay these seeds, and print their operations")
  .option("--at-once <count>", "how many sequences share the real cluster", Number, 32)
  .option("--reruns <count>", "how often a sequence that differs runs again, to tell a race", Number, 4)
  .option("--shrink", "cut each sequence that differs down to the operations that it needs")
  .addOption(
    new Option("--without <controller>", "leave one out of Stowage, to see the comparison fail").choices(
      Object.keys(CONTROLLERS),
    ),
  )
  .parse()
  .opts();
const seeds: number[] = seed?.map(Number) ?? Array.from({ length: runs }, (_, index) => from + index);
if (seeds.length === 0 || ![...seeds, atOnce, reruns].every(Number.isSafeInteger) || atOnce < 1)
  program.error("error: counts and seeds are whole numbers, and at least one sequence must run");

// Leaving by `exit` ends the control plane too.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

requirePrograms(CONTROL_PLANE);

const RERUNS_AT_ONCE = 8;
const startMs = performance.now();
const kubernetes = await startKubernetes();
const [shared, alone] = [pLimit(atOnce), pLimit(1)];

function run(chosen: number, operations?: Operation[]): Promise<Outcome> {
  const [sequence, rest] = [new Sequence(chosen), operations?.slice()];
  const source = (settled) => (rest ? rest.shift() : sequence.next(settled));
  return (isGlobal(chosen) ? alone : shared)(() => play(kubernetes, source, { isGlobal: isGlobal(chosen), without }));
}

function failureOf({ fault, unexplained }: Outcome): string | undefined {
  return fault ?? unexplained[0]?.path.join(" › ");
}

async function shrunk(chosen: number, outcome: Outcome): Promise<Outcome> {
  let best = outcome;
  for (let index = best.steps.length - 2; index >= 0; index = Math.min(index, best.steps.length - 1) - 1) {
    const attempt = await run(chosen, best.steps.map(({ operation }) => operation).toSpliced(index, 1));
    if (failureOf(attempt) === failureOf(outcome)) best = attempt;
  }
  return best;
}

function print(chosen: number, { steps, unexplained, fault }: Outcome): void {
  console.log(`\nseed ${chosen}`);
  for (const { operation, answer } of steps) console.log(`  ${answer.code} ${describe(operation)}`);
  for (const line of fault ? [fault] : unexplained.map(show)) console.log(`  ✗ ${line}`);
}

function tally(title: string, names: string[]): void {
  const counts = [...new Set(names)].sort().map((name) => `${name} ${names.filter((each) => each === name).length}`);
  console.log(`${title}: ${counts.join(", ") || "none"}`);
}

const outcomes = new Map<number, Outcome>();
await Promise.all(
  seeds.map(async (chosen) => {
    const outcome = await run(chosen);
    outcomes.set(chosen, outcome);
    if (failureOf(outcome)) console.error(`seed ${chosen} differs: ${outcome.fault ?? show(outcome.unexplained[0])}`);
    if (outcomes.size % 100 === 0) console.error(`${outcomes.size} of ${seeds.length}`);
  }),
);

// Kubernetes does not always do the same. A sequence that it once plays as Stowage does, from end to end, was a race.
shared.concurrency = Math.min(atOnce, RERUNS_AT_ONCE);
const races: string[] = [];
await Promise.all(
  Array.from(outcomes, async ([chosen, first]) => {
    let outcome = first;
    for (let rerun = 0; rerun < reruns && failureOf(outcome) && !outcome.fault; rerun++) outcome = await run(chosen);
    outcomes.set(chosen, outcome);
    if (failureOf(first) && !failureOf(outcome)) races.push(`seed ${chosen}: ${failureOf(first)}`);
    if (failureOf(outcome) || seed)
      print(chosen, shrink && failureOf(outcome) ? await shrunk(chosen, outcome) : outcome);
  }),
);
await kubernetes.stop();

const all = [...outcomes.values()];
const steps = all.flatMap((outcome) => outcome.steps);
const failed = seeds.filter((chosen) => failureOf(outcomes.get(chosen)));
const accepted = steps.filter(({ answer }) => answer.code < 300).length;
console.log(`\n${seeds.length} sequences in ${Math.round((performance.now() - startMs) / 1000)} s`);
console.log(`${steps.length} operations: ${accepted} accepted, ${steps.length - accepted} refused`);
tally(
  "Verbs",
  steps.map(({ operation }) => operation.verb),
);
tally(
  "Refusals",
  steps.flatMap(({ answer }) => (answer.code < 300 ? [] : (answer.reason ?? `${answer.code}`))),
);
tally(
  "Sequences that reached",
  all.flatMap(({ phases }) => [...phases]),
);
tally(
  "Sequences with an explained difference",
  all.flatMap(({ explained }) => [...explained]),
);
console.log([`Races: ${races.length}`, ...races].join("\n  "));
console.log(`Unexplained: ${failed.length}${failed.length > 0 ? ` (seeds ${failed.join(" ")})` : ""}`);
process.exitCode = failed.length > 0 ? 1 : 0;
