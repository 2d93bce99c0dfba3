import type { Card, CardType, LinkType } from "../shapes.js";

/** From left to right. The whole part is the column. */
export const RANK: Record<CardType, number> = {
  application: 0,
  operator: 0.5,
  workload: 1,
  pod: 2,
  claim: 3,
  snapshot: 3.5,
  volume: 4,
  content: 4.5,
  disk: 5,
  attachment: 6,
  node: 7,
};

export interface Edge {
  type: LinkType;
  parent: string;
  child: string;
}

/** Puts "web-10" after "web-9". Volumes and disks have random names, so they keep the order that they came in. */
function sortKeyOf({ namespace = "~", type, name }: Card): string {
  const natural = RANK[type] < RANK.volume ? name.replace(/\d+/g, (digits) => digits.padStart(10, "0")) : "";
  return `${namespace} ${RANK[type].toFixed(1)} ${natural}`;
}

function file(edges: Map<string, Edge[]>, id: string, edge: Edge): void {
  if (!edges.get(id)?.push(edge)) edges.set(id, [edge]);
}

/** The cards in reading order, and their links turned to point from left to right. */
export class Graph {
  readonly cards: Map<string, Card>;
  private readonly upward = new Map<string, Edge[]>();
  private readonly downward = new Map<string, Edge[]>();

  constructor(cards: Iterable<Card>) {
    const keyed = Array.from(cards, (card) => ({ card, key: sortKeyOf(card) }));
    keyed.sort((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)));
    this.cards = new Map(keyed.map(({ card }) => [card.id, card]));
    for (const card of this.cards.values()) {
      for (const { type, to } of card.links) {
        const other = this.cards.get(to);
        if (!other || RANK[other.type] === RANK[card.type]) continue;
        const [parent, child] = RANK[other.type] < RANK[card.type] ? [to, card.id] : [card.id, to];
        const edge = { type, parent, child };
        file(this.upward, child, edge);
        file(this.downward, parent, edge);
      }
    }
  }

  above(id: string): readonly Edge[] {
    return this.upward.get(id) ?? [];
  }

  below(id: string): readonly Edge[] {
    return this.downward.get(id) ?? [];
  }

  /** These cards, with all that leads to them and all that they lead to. No claim comes without the disk that it has. */
  lineageOf(ids: Iterable<string>): Set<string> {
    const ancestors = new Set([...ids].filter((id) => this.cards.has(id)));
    const descendants = new Set(ancestors);
    for (const id of ancestors) for (const { parent } of this.above(id)) ancestors.add(parent);
    for (const id of descendants) for (const { child } of this.below(id)) descendants.add(child);
    for (const id of descendants) ancestors.add(id);
    for (const id of ancestors)
      for (const { type, child } of this.below(id)) if (type === "binding" || type === "backing") ancestors.add(child);
    return ancestors;
  }
}
