import { type Preview, type SnapshotFate, sizeOf, type VolumeFate, wayBackOf } from "../preview.js";
import { caveatsOf, summaryOf } from "./wording.js";

/** Text that stays text, even in a table: no markup, link, mention or line break. */
function plain(text: string): string {
  return text
    .replace(/\s+/g, " ")
    .replace(/[\\`*_[\]<>|~&@#!]|:(?=\/\/)/g, (character) => `&#${character.charCodeAt(0)};`);
}

function row(outcome: VolumeFate | SnapshotFate): string {
  const [what, size, wayBack] =
    "snapshot" in outcome
      ? [`snapshot ${outcome.snapshot}`, "", ""]
      : [outcome.claim ?? `volume ${outcome.name}`, sizeOf(outcome), wayBackOf(outcome)];
  const why = [outcome.because.join(" → "), wayBack].filter(Boolean).join("; ");
  return `| **${outcome.fate}** | ${[what, size, why].map(plain).join(" | ")} |`;
}

function table({ volumes, snapshots }: Preview["anyway"]): string[] {
  const rows = [...volumes, ...snapshots].map(row);
  return rows.length > 0 ? [["| Fate | What | Size | Why |", "| --- | --- | --- | --- |", ...rows].join("\n")] : [];
}

function section(title: string, body: string[]): string[] {
  return body.length > 0 ? [`**${title}**`, body.join("\n")] : [];
}

export function markdownReport(preview: Preview, ending?: string): string {
  const precautions = [...preview.volumes, ...preview.snapshots].flatMap((outcome) =>
    outcome.toKeep ? [outcome.toKeep, ...caveatsOf(outcome).map((caveat) => `# ${caveat}`)] : [],
  );
  return [
    `### Stowage: ${summaryOf(preview)}`,
    ...(ending ? [plain(ending)] : []),
    ...table(preview),
    ...section(
      "To keep them, first run",
      precautions.map((line) => `    ${line.replace(/\s+/g, " ")}`),
    ),
    ...section(
      "Warnings",
      preview.warnings.map(({ message }) => `- ${plain(message)}`),
    ),
    ...section(
      "What this preview cannot tell",
      preview.limits.map((limit) => `- ${plain(limit)}`),
    ),
    ...section("With or without this command", table(preview.anyway)),
  ].join("\n\n");
}
