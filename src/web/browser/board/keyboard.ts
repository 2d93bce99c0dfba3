import type { Layout, Row } from "./layout.js";

/** The card that a key leads to: along the row, or to the nearest one on another row. */
export function neighbourOf({ rows, places }: Layout, id: string, key: string): string | undefined {
  const from = places.get(id);
  if (!from) return undefined;
  const ids = rows[from.row]?.ids ?? [];
  const distance = (other: string): number => Math.abs((places.get(other)?.column ?? 0) - from.column);
  const nearestIn = (row: Row | undefined): string | undefined =>
    row?.ids.toSorted((a, b) => distance(a) - distance(b))[0];
  const moves: Record<string, () => string | undefined> = {
    ArrowRight: () => ids[ids.indexOf(id) + 1],
    ArrowLeft: () => ids[ids.indexOf(id) - 1],
    ArrowDown: () => nearestIn(rows[from.row + 1]),
    ArrowUp: () => nearestIn(rows[from.row - 1]),
    Home: () => nearestIn(rows[0]),
    End: () => nearestIn(rows.at(-1)),
  };
  return moves[key]?.();
}
