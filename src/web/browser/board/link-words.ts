import type { Edge, Graph } from "../../map/graph.js";
import type { Card, LinkType } from "../../shapes.js";

/** How a link reads in the legend, from its left end, and from its right end. */
export const LINK_WORDS: Record<LinkType, { name: string; down: string; up: string }> = {
  owner: { name: "Owns", down: "owns", up: "owned by" },
  mount: { name: "Uses", down: "uses", up: "used by" },
  template: { name: "Kept for", down: "keeps", up: "kept for" },
  binding: { name: "Bound", down: "bound to", up: "bound to" },
  reservation: { name: "Reserved", down: "has reserved", up: "reserved for" },
  request: { name: "Asks for", down: "asks for", up: "asked for by" },
  stale: { name: "Was bound", down: "was bound to", up: "was bound to" },
  copy: { name: "Snapshot", down: "has snapshot", up: "snapshot of" },
  earlier: { name: "Of an earlier claim", down: "an earlier claim had", up: "of an earlier" },
  manages: { name: "Manages", down: "manages", up: "managed by" },
  deploys: { name: "Deploys", down: "deploys", up: "deployed by" },
  backing: { name: "Stands for", down: "leads to", up: "belongs to" },
};

/** That a workload names a claim is news only while nothing else ties the two. */
export function tellingEdges(edges: readonly Edge[], graph: Graph): Edge[] {
  return edges.filter(
    ({ type, child }) => type !== "template" || graph.above(child).every((edge) => edge.type === "template"),
  );
}

export function relationsOf(id: string, graph: Graph): { words: string; card: Card }[] {
  const related = (other: string, words: string) =>
    [graph.cards.get(other) ?? []].flat().map((card) => ({ words, card }));
  return [
    ...tellingEdges(graph.above(id), graph).flatMap(({ type, parent }) => related(parent, LINK_WORDS[type].up)),
    ...tellingEdges(graph.below(id), graph).flatMap(({ type, child }) => related(child, LINK_WORDS[type].down)),
  ];
}
