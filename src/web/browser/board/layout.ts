import { type Graph, RANK } from "../../map/graph.js";
import type { Card, LinkType } from "../../shapes.js";

export interface Metrics {
  cardHeight: number;
  rowHeight: number;
  /** Zero leaves the namespaces' headings out. */
  headingHeight: number;
}

export interface Row {
  top: number;
  heading?: string;
  ids: string[];
}

export interface Place {
  column: number;
  row: number;
  top: number;
}

export interface Layout {
  metrics: Metrics;
  columns: string[];
  rows: Row[];
  places: Map<string, Place>;
  height: number;
}

const COLUMNS = ["Workloads", "Pods", "Claims", "Volumes", "Disks"];
export const ROOMY: Metrics = { cardHeight: 68, rowHeight: 84, headingHeight: 36 };
export const COMPACT: Metrics = { cardHeight: 42, rowHeight: 52, headingHeight: 0 };

/** A card lines up with the parent that has the firmest hold on it. */
const FIRMEST_FIRST: LinkType[] = [
  "binding",
  "reservation",
  "stale",
  "request",
  "mount",
  "owner",
  "template",
  "backing",
  "copy",
];
const MARGIN = 10;

/** Lays each chain out along a row, with its branches on the rows below, so that few links cross. */
export function layoutOf(graph: Graph, metrics: Metrics, only?: ReadonlySet<string>): Layout {
  const branches = new Map<string | undefined, Card[]>();
  for (const card of graph.cards.values()) {
    if (RANK[card.type] >= COLUMNS.length || (only && !only.has(card.id))) continue;
    const [firmest] = graph
      .above(card.id)
      .filter(({ parent }) => !only || only.has(parent))
      .sort((a, b) => FIRMEST_FIRST.indexOf(a.type) - FIRMEST_FIRST.indexOf(b.type));
    if (!branches.get(firmest?.parent)?.push(card)) branches.set(firmest?.parent, [card]);
  }

  const layout: Layout = { metrics, columns: COLUMNS, rows: [], places: new Map(), height: MARGIN };
  const addRow = (height: number, heading?: string): Row => {
    const row = { top: layout.height, heading, ids: [] };
    layout.rows.push(row);
    layout.height += height;
    return row;
  };
  const place = (card: Card, row: Row): void => {
    const column = Math.floor(RANK[card.type]);
    row.ids.push(card.id);
    layout.places.set(card.id, { column, row: layout.rows.length - 1, top: row.top });
    const children = branches.get(card.id) ?? [];
    const inLine = children.find(({ type }) => Math.floor(RANK[type]) > column);
    if (inLine) place(inLine, row);
    for (const child of children) if (child !== inLine) place(child, addRow(metrics.rowHeight));
  };
  let namespace: string | undefined;
  for (const root of branches.get(undefined) ?? []) {
    if (metrics.headingHeight > 0 && namespace !== (root.namespace ?? ""))
      addRow(metrics.headingHeight, root.namespace ?? "No namespace");
    namespace = root.namespace ?? "";
    place(root, addRow(metrics.rowHeight));
  }
  return layout;
}

/** Leaves out the columns on the left that hold nothing. */
export function trimmed(layout: Layout): Layout {
  const first = Math.min(...Array.from(layout.places.values(), ({ column }) => column));
  const places = new Map(Array.from(layout.places, ([id, place]) => [id, { ...place, column: place.column - first }]));
  return { ...layout, columns: layout.columns.slice(first), places };
}
