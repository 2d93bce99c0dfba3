import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import { hasCode, messageOf, UserError } from "../kube/errors.js";
import { withSource } from "./read-cluster.js";
import { type ClusterFlags, withClusterFlags } from "./service.js";

export function register(program: Command): void {
  const command = program
    .command("export")
    .description("save what plan and doctor need of a cluster to one JSON file, without its Secrets")
    .argument("[file]", "where to save it (default: standard output)")
    .option("--redact", "also hide ConfigMap values, environment values, arguments and annotations")
    .option("--from <file>", "read a saved cluster in place of the live one, to redact it");
  withClusterFlags(command).action(
    async (file: string | undefined, flags: ClusterFlags & { redact?: boolean; from?: string }) => {
      const { exportOf } = await import("../plan/export.js");
      await withSource({ ...flags, events: true }, async (source) => {
        const destination = file && file !== "-" ? createWriteStream(file, { mode: 0o600 }) : process.stdout;
        await pipeline(exportOf(source, { redact: flags.redact ?? false }), destination).catch((error) => {
          throw new UserError(
            `cannot write ${file ?? "the output"}: ${hasCode(error, "ENOENT") ? "its folder does not exist" : messageOf(error)}`,
          );
        });
        const { denied } = source.coverage.record;
        if (denied.length > 0)
          console.error(`stowage: these could not be read in full, and the file says so: ${denied.join(", ")}`);
      });
    },
  );
}
