const LONGEST = 300;

/** A program's error on one short line. Go's errors grow from the right, so the end is what is kept. */
export function complaintIn(stderr: string): string {
  const text = stderr
    .split("\n")
    .filter((line) => !/^(# Warning|WARNING|level=WARN|Use --debug)/.test(line))
    .join(" ")
    .replace(/^\s*(Error:|✗)/, "")
    .replace(/\/work\/repo\/?|(\.\/)?\brepo\//g, "")
    .replace(/\/\/[^/\s]*@/g, "//")
    .replace(/\s+/g, " ")
    .trim();
  return text.length > LONGEST ? `…${text.slice(-LONGEST)}` : text || "it gave no reason";
}
