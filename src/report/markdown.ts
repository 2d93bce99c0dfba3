import { printable } from "../kube/printable.js";
import { allOf, type Fates, isGrave, type Verdict } from "../verdict/verdict.js";
import { type Group, groupsOf } from "./groups.js";
import { downtimesOf, sentenceOf } from "./outage.js";
import {
  type CommandEnding,
  caveatsOf,
  endingOf,
  headlineOf,
  keptBy,
  nameOf,
  notesOf,
  reachOf,
  sizeOf,
  summaryOf,
  wayBackOf,
} from "./wording.js";

/** Of disks that are not lost. A comment on a pull request has little room. */
const MOST_ROWS = 10;

/** Text that stays text, even in a table: no markup, link, mention or line break. */
function plain(text: string): string {
  return printable(text).replace(/[\\`*_[\]<>|~&@#!]|:(?=\/\/)/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** The chain stands once, in the first row of its group. */
function rowsOf({ outcomes, chain, waitsFor }: Group): string[] {
  const [{ fate, accepted }] = outcomes;
  const shown = isGrave(fate) ? outcomes : outcomes.slice(0, MOST_ROWS);
  const story = [
    chain.join(fate === "unknown" ? "; " : " → "),
    waitsFor.length > 0 && `waits for ${waitsFor.join(", then for ")}`,
    accepted !== undefined && `accepted: ${accepted}`,
  ];
  const cells = shown.map((outcome, index) => {
    const [size, wayBack] =
      "disk" in outcome ? [sizeOf(outcome), wayBackOf(outcome)] : ["", "snapshot" in outcome ? wayBackOf(outcome) : ""];
    return [nameOf(outcome), size, [...(index === 0 ? story : ["as above"]), wayBack].filter(Boolean).join("; ")];
  });
  const rest = outcomes.length > shown.length ? [[`${outcomes.length - shown.length} more`, "", "as above"]] : [];
  return [...cells, ...rest].map((each) => `| **${fate}** | ${each.map(plain).join(" | ")} |`);
}

function table(fates: Fates): string[] {
  const rows = groupsOf(allOf(fates))
    .sort((a, b) => Number(isGrave(b.outcomes[0].fate)) - Number(isGrave(a.outcomes[0].fate)))
    .flatMap(rowsOf);
  return rows.length > 0 ? [["| Fate | What | Size | Why |", "| --- | --- | --- | --- |", ...rows].join("\n")] : [];
}

function section(title: string, body: string[]): string[] {
  return body.length > 0 ? [`**${title}**`, body.join("\n")] : [];
}

function bullets(lines: string[]): string[] {
  return lines.map((line) => `- ${plain(line)}`);
}

export function markdownReport(verdict: Verdict, command?: CommandEnding): string {
  const { toKeep, doubts, warnings, reliedOn, anyway, outage } = verdict;
  const ending = command && endingOf(command);
  const precaution = toKeep ? [toKeep, ...caveatsOf(verdict).map((caveat) => `# ${caveat}`)] : [];
  return [
    `### Stowage: ${plain(summaryOf(verdict))}`,
    ...(headlineOf(verdict, command) === "Cannot tell" ? ["**Cannot tell** whether this is safe."] : []),
    ...(ending ? [plain(ending)] : []),
    ...table(verdict),
    ...section(
      `To keep ${plain(keptBy(verdict))}, first run`,
      precaution.map((line) => `    ${printable(line)}`),
    ),
    ...section("What is down", bullets((outage ? downtimesOf(outage) : []).map(sentenceOf))),
    ...section("Warnings", bullets(warnings.map(({ message }) => message))),
    ...section(
      "What this preview cannot tell",
      bullets([
        ...doubts.map((doubt) => (reachOf(doubt) ? `${doubt.why} (${reachOf(doubt)})` : doubt.why)),
        ...notesOf(verdict),
      ]),
    ),
    ...section("Relied on", bullets(reliedOn)),
    ...section("With or without this command", table(anyway)),
  ].join("\n\n");
}
