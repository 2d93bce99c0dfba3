import type { Command } from "commander";
import { aimed, type ExamineFlags, print, withExamineFlags, withSurvey } from "./examine.js";

export function register(program: Command): void {
  const command = program
    .command("explain")
    .description("tell the story of one claim, volume, pod, workload, class or node")
    .argument("<kind/name>", "such as pvc/data");
  withExamineFlags(command, "the object's namespace (default: the context's, or a file's only one)").action(
    (named: string, flags: ExamineFlags) =>
      withSurvey(flags, async (survey, defaultNamespace) => {
        const [{ explain }, { lookUp, onlyNamespaceOf, parseReference }, { storyText }] = await Promise.all([
          import("../doctor/explain.js"),
          import("../doctor/references.js"),
          import("../doctor/report.js"),
        ]);
        const namespace = flags.namespace ?? (flags.from && onlyNamespaceOf(survey)) ?? defaultNamespace;
        const told = explain(lookUp(parseReference(named, namespace), survey), survey);
        const story = { ...told, findings: await aimed(told.findings, flags) };
        print(flags, story, (colour) => storyText(story, colour));
      }),
  );
}
