import type { JSX } from "preact";
import type { Edge } from "../../map/graph.js";
import type { Card, LinkType } from "../../shapes.js";
import type { Layout, Place } from "./layout.js";
import { LINK_WORDS } from "./link-words.js";

export interface Grid {
  cardWidth: number;
  gap: number;
  leftOf(column: number): number;
}

type Point = [x: number, y: number];

/** Where each sort of link meets a card and runs in the gap, as shares of each, so that two never hide each other. */
const LANES: Partial<Record<LinkType, { height: number; gap: number }>> = {
  owner: { height: 0.27, gap: 0.3 },
  template: { height: 0.73, gap: 0.55 },
  request: { height: 0.25, gap: 0.3 },
  stale: { height: 0.73, gap: 0.65 },
};
const MIDDLE = { height: 0.5, gap: 0.5 };
const CORNER = 7;

function routeOf(type: LinkType, from: Place, to: Place, { metrics }: Layout, grid: Grid): Point[] {
  const lane = LANES[type] ?? MIDDLE;
  const [fromY, toY] = [from.top + metrics.cardHeight * lane.height, to.top + metrics.cardHeight * lane.height];
  const endX = grid.leftOf(to.column);
  if (from.column === to.column) {
    const [x, y] = [endX - grid.gap * 0.3, from.top + metrics.cardHeight * 0.85];
    return [
      [endX, y],
      [x, y],
      [x, toY],
      [endX, toY],
    ];
  }
  const startX = grid.leftOf(from.column) + grid.cardWidth;
  const trunkX = startX + grid.gap * lane.gap;
  if (to.column - from.column === 1)
    return [
      [startX, fromY],
      [trunkX, fromY],
      [trunkX, toY],
      [endX, toY],
    ];
  // It passes the cards in its way between the rows.
  const [aisleY, exitX] = [to.top - (metrics.rowHeight - metrics.cardHeight) / 2, endX - grid.gap * 0.7];
  return [
    [startX, fromY],
    [trunkX, fromY],
    [trunkX, aisleY],
    [exitX, aisleY],
    [exitX, toY],
    [endX, toY],
  ];
}

function roundedPath(points: Point[]): string {
  const towards = ([x, y]: Point, [otherX, otherY]: Point): string => {
    const share = Math.min(CORNER / (Math.hypot(otherX - x, otherY - y) || 1), 0.5);
    return `${x + (otherX - x) * share} ${y + (otherY - y) * share}`;
  };
  const pieces = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]];
    if (!before || !after) return `${before ? "L" : "M"}${point.join(" ")}`;
    return `L${towards(point, before)}Q${point.join(" ")} ${towards(point, after)}`;
  });
  return pieces.join("");
}

const HEADS: Partial<Record<LinkType, string>> = {
  owner: "m0 0-4.5-3.5-4.5 3.5 4.5 3.5z",
  mount: "m-6-3.5 5 3.5-5 3.5",
  request: "m-6-3.5 5 3.5-5 3.5",
  reservation: "m-1.5 0a3.5 3.5 0 10-7 0 3.5 3.5 0 107 0",
  stale: "m-9-3.5 7 7m0-7-7 7",
  earlier: "m-9-3.5 7 7m0-7-7 7",
  manages: "m-6-3.5 5 3.5-5 3.5",
  deploys: "m-6-3.5 5 3.5-5 3.5",
};

function Wire({ type, points, dimmed }: { type: LinkType; points: Point[]; dimmed?: boolean }): JSX.Element {
  const path = roundedPath(points);
  return (
    <g class={`wire ${dimmed ? "dimmed" : ""}`} data-link={type}>
      <path class="line" d={path} />
      {type === "binding" && <path class="core" d={path} />}
      {HEADS[type] && <path class="head" d={`M${points.at(-1)?.join(" ")}${HEADS[type]}`} />}
    </g>
  );
}

interface WiresProps {
  edges: Edge[];
  layout: Layout;
  grid: Grid;
  /** The stretch of the board that is drawn. An element of its whole height would be too tall to paint. */
  span: { top: number; height: number };
  lit?: ReadonlySet<string>;
}

export function Wires({ edges, layout, grid, span, lit }: WiresProps): JSX.Element {
  const onPage = ([x, y]: Point): Point => [x, Math.max(-50, Math.min(y - span.top, span.height + 50))];
  return (
    <svg class="wires" style={{ top: `${span.top}px`, height: `${span.height}px` }} aria-hidden="true">
      {edges.map(({ type, parent, child }) => {
        const [from, to] = [layout.places.get(parent), layout.places.get(child)];
        const dimmed = lit && !(lit.has(parent) && lit.has(child));
        return (
          from &&
          to && (
            <Wire
              key={`${type} ${parent} ${child}`}
              type={type}
              points={routeOf(type, from, to, layout, grid).map(onPage)}
              dimmed={dimmed}
            />
          )
        );
      })}
    </svg>
  );
}

const EXPLAINED = (Object.keys(LINK_WORDS) as LinkType[]).filter((type) => type !== "backing");

/** Explains the sorts of line that these cards have. */
export function Legend({ cards }: { cards: Card[] }): JSX.Element {
  const used = new Set<LinkType>();
  for (const { links } of cards) for (const { type } of links) used.add(type);
  return (
    <ul class="legend" aria-label="What the lines mean">
      {EXPLAINED.filter((type) => used.has(type)).map((type) => (
        <li key={type}>
          <svg width="32" height="12" aria-hidden="true">
            <Wire
              type={type}
              points={[
                [0, 6],
                [32, 6],
              ]}
            />
          </svg>
          {LINK_WORDS[type].name}
        </li>
      ))}
    </ul>
  );
}
