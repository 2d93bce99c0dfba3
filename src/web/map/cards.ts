import type { Survey } from "../../doctor/survey.js";
import type { Card } from "../shapes.js";
import { storageCardsOf } from "./storage-cards.js";
import { workloadCardsOf } from "./workload-cards.js";

/** The map of one moment, by ID. Volumes that share a disk give one card for it, an attached one if there is any. */
export function cardsOf(survey: Survey): Map<string, Card> {
  const cards = new Map<string, Card>();
  for (const card of [...workloadCardsOf(survey), ...storageCardsOf(survey)])
    if (!cards.get(card.id)?.measure) cards.set(card.id, card);
  return cards;
}
