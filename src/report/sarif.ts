import { createHash } from "node:crypto";
import { printable } from "../kube/printable.js";
import { type AnyFate, allOf, isGrave, type Place, type StatedDoubt, type Verdict } from "../verdict/verdict.js";
import { type CommandEnding, endingOf, nameOf, reachOf } from "./wording.js";

/* SARIF 2.1.0, which code hosts show beside the lines of a change. */

const RULES = {
  destroyed: "Data is destroyed",
  doomed: "Data is destroyed once something that it waits for happens",
  trashed: "A disk goes into the trash",
  abandoned: "A workload no longer sees its data",
  "at-risk": "Data is put at risk",
  doubt: "The preview cannot tell whether data is lost",
  failure: "The change fails before its end",
};

interface Result {
  rule: string;
  level: "error" | "warning";
  /** Stays the same from one push to the next. */
  subject: string;
  text: string;
  at?: Place;
  accepted?: string;
}

/** In a message, square brackets make a link and braces a placeholder. */
function plain(text: string): string {
  return printable(text)
    .replace(/[\\[\]]/g, "\\$&")
    .replace(/[{}]/g, "$&$&");
}

function ofFate(outcome: AnyFate): Result {
  const { fate, because, waitsFor = [], at, accepted } = outcome;
  const waiting = waitsFor.length > 0 ? ` It waits for ${waitsFor.join(", then for ")}.` : "";
  const subject = nameOf(outcome);
  return {
    rule: fate,
    level: "error",
    subject,
    text: `${subject} is ${fate}: ${because.join(" → ")}.${waiting}`,
    at,
    accepted,
  };
}

function ofDoubt(doubt: StatedDoubt): Result {
  const { why, at } = doubt;
  const text = `Cannot tell: ${why}${reachOf(doubt) ? ` (${reachOf(doubt)})` : ""}.`;
  return { rule: "doubt", level: "warning", subject: why, text, at };
}

function locationOf({ at, subject }: Result): object {
  if (!at) return { logicalLocations: [{ name: printable(subject) }] };
  const uri = at.file.split("/").map(encodeURIComponent).join("/");
  return { physicalLocation: { artifactLocation: { uri, uriBaseId: "%SRCROOT%" }, region: { startLine: at.line } } };
}

export function sarifReport(verdict: Verdict, command?: CommandEnding): string {
  const ending = command && endingOf(command);
  const results: Result[] = [
    ...allOf(verdict).flatMap((outcome) => (isGrave(outcome.fate) ? ofFate(outcome) : [])),
    ...verdict.doubts.map(ofDoubt),
    ...(ending
      ? [{ rule: "failure", level: "warning" as const, subject: "the change", text: ending, at: command.at }]
      : []),
  ];
  const run = {
    tool: {
      driver: {
        name: "Stowage",
        rules: Object.entries(RULES).map(([id, text]) => ({ id, shortDescription: { text } })),
      },
    },
    results: results.map((result) => ({
      ruleId: result.rule,
      level: result.level,
      message: { text: plain(result.text) },
      locations: [locationOf(result)],
      partialFingerprints: { "subject/v1": createHash("sha256").update(result.subject).digest("hex") },
      ...(result.accepted !== undefined && {
        suppressions: [{ kind: "external", justification: printable(result.accepted) }],
      }),
    })),
  };
  return JSON.stringify({ version: "2.1.0", runs: [run] }, null, 2);
}
