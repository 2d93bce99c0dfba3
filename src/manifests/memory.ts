import { getHeapStatistics } from "node:v8";
import { UserError } from "../kube/errors.js";

const MIB = 2 ** 20;
/** The part of the heap that holds young objects and Stowage itself. */
const RESERVED_BYTES = 64 * MIB;
const BYTES_PER_CHARACTER = 2;

/** Each mark starts a value or an escape, for which the parser was measured to take up to about this many bytes. */
const COSTS = {
  JSON: { marks: [",", "{", "["], bytesPerMark: 120 },
  YAML: { marks: [",", "{", "[", "\n", ": ", "- ", "\\"], bytesPerMark: 220 },
};

function countOf(mark: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at + 1)) count++;
  return count;
}

/** Refuses a text that is likely to fill the heap when it is parsed, since Node would then abort. */
export function checkFitsHeap(text: string, format: keyof typeof COSTS, sourceName: string): void {
  const { marks, bytesPerMark } = COSTS[format];
  const bytesFor = (markCount: number): number =>
    RESERVED_BYTES + text.length * BYTES_PER_CHARACTER + markCount * bytesPerMark;
  const limitBytes = getHeapStatistics().heap_size_limit;
  if (bytesFor(text.length) <= limitBytes) return;
  const neededBytes = bytesFor(marks.reduce((sum, mark) => sum + countOf(mark, text), 0));
  if (neededBytes <= limitBytes) return;
  // Twice as much leaves room to work with the objects.
  const advisedMib = Math.ceil((2 * neededBytes) / MIB);
  throw new UserError(
    `${sourceName}: it is too large to read as ${format} in Node's heap of ${Math.round(limitBytes / MIB)} MiB; ` +
      `set NODE_OPTIONS=--max-old-space-size=${advisedMib}`,
  );
}
