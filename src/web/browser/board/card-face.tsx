import type { JSX } from "preact";
import type { Graph } from "../../map/graph.js";
import { nounOf, shortened } from "../../map/names.js";
import type { Card } from "../../shapes.js";
import { Icon } from "../icons.js";
import { relationsOf } from "./link-words.js";

const MOST_RELATIONS_TOLD = 4;
/** A name is cut in the middle, since those of a workload's pods and claims differ only at the end. */
const KEPT_END = 8;

/** What a card's lines and badge show, for those who do not see them. */
function unseenFactsOf(card: Card, graph: Graph): string {
  const relations = relationsOf(card.id, graph).slice(0, MOST_RELATIONS_TOLD);
  const facts = [
    ...(card.alert ? [`has a finding: ${card.alert}`] : []),
    ...relations.map(({ words, card: other }) => `${words} ${nounOf(other)} ${other.name}`),
  ];
  return shortened(facts.join(", "));
}

export function Status({ card }: { card: Pick<Card, "tone" | "status"> }): JSX.Element {
  return (
    <span class="status" data-tone={card.tone}>
      <Icon name={card.tone} />
      <span class="cut">{card.status}</span>
    </span>
  );
}

export function CardFace({ card, graph }: { card: Card; graph: Graph }): JSX.Element {
  const { type, measure, policy, remark, alert } = card;
  const name = shortened(card.name);
  // Of a generated name, the start is all that is left.
  const end = name.endsWith("…") && name.length < 16 ? "" : name.slice(-Math.min(KEPT_END, Math.ceil(name.length / 2)));
  return (
    <>
      <span class="unseen">{`${nounOf(card)} ${name},`}</span>
      <span class="card-line card-name" aria-hidden="true">
        <Icon name={type} />
        <span class="name">
          <span class="cut">{name.slice(0, name.length - end.length)}</span>
          <span class="end">{end}</span>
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
        {remark && (
          <span class="cut" title={remark}>
            {shortened(remark)}
          </span>
        )}
      </span>
      <span class="unseen">{unseenFactsOf(card, graph)}</span>
      {alert && (
        <span class="alert" data-severity={alert} aria-hidden="true">
          {{ critical: "!!", warning: "!", info: "i" }[alert]}
        </span>
      )}
    </>
  );
}
