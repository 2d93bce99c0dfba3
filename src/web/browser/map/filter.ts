import type { Card } from "../../shapes.js";
import type { Params } from "../route.js";
import type { Picture } from "../use-cluster.js";

export function matches(card: Card, search: string): boolean {
  const { id, name, status, measure = "", remark = "", zone = "", policy } = card;
  const text = `${id} ${name} ${status} ${measure} ${remark} ${zone} ${policy?.text ?? ""}`.toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

/** The whole chain of each card that meets the filters. Undefined where there are none. */
export function filtered({ cards, graph }: Picture, { namespace, search, only }: Params): Set<string> | undefined {
  if (!namespace && !search && !only) return undefined;
  const found = [...cards.values()].filter(
    (card) =>
      (!namespace || card.namespace === namespace) && (!only || card.alert) && (!search || matches(card, search)),
  );
  return graph.lineageOf(found.map(({ id }) => id));
}

/** What a selection has to do with. For a node, that is the chains which pass through it. */
export function relatedTo(selected: Card, { cards, graph }: Picture): Set<string> {
  const tenants = selected.type === "node" ? [...cards.values()].filter(({ node }) => node === selected.name) : [];
  return graph.lineageOf([selected, ...tenants].map(({ id }) => id));
}
