import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Card } from "../../shapes.js";
import { Board } from "../board/board.js";
import { CardFace } from "../board/card-face.js";
import { neighbourOf } from "../board/keyboard.js";
import type { Layout } from "../board/layout.js";
import { nodesAmong, Zones } from "../board/zones.js";
import { amendRoute, type Params } from "../route.js";
import type { Picture } from "../use-cluster.js";
import { matches, relatedTo } from "./filter.js";

const MANY_NODES = 12;

/** The nodes and the board, as cards that can be selected. The board is one stop for Tab, and arrows move within it. */
export function Chart({ picture, layout, params }: { picture: Picture; layout: Layout; params: Params }): JSX.Element {
  const { graph, overview } = picture;
  const { cards } = graph;
  const selected = cards.get(params.object ?? "");
  const lit = useMemo(() => selected && relatedTo(selected, picture), [selected, graph, overview.revision]);
  const nodes = useMemo(() => nodesAmong(cards.values(), overview), [graph, overview.revision]);
  const [cursor, setCursor] = useState(selected?.id);
  const wantsFocus = useRef(false);
  useLayoutEffect(() => {
    if (selected) setCursor(selected.id);
  }, [selected?.id]);
  const stop = cursor && layout.places.has(cursor) ? cursor : layout.places.keys().next().value;
  const takeFocus = (element: HTMLElement | null): void => {
    if (!element || !wantsFocus.current) return;
    wantsFocus.current = false;
    queueMicrotask(() => element.focus({ preventScroll: true }));
  };
  const move = (event: KeyboardEvent, id: string): void => {
    const next = neighbourOf(layout, id, event.key);
    if (!next) return;
    event.preventDefault();
    wantsFocus.current = true;
    setCursor(next);
  };
  const draw = (card: Card | undefined, box?: Record<string, string>): JSX.Element | undefined =>
    card && (
      <button
        key={card.id}
        ref={card.id === stop ? takeFocus : undefined}
        type="button"
        class={`card ${lit?.has(card.id) ? "lit" : ""}`}
        style={box}
        title={card.name}
        data-id={card.id}
        data-tone={card.tone}
        aria-pressed={card.id === selected?.id}
        tabIndex={!box || card.id === stop ? 0 : -1}
        onKeyDown={(event) => move(event, card.id)}
        onClick={() => amendRoute({ object: card.id === selected?.id ? undefined : card.id, findings: undefined })}
      >
        <CardFace card={card} graph={graph} />
      </button>
    );
  const sought = nodes.length > MANY_NODES ? nodes.filter((node) => matches(node, params.search ?? "")) : [];
  return (
    <>
      <Zones nodes={sought.length > 0 ? sought : nodes} drawCard={(card) => draw(card)} />
      {layout.rows.length > 0 && (
        <Board
          key={`${params.namespace} ${params.search} ${params.only}`}
          label="Workloads, pods, claims, volumes and disks. Arrow keys move between them."
          layout={layout}
          graph={graph}
          lit={lit}
          reveal={stop}
          drawCard={(id, box) => draw(cards.get(id), box)}
        />
      )}
    </>
  );
}
