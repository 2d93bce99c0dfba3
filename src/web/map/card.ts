import { isTerminating } from "../../kube/metadata.js";
import type { KubeObject } from "../../kube/objects.js";
import { isPlaceholder } from "../../plan/fork/placeholders.js";
import type { Card, CardType, Link, Tone } from "../shapes.js";
import { idFor } from "./names.js";

const TONES: Record<string, Tone> = {
  Bound: "good",
  Running: "good",
  Ready: "good",
  Attached: "good",
  Available: "idle",
  Succeeded: "idle",
  "Not attached": "idle",
  Lost: "bad",
  Failed: "bad",
  Terminating: "bad",
  NotReady: "bad",
  Unreachable: "bad",
};

export function idOf({ kind, metadata: { namespace, name } }: KubeObject): string {
  return idFor({ kind, namespace, name });
}

export function toneOf(status: string): Tone {
  return TONES[status] ?? "waiting";
}

export function policyOf(text: string): Card["policy"] {
  return { text, destroys: text !== "Retain" };
}

export function ownerLinksOf({ metadata: { namespace, ownerReferences = [] } }: KubeObject): Link[] {
  return ownerReferences.map(({ kind, name }) => ({ type: "owner", to: idFor({ kind, namespace, name }) }));
}

export function cardOf(object: KubeObject, type: CardType, own: Partial<Card> & Pick<Card, "status">): Card {
  const { name, namespace } = object.metadata;
  const card: Card = {
    id: idOf(object),
    type,
    kind: object.kind,
    name,
    namespace,
    tone: toneOf(own.status),
    links: [],
    ...own,
  };
  if (isTerminating(object)) return { ...card, status: "Terminating", tone: "bad" };
  // A fork's stand-in has made-up fields, which must not pass for the real ones.
  return isPlaceholder(object)
    ? { ...card, status: "Not read", tone: "unknown", policy: undefined, measure: undefined }
    : card;
}
