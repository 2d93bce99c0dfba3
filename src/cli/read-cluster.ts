import type { Source, SourceOptions } from "../plan/source.js";
import type { ListProgress } from "../remote/listing.js";

const BAR_WIDTH = 24;

function progressLine({ kind, loaded, remaining = 0 }: ListProgress): string {
  const filled = Math.round((BAR_WIDTH * loaded) / (loaded + remaining || 1));
  return `[${"#".repeat(filled).padEnd(BAR_WIDTH)}] reading ${kind.plural}: ${loaded} of ${loaded + remaining}`;
}

/** Reads a cluster or a saved file, with a progress bar on a terminal, and closes it after `use`. */
export async function withSource<T>(options: SourceOptions, use: (source: Source) => Promise<T>): Promise<T> {
  const { openSource } = await import("../plan/source.js");
  let reading = process.stderr.isTTY;
  const show = (line: string): unknown => reading && process.stderr.write(`\r\x1b[K${line}`);
  const source = await openSource({ ...options, onProgress: (progress) => show(progressLine(progress)) }).finally(
    () => {
      show("");
      reading = false;
    },
  );
  try {
    return await use(source);
  } finally {
    source.close();
  }
}
