import { type Edge, type Graph, RANK } from "../../map/graph.js";
import type { Card, LinkType } from "../../shapes.js";

export interface Metrics {
  cardHeight: number;
  rowHeight: number;
  /** Zero leaves the namespaces' headings out. */
  headingHeight: number;
}

export interface Row {
  top: number;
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
  /** The stretch of rows of each namespace. */
  groups: { heading: string; top: number; bottom: number }[];
  places: Map<string, Place>;
  height: number;
}

const COLUMNS = ["Managed by", "Workloads", "Pods", "Claims", "Volumes", "Disks"];
export const ROOMY: Metrics = { cardHeight: 68, rowHeight: 84, headingHeight: 36 };
export const COMPACT: Metrics = { cardHeight: 38, rowHeight: 44, headingHeight: 0 };

/** A card lines up with the parent that has the firmest hold on it. */
const FIRMEST_FIRST: LinkType[] = [
  "binding",
  "reservation",
  "stale",
  "request",
  "mount",
  "owner",
  "template",
  "manages",
  "deploys",
  "backing",
  "copy",
  "earlier",
];
const MARGIN = 10;

interface Branch {
  card: Card;
  edge?: Edge;
}

function byFirmness(a: Edge | undefined, b: Edge | undefined): number {
  return FIRMEST_FIRST.indexOf(a?.type ?? "copy") - FIRMEST_FIRST.indexOf(b?.type ?? "copy");
}

/**
 * The branch that continues a card's row. What stands beside a claim is taken for its disk, so that is the bound one
 * or none, and never one that an earlier claim of the same name has left.
 */
function inLineWith(card: Card, branches: Branch[], graph: Graph): Branch | undefined {
  const ahead = branches.filter((branch) => Math.floor(RANK[branch.card.type]) > Math.floor(RANK[card.type]));
  if (card.type !== "claim" && card.type !== "snapshot") return ahead[0];
  const isBound = graph.below(card.id).some(({ type }) => type === "binding");
  const fits = ({ edge }: Branch): boolean =>
    isBound ? edge?.type === "binding" : edge?.type !== "stale" || card.tone === "gone";
  return ahead.filter(fits).sort((a, b) => byFirmness(a.edge, b.edge))[0];
}

/** Lays each chain out along a row, with its branches on the rows below, so that few links cross. */
export function layoutOf(graph: Graph, metrics: Metrics, only?: ReadonlySet<string>): Layout {
  const branches = new Map<string | undefined, Branch[]>();
  let firstColumn = RANK.workload;
  for (const card of graph.cards.values()) {
    if (RANK[card.type] >= COLUMNS.length || (only && !only.has(card.id))) continue;
    firstColumn = Math.min(firstColumn, Math.floor(RANK[card.type]));
    // A card stays under its own namespace's heading, wherever its application is drawn.
    const isHome = ({ parent }: Edge): boolean =>
      !card.namespace || graph.cards.get(parent)?.namespace === card.namespace;
    const [edge] = graph
      .above(card.id)
      .filter((each) => (!only || only.has(each.parent)) && isHome(each))
      .sort(byFirmness);
    if (!branches.get(edge?.parent)?.push({ card, edge })) branches.set(edge?.parent, [{ card, edge }]);
  }

  const columns = COLUMNS.slice(firstColumn);
  const layout: Layout = { metrics, columns, rows: [], groups: [], places: new Map(), height: MARGIN };
  const addRow = (): Row => {
    const row = { top: layout.height, ids: [] };
    layout.rows.push(row);
    layout.height += metrics.rowHeight;
    return row;
  };
  const place = (card: Card, row: Row): void => {
    row.ids.push(card.id);
    const column = Math.floor(RANK[card.type]) - firstColumn;
    layout.places.set(card.id, { column, row: layout.rows.length - 1, top: row.top });
    const children = branches.get(card.id) ?? [];
    const inLine = inLineWith(card, children, graph);
    if (inLine) place(inLine.card, row);
    for (const child of children) if (child !== inLine) place(child.card, addRow());
  };
  for (const { card } of branches.get(undefined) ?? []) {
    const heading = card.namespace ?? "No namespace";
    if (metrics.headingHeight > 0 && layout.groups.at(-1)?.heading !== heading) {
      layout.groups.push({ heading, top: layout.height, bottom: layout.height });
      layout.height += metrics.headingHeight;
    }
    place(card, addRow());
    const group = layout.groups.at(-1);
    if (group) group.bottom = layout.height;
  }
  return layout;
}

/** Leaves out the columns that hold nothing. */
export function trimmed(layout: Layout): Layout {
  const used = [...new Set(Array.from(layout.places.values(), ({ column }) => column))].sort();
  const places = new Map(
    Array.from(layout.places, ([id, place]) => [id, { ...place, column: used.indexOf(place.column) }]),
  );
  return { ...layout, columns: layout.columns.filter((_, column) => used.includes(column)), places };
}
