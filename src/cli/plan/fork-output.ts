import { printableLines } from "../../kube/printable.js";

/** Marks each line of a command's output, so that its "deleted" is not taken for the real thing. */
export function forkOutput(): (text: string) => void {
  let atLineStart = true;
  return (text) => {
    for (const piece of printableLines(text).split(/(?<=\n)/)) {
      process.stderr.write(atLineStart ? `fork | ${piece}` : piece);
      atLineStart = piece.endsWith("\n");
    }
  };
}
