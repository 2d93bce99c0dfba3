import { resourceOf } from "../kube/kinds.js";
import { printable } from "../kube/printable.js";
import { shellWord } from "../kube/shell.js";
import type { Fate } from "../verdict/verdict.js";
import { CONSENT, consentTo } from "./consent.js";
import type { Ruling } from "./judge.js";
import type { Loss } from "./losses.js";
import type { Write } from "./write.js";

/* What a requester is told. It names what is lost and how, and nothing that a doubt merely reaches. */

const MOST_NAMED = 4;
const MOST_STEPS = 6;
/** Past this many in one namespace, the annotation that is offered has a pattern for them. */
const MOST_LISTED = 12;
/** An API server cuts every warning to this length once they add up to 4,096 characters. */
const LONGEST_WARNING = 256;
const OUTCOMES: Partial<Record<Fate, string>> = {
  destroyed: "is destroyed",
  doomed: "will be destroyed",
  trashed: "goes into the trash",
  abandoned: "is left behind by its workload",
  "at-risk": "is put at risk",
};

function headOf({ name, outcome }: Loss): string {
  const size = "capacity" in outcome && outcome.capacity !== "0" ? ` (${outcome.capacity})` : "";
  return `${name}${size} ${OUTCOMES[outcome.fate]}`;
}

function fewOf<T>(items: T[], say: (item: T) => string, noun = "more"): string[] {
  const rest = items.length - MOST_NAMED;
  return rest > 1 ? [...items.slice(0, MOST_NAMED).map(say), `and ${rest} ${noun}`] : items.map(say);
}

function chainOf({ outcome: { because } }: Loss): string[] {
  const steps = because.map((step) => step.replace(/^the command /, "the request "));
  const told = steps.length > MOST_STEPS ? [...steps.slice(0, 2), "…", ...steps.slice(3 - MOST_STEPS)] : steps;
  return told.map((step, index) => `  ${index > 0 ? "→ " : ""}${step}`);
}

function patternsFor(losses: Loss[]): string[] {
  const names = [...new Set(losses.map(({ name }) => name))];
  const folderOf = (name: string): string => name.slice(0, name.indexOf("/") + 1);
  const counts = new Map<string, number>();
  for (const name of names) counts.set(folderOf(name), (counts.get(folderOf(name)) ?? 0) + 1);
  const isMany = (name: string): boolean => name.includes("/") && (counts.get(folderOf(name)) ?? 0) > MOST_LISTED;
  return [...new Set(names.map((name) => (isMany(name) ? `${folderOf(name)}*` : name)))];
}

function wayAhead({ is, kind, object: { metadata } }: Write, value: string): string[] {
  if (is === "created")
    return ["To go ahead on purpose, add this annotation to it:", `  ${CONSENT}: ${JSON.stringify(value)}`];
  const place = metadata.namespace ? ["-n", metadata.namespace] : [];
  const words = ["kubectl", "annotate", "--overwrite", ...place, `${resourceOf(kind)}/${metadata.name}`];
  return ["To go ahead on purpose, first run:", `  ${[...words, `${CONSENT}=${value}`].map(shellWord).join(" ")}`];
}

/** What is lost, in one line. */
export function summaryOf({ refused }: Ruling): string {
  return printable(fewOf(refused, headOf).join(", "));
}

export function refusalOf(ruling: Ruling, write: Write, nowMs: number): string[] {
  const { refused, voidConsents } = ruling;
  const told = (loss: Loss): string => `${headOf(loss)}${loss.passedOver ? `; ${loss.passedOver}` : ""}`;
  return [
    "this would lose data with no way back.",
    ...fewOf(refused, told),
    ...refused.slice(0, 1).flatMap(chainOf),
    ...voidConsents.slice(0, 1),
    ...wayAhead(write, consentTo(patternsFor(refused), nowMs)),
  ].map(printable);
}

export function warningOf(text: string): string {
  const line = [...printable(`stowage guard: ${text}`)];
  return line.length > LONGEST_WARNING ? `${line.slice(0, LONGEST_WARNING - 1).join("")}…` : line.join("");
}

export function warningsOf({ refused, passed, doubts }: Ruling): string[] {
  const why = ({ outcome }: Loss): string =>
    ["abandoned", "at-risk"].includes(outcome.fate) ? `, as ${outcome.because.at(-1)}` : "";
  const [doubt] = doubts;
  const more = doubts.length > 1 ? ` (and ${doubts.length - 1} more; see stowage plan)` : "";
  return [
    ...fewOf(refused, (loss) => `would refuse this: ${headOf(loss)}, with no way back`, "more with no way back"),
    ...refused.slice(0, 1).map((loss) =>
      chainOf(loss)
        .map((step) => step.trim())
        .join(" "),
    ),
    ...fewOf(passed, (loss) => `${headOf(loss)}${why(loss)}; ${loss.relief}`, "more that may pass"),
    ...(doubt ? [`cannot tell whether this costs data${more}: ${doubt.why}`] : []),
  ].map(warningOf);
}
