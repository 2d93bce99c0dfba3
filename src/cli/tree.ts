import type { Command } from "commander";
import { type ExamineFlags, print, withExamineFlags, withSurvey } from "./examine.js";

export function register(program: Command): void {
  const command = program
    .command("tree")
    .description("show workload → pod → claim → volume → node, with what would delete each");
  withExamineFlags(command, "only this namespace (default: all)").action((flags: ExamineFlags) =>
    withSurvey(flags, async (survey) => {
      const [{ treeOf, treeText }, { requireSightOf }] = await Promise.all([
        import("../doctor/tree.js"),
        import("../doctor/references.js"),
      ]);
      requireSightOf(flags.namespace, survey);
      const roots = treeOf(survey, flags.namespace);
      print(flags, { roots }, () => treeText(roots));
    }),
  );
}
