import { UserError } from "../kube/errors.js";
import type { Source, SourceOptions } from "./reading.js";

export type { Source, SourceOptions };

/** Reads a live cluster, with gets and lists alone, or a saved file. Close it when done. */
export async function openSource(options: SourceOptions): Promise<Source> {
  if (options.from === undefined) return (await import("./live-source.js")).readLive(options);
  if (options.from === "") throw new UserError("--from needs the name of a file");
  return (await import("./file-source.js")).readFile(options.from, options.context);
}
