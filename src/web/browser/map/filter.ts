import { hasWords } from "../../map/names.js";
import type { Card } from "../../shapes.js";
import type { Params } from "../route.js";
import type { Picture } from "../use-cluster.js";

/** Only what the page shows of a card can match, so that a user can see why it did. */
export function matches(card: Card, search: string): boolean {
  const { namespace = "", name, status, measure = "", remark = "", zone = "", policy } = card;
  return hasWords(`${namespace}/${name} ${status} ${measure} ${remark} ${zone} ${policy?.text ?? ""}`, search);
}

/** The whole chain of each card that meets the filters. Undefined where there are no filters. */
export function filtered({ graph }: Picture, { namespace, search, only }: Params): Set<string> | undefined {
  if (!namespace && !search && !only) return undefined;
  const isWithin = (card: Card | undefined): boolean => !namespace || card?.namespace === namespace;
  const found = [...graph.cards.values()].filter(
    (card) => isWithin(card) && (!only || card.alert) && (!search || matches(card, search)),
  );
  const ids = graph.lineageOf(found.map(({ id }) => id));
  // An application may deploy to several namespaces.
  for (const id of ids) {
    const card = graph.cards.get(id);
    if (card?.namespace && card.type !== "application" && !isWithin(card)) ids.delete(id);
  }
  return ids;
}

/** What a selection has to do with. For a node, that is the chains which pass through it. */
export function relatedTo(selected: Card, { graph }: Picture): Set<string> {
  const tenants =
    selected.type === "node" ? [...graph.cards.values()].filter(({ node }) => node === selected.name) : [];
  return graph.lineageOf([selected, ...tenants].map(({ id }) => id));
}
