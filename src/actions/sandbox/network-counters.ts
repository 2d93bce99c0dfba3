/** The files in which the kernel counts, for a sandbox's own network, the packets that had nowhere to go. */
export const COUNTER_FILES = "/proc/net/snmp /proc/net/snmp6";

const COUNTERS = ["Ip:OutNoRoutes", "Tcp:AttemptFails", "Udp:NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts"];

/** How often a sandbox has tried to reach what it was not handed, by the text of those files. A program may hide that it failed, but not this. */
export function failedAttemptsIn(text: string): number {
  const rows = text.split("\n").map((line) => line.trim().split(/\s+/));
  // One file has a row of names above each row of values, and the other a name and a value in each row.
  const counts = rows.flatMap(([title = "", ...cells], index): [string, string | undefined][] =>
    title.endsWith(":")
      ? cells.map((name, column) => [title + name, rows[index + 1]?.[column + 1]])
      : [[title, cells[0]]],
  );
  return counts.reduce((sum, [name, value]) => sum + (COUNTERS.includes(name) ? Number(value) : 0), 0);
}
