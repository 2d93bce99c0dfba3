import { styleText } from "node:util";
import { type Fate, isGrave, type Preview, type SnapshotFate, sizeOf, type VolumeFate, wayBackOf } from "../preview.js";
import { caveatsOf, summaryOf } from "./wording.js";

type Style = Parameters<typeof styleText>[0];
type Paint = (style: Style, text: string) => string;

/** Names and messages come from the cluster, and must not be able to move the cursor or change colours. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, "\uFFFD");
}

function styleOf(fate: Fate): Style {
  if (isGrave(fate)) return ["bold", "red"];
  return fate === "unknown" ? ["bold", "yellow"] : "cyan";
}

function block(outcome: VolumeFate | SnapshotFate, paint: Paint): string {
  const heading =
    "snapshot" in outcome
      ? [`snapshot ${outcome.snapshot}`]
      : [outcome.claim ?? `volume ${outcome.name}`, sizeOf(outcome), wayBackOf(outcome)];
  const link = outcome.fate === "unknown" || outcome.fate === "changed" ? "" : "→ ";
  const details = [
    ...outcome.because.map((step, index) => (index === 0 ? step : link + step)),
    ...(outcome.toKeep ? [`To keep it, first run: ${outcome.toKeep}`, ...caveatsOf(outcome)] : []),
  ];
  const title = `${paint(styleOf(outcome.fate), outcome.fate.toUpperCase().padEnd(9))}  ${printable(heading.join("   ").trimEnd())}`;
  return [title, ...details.map((line) => `  ${printable(line)}`)].join("\n");
}

function blocks({ volumes, snapshots }: Preview["anyway"], paint: Paint): string[] {
  const [grave, mild] = [volumes.filter(({ fate }) => isGrave(fate)), volumes.filter(({ fate }) => !isGrave(fate))];
  return [...grave, ...snapshots, ...mild].map((outcome) => block(outcome, paint));
}

export function textReport(preview: Preview, { colour, ending }: { colour: boolean; ending?: string }): string {
  const paint: Paint = (style, text) => (colour ? styleText(style, text, { validateStream: false }) : text);
  const list = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [[paint("bold", title), ...lines.map((line) => `  ${printable(line)}`)].join("\n")] : [];
  const anyway = blocks(preview.anyway, paint);
  const told = new Set(preview.volumes.flatMap(({ fate, because }) => (fate === "unknown" ? because : [])));
  return [
    ...blocks(preview, paint),
    ...list(
      "Warnings",
      preview.warnings.map(({ message }) => message),
    ),
    ...list(
      "What this preview cannot tell",
      preview.limits.filter((limit) => !told.has(limit)),
    ),
    ...(anyway.length > 0 ? [paint("bold", "With or without this command:"), ...anyway] : []),
    ...(ending ? [printable(ending)] : []),
    paint("bold", summaryOf(preview)),
  ].join("\n\n");
}
