import { useEffect, useState } from "preact/hooks";
import { Graph } from "../map/graph.js";
import type { Card, Overview, Update } from "../shapes.js";
import { addressOf } from "./api.js";

export interface Picture {
  overview: Overview;
  /** The same object for as long as no card has to move, with its cards kept current. */
  graph: Graph;
  /** False until a view has asked for the cards, and they have come. */
  hasCards: boolean;
}

export interface Connection {
  picture?: Picture;
  /** Why the picture is missing or out of date. */
  trouble?: string;
}

/** The server speaks at least every second and a half. */
const SILENT_AFTER_SECONDS = 5;
/** A connection can die without a word, as one through a tunnel does. */
const RECONNECT_AFTER_SECONDS = 30;
const TROUBLES = {
  silent: "Stowage has gone silent. It may be suspended, or very busy.",
  stopped:
    "Stowage has stopped. If you start it again, open the address that it then prints: the port and the token are new each time.",
  refused: "Stowage has been started again, and no longer accepts this address. Open the one that it printed last.",
};

function shapeOf(card: Card | undefined): string {
  return JSON.stringify([card?.type, card?.namespace, card?.links, card?.tone === "gone"]);
}

function updated(last: Graph | undefined, { changed, removed }: Update): Graph {
  const cards = last?.cards ?? new Map<string, Card>();
  const isSameShape =
    last && removed.length === 0 && changed.every((card) => shapeOf(card) === shapeOf(cards.get(card.id)));
  for (const card of changed) cards.set(card.id, card);
  for (const id of removed) cards.delete(id);
  return isSameShape ? last : new Graph(cards.values());
}

export function useCluster(hasCards: boolean): Connection {
  const [connection, setConnection] = useState<Connection>({});
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    const source = new EventSource(addressOf("map", { cards: hasCards ? undefined : "no" }));
    let picture: Picture | undefined;
    let failure: string | undefined;
    let silentSeconds = 0;
    const tell = (trouble: string): void => setConnection((last) => ({ ...last, trouble }));
    // Ticks, and not the clock, so that the time that this page takes to draw is not taken for silence.
    const timer = setInterval(() => {
      silentSeconds++;
      if (source.readyState !== EventSource.OPEN || picture?.overview.state === "saved") return;
      if (silentSeconds === SILENT_AFTER_SECONDS) tell(TROUBLES.silent);
      if (silentSeconds === RECONNECT_AFTER_SECONDS && picture) setAttempt(attempt + 1);
    }, 1000);
    const hear = (): void => {
      if (silentSeconds >= SILENT_AFTER_SECONDS) setConnection({ picture });
      silentSeconds = 0;
    };
    // Each connection starts with the whole map.
    source.onopen = () => {
      [picture, silentSeconds] = [undefined, 0];
    };
    source.onmessage = ({ data }) => {
      const update: Update = JSON.parse(data);
      picture = { overview: update.overview, graph: updated(picture?.graph, update), hasCards };
      [failure, silentSeconds] = [undefined, 0];
      setConnection({ picture });
    };
    source.addEventListener("heartbeat", hear);
    source.addEventListener("failure", ({ data }) => {
      failure = `The cluster could not be read: ${data}.`;
    });
    source.onerror = () => tell(failure ?? TROUBLES[source.readyState === EventSource.CLOSED ? "refused" : "stopped"]);
    return () => {
      clearInterval(timer);
      source.close();
    };
  }, [hasCards, attempt]);
  return connection;
}
