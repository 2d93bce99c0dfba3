import type { ComponentChildren, JSX } from "preact";
import { counted } from "../../map/names.js";
import type { Card, Overview } from "../../shapes.js";

const MOST_NODES = 40;

function byTrouble(a: Card, b: Card): number {
  return Number(a.tone === "good") - Number(b.tone === "good") || a.name.localeCompare(b.name, "en", { numeric: true });
}

/** The nodes, each with a count of what the cards put on it, but none of what was not read. */
export function nodesAmong(
  cards: Iterable<Card>,
  { unread = [], seesAttachments = true }: Partial<Overview> = {},
): Card[] {
  const nodes: Card[] = [];
  const counts = new Map<string, number>();
  for (const card of cards) {
    if (card.type === "node") nodes.push(card);
    else if (card.node) counts.set(`${card.type} ${card.node}`, (counts.get(`${card.type} ${card.node}`) ?? 0) + 1);
  }
  return nodes.map((node) => {
    const count = (type: Card["type"]): number => counts.get(`${type} ${node.name}`) ?? 0;
    const facts = [
      node.measure,
      !unread.includes("pods") && counted(count("pod"), "pod"),
      seesAttachments && `${count("attachment").toLocaleString("en")} attached`,
    ];
    return { ...node, measure: facts.filter(Boolean).join(" · ") };
  });
}

/** Nodes by zone. Of many, those in trouble are the ones shown. */
export function Zones({
  nodes,
  drawCard,
}: {
  nodes: Card[];
  drawCard(card: Card): ComponentChildren;
}): JSX.Element | null {
  const shown = nodes
    .toSorted(byTrouble)
    .slice(0, MOST_NODES)
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const zones = [...new Set(shown.map(({ zone }) => zone))].sort();
  return nodes.length === 0 ? null : (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls has to be within the keyboard's reach
    <section class="zones" aria-label="Nodes" tabIndex={0}>
      {zones.map((zone) => (
        <div key={zone} class="zone">
          <span class="zone-name">{zone ?? "No zone"}</span>
          {shown.filter((node) => node.zone === zone).map(drawCard)}
        </div>
      ))}
      {nodes.length > shown.length && <span class="muted">and {nodes.length - shown.length} more: search by name</span>}
    </section>
  );
}
