import { DIAGNOSED_KINDS } from "../../doctor/kinds.js";
import type { Inventory } from "../../inventory/inventory.js";
import { groupKindOf, isCustom } from "../../kube/kinds.js";
import { isTerminating } from "../../kube/metadata.js";
import type { KubeObject, OwnerReference } from "../../kube/objects.js";
import { isStandIn, withoutInventedNames } from "../../verdict/slice/stand-ins.js";
import type { Card, CardType, Link, Tone } from "../shapes.js";
import { idFor } from "./names.js";

const TONES: Record<string, Tone> = {
  Bound: "good",
  Running: "good",
  Ready: "good",
  Attached: "good",
  Mounted: "good",
  "Not mounted": "idle",
  "Use not read": "unknown",
  Available: "idle",
  Succeeded: "idle",
  "Not attached": "idle",
  "Attachment not read": "unknown",
  Lost: "bad",
  Failed: "bad",
  Terminating: "bad",
  NotReady: "bad",
  Unreachable: "bad",
};

const OWN_KINDS = new Set(DIAGNOSED_KINDS.map(groupKindOf));

/** Whether it is a resource of some tool, and no part of Kubernetes' storage lifecycle. */
export function isManager(type: Pick<KubeObject, "apiVersion" | "kind">): boolean {
  return isCustom(type) && !OWN_KINDS.has(groupKindOf(type));
}

/** Tools share the names of their kinds, so the ID of a tool's resource holds its group. */
export function idOf(object: KubeObject): string {
  const { namespace, name } = object.metadata;
  return idFor({ kind: isManager(object) ? groupKindOf(object) : object.kind, namespace, name });
}

export function toneOf(status: string): Tone {
  return TONES[status] ?? "waiting";
}

export function policyOf(text: string): Card["policy"] {
  return { text, destroys: text !== "Retain" };
}

/** Whether the owner's name has passed to another object, which owns nothing of its namesake's. */
export function isSucceeded(object: KubeObject, owner: OwnerReference, inventory: Inventory): boolean {
  const place = inventory.placeOf(object, owner);
  const bearer = place && inventory.view.get(place.kind, place.key);
  return bearer !== undefined && bearer.metadata.uid !== owner.uid;
}

export function ownerLinksOf(object: KubeObject, inventory: Inventory): Link[] {
  const { namespace, ownerReferences = [] } = object.metadata;
  return ownerReferences
    .filter((owner) => !isManager(owner) && !isSucceeded(object, owner, inventory))
    .map(({ kind, name }) => ({ type: "owner", to: idFor({ kind, namespace, name }) }));
}

/** A fork's placeholder has made-up fields, which must not pass for the real ones. */
export function asUnread(card: Card, name: string): Card {
  const blank = { policy: undefined, measure: undefined, remark: undefined };
  return { ...card, ...blank, name: withoutInventedNames(name), status: "Not read", tone: "unknown" };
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
  const told = isStandIn(object) ? asUnread(card, name) : card;
  return isTerminating(object) ? { ...told, status: "Terminating", tone: "bad" } : told;
}
