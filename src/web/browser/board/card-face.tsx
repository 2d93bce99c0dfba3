import type { JSX } from "preact";
import type { Graph } from "../../map/graph.js";
import { nounOf, shortened } from "../../map/names.js";
import type { Card } from "../../shapes.js";
import { Icon } from "../icons.js";
import { relationsOf } from "./link-words.js";

const MOST_RELATIONS_TOLD = 4;
/** Names that differ only at the end, as a set's claims do, keep that end when they are cut. */
const ORDINAL_END = /-\d+$/;

/** All that a card and its lines show, for those who do not see them. */
export function spokenFormOf(card: Card, graph?: Graph): string {
  const relations = graph ? relationsOf(card.id, graph).slice(0, MOST_RELATIONS_TOLD) : [];
  const facts = [
    `${nounOf(card)} ${card.name}`,
    card.status,
    card.measure !== card.kind && card.measure,
    card.policy && `policy: ${card.policy.text}`,
    card.remark,
    card.alert && `has a finding: ${card.alert}`,
    ...relations.map(({ words, card: other }) => `${words} ${nounOf(other)} ${other.name}`),
  ];
  return shortened(facts.filter(Boolean).join(", "));
}

export function Status({ card }: { card: Pick<Card, "tone" | "status"> }): JSX.Element {
  return (
    <span class="status" data-tone={card.tone}>
      <Icon name={card.tone} />
      {card.status}
    </span>
  );
}

export function CardFace({ card }: { card: Card }): JSX.Element {
  const { type, measure, policy, remark, alert } = card;
  const name = shortened(card.name);
  const end = ORDINAL_END.exec(name)?.[0] ?? "";
  return (
    <>
      <span class="card-line card-name">
        <Icon name={type} />
        <span class="name">
          <span class="cut">{name.slice(0, name.length - end.length)}</span>
          {end}
        </span>
      </span>
      <span class="card-line card-state">
        <Status card={card} />
        {measure && <span class="cut measure">{measure}</span>}
      </span>
      <span class="card-line card-more">
        {policy && (
          <span class="policy" data-destroys={String(policy.destroys)}>
            <Icon name={policy.destroys ? "destroys" : "keeps"} />
            <span class="cut">{policy.text}</span>
          </span>
        )}
        {remark && <span class="cut">{shortened(remark)}</span>}
      </span>
      {alert && (
        <span class="alert" data-severity={alert}>
          {{ critical: "!!", warning: "!", info: "i" }[alert]}
        </span>
      )}
    </>
  );
}
