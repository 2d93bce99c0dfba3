import { useEffect, useState } from "preact/hooks";
import { Graph } from "../map/graph.js";
import type { Card, Overview, Update } from "../shapes.js";
import { addressOf } from "./api.js";

export interface Picture {
  overview: Overview;
  /** Always current, unlike the graph's own, which are replaced only when the map's shape changes. */
  cards: Map<string, Card>;
  graph: Graph;
}

export interface Connection {
  picture?: Picture;
  /** Why the picture is missing or out of date. */
  trouble?: string;
}

function shapeOf(card: Card | undefined): string {
  return JSON.stringify([card?.type, card?.namespace, card?.links]);
}

function updated(last: Picture | undefined, { overview, changed, removed }: Update): Picture {
  const cards = last?.cards ?? new Map<string, Card>();
  const isSameShape =
    last && removed.length === 0 && changed.every((card) => shapeOf(card) === shapeOf(cards.get(card.id)));
  for (const card of changed) cards.set(card.id, card);
  for (const id of removed) cards.delete(id);
  return { overview, cards, graph: isSameShape ? last.graph : new Graph(cards.values()) };
}

export function useCluster(): Connection {
  const [connection, setConnection] = useState<Connection>({});
  useEffect(() => {
    const source = new EventSource(addressOf("map"));
    let picture: Picture | undefined;
    let failure: string | undefined;
    // Each connection starts with the whole map.
    source.onopen = () => {
      picture = undefined;
    };
    source.onmessage = ({ data }) => {
      picture = updated(picture, JSON.parse(data));
      failure = undefined;
      setConnection({ picture });
    };
    source.addEventListener("failure", ({ data }) => {
      failure = `The cluster could not be read: ${data}.`;
    });
    source.onerror = () => {
      const lost =
        source.readyState === EventSource.CLOSED
          ? "Stowage no longer accepts this address. Open the one that it printed last."
          : "Stowage does not answer. The page keeps trying.";
      setConnection((last) => ({ ...last, trouble: failure ?? lost }));
    };
    return () => source.close();
  }, []);
  return connection;
}
