import type { Inventory } from "../../inventory/inventory.js";
import type { Card } from "../shapes.js";
import { addManagers } from "./manager-cards.js";
import { storageCardsOf } from "./storage-cards.js";
import { workloadCardsOf } from "./workload-cards.js";

/** The map of one moment, by ID. Volumes that share a disk give one card for it, an attached one if there is any. */
export function cardsOf(inventory: Inventory): Map<string, Card> {
  const cards = new Map<string, Card>();
  for (const card of [...workloadCardsOf(inventory), ...storageCardsOf(inventory)])
    if (!cards.get(card.id)?.measure) cards.set(card.id, card);
  addManagers(cards, inventory);
  return cards;
}
