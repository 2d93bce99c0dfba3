import type { Inventory } from "../../inventory/inventory.js";
import { Claims, groupKindOf, isKind } from "../../kube/kinds.js";
import type { KubeObject } from "../../kube/objects.js";
import { isShown } from "../../tools/signs.js";
import type { Tool } from "../../tools/tool.js";
import { groupBy } from "../../verdict/group-by.js";
import { setsOf } from "../../verdict/standing/relations.js";
import { readerOf } from "../../verdict/standing/signs.js";
import { RUNNING_KINDS } from "../../verdict/workloads.js";
import type { Card, LinkType } from "../shapes.js";
import { asUnread, cardOf, idOf, isManager } from "./card.js";

/* The resources of operators and GitOps tools, as the owner references and the tools' descriptions lead to them. */

interface Manager {
  resource: KubeObject;
  link: LinkType;
  /** It is known only from a reference to it. */
  isUnread?: boolean;
}

type Finder = (object: KubeObject) => Manager | undefined;

function resourcesOf(
  kindsOf: (tool: Tool) => string[],
  { tools, view }: Inventory,
): { tool: Tool; resource: KubeObject }[] {
  return tools.flatMap((tool) =>
    [...new Set(kindsOf(tool))]
      .flatMap((name) => view.kindNamed(name) ?? [])
      .filter(isManager)
      .flatMap((kind) => view.all(kind).map((resource) => ({ tool, resource }))),
  );
}

function ownerOf(object: KubeObject, inventory: Inventory): Manager | undefined {
  for (const reference of object.metadata.ownerReferences?.filter(isManager) ?? []) {
    const found = inventory.ownerOf(object, reference);
    if (found.is === "present") return { resource: found.object, link: "owner" };
    if (found.is === "absent" || found.presumedAbsent) continue;
    const { apiVersion, kind, name, uid } = reference;
    const namespace =
      inventory.placeOf(object, reference)?.kind.namespaced === false ? undefined : object.metadata.namespace;
    const metadata = { name, namespace, uid, resourceVersion: "", creationTimestamp: "" };
    return { resource: { apiVersion, kind, metadata }, link: "owner", isUnread: true };
  }
  return undefined;
}

/** Gives the highest resource above an object, which is the one that its user writes. */
function operatorFinder(inventory: Inventory): Finder {
  const managing = readerOf("manages", inventory);
  const resourcesIn = groupBy(
    resourcesOf(({ actsOnDeletionOf }) => actsOnDeletionOf, inventory),
    ({ resource }) => [resource.metadata.namespace ?? ""],
  );
  const describedFor: Finder = (object) => {
    const users = isKind(object, Claims) ? resourcesIn(object.metadata.namespace ?? "") : [];
    const resource =
      managing(object)?.resource ??
      users.find(({ tool, resource: each }) => isKind(object, Claims) && tool.uses(each, object))?.resource;
    return resource && { resource, link: "manages" };
  };
  return (object) => {
    const nearest = ownerOf(object, inventory) ?? describedFor(object);
    if (!nearest) return undefined;
    const chain = new Set([nearest.resource]);
    for (const link of chain) {
      const above = ownerOf(link, inventory);
      if (above && !above.isUnread) chain.add(above.resource);
    }
    return { ...nearest, resource: [...chain].at(-1) ?? nearest.resource };
  };
}

/** A mark on an object gives only its deployer's kind and name. Among namesakes, it is the one that a repair would pause. */
function deployerFinder(inventory: Inventory): Finder {
  const deploying = readerOf("deploys", inventory);
  const deployers = resourcesOf(
    ({ signs, pauses }) => (signs.deploys.length > 0 ? pauses.map(({ kind }) => kind) : []),
    inventory,
  );
  const calledSo = groupBy(deployers, ({ tool, resource }) => [
    `${tool.name} ${resource.kind} ${resource.metadata.name}`,
  ]);
  const isWorthAsking =
    deployers.length > 0 ||
    inventory.tools.some(({ signs }) => signs.deploys.some(({ kind }) => inventory.view.kindNamed(kind ?? "")));
  return (object) => {
    const seen = isWorthAsking ? deploying(object) : undefined;
    if (!seen) return undefined;
    const namesakes = calledSo(`${seen.tool.name} ${seen.says}`).map(({ resource }) => resource);
    const pauses = (self: KubeObject): boolean =>
      seen.tool.pauses.some((pause) => pause.kind === groupKindOf(self) && isShown(pause.if, { self, object }));
    const resource = seen.resource ?? (namesakes.length > 1 ? namesakes.find(pauses) : namesakes[0]);
    return resource && { resource, link: "deploys" };
  };
}

function managerCard({ resource, link, isUnread }: Manager, below: Card, { tools }: Inventory): Card {
  const { name, namespace } = resource.metadata;
  const tool = tools.find((each) => each.speaksFor(resource));
  const card = cardOf(resource, link === "deploys" ? "application" : "operator", {
    namespace: below.namespace,
    status: resource.kind,
    tone: "idle",
    remark: `${tool?.name ?? "not described"}${namespace && namespace !== below.namespace ? `, in ${namespace}` : ""}`,
  });
  return isUnread ? { ...asUnread(card, name), remark: resource.kind } : card;
}

/** Adds a card for each such resource, and links the cards that it governs to it. */
export function addManagers(cards: Map<string, Card>, inventory: Inventory): void {
  const [operatorOf, deployerOf] = [operatorFinder(inventory), deployerFinder(inventory)];
  const hang = (card: Card, manager: Manager | undefined): void => {
    if (!manager) return;
    const id = idOf(manager.resource);
    if (id === card.id) return;
    card.links.push({ type: manager.link, to: id });
    if (cards.has(id)) return;
    const above = managerCard(manager, card, inventory);
    cards.set(id, above);
    if (above.type === "operator" && !manager.isUnread) hang(above, deployerOf(manager.resource));
  };
  for (const object of [...RUNNING_KINDS, Claims].flatMap((kind): KubeObject[] => inventory.view.all(kind))) {
    const card = cards.get(idOf(object));
    // What a workload makes inherits its labels, and with them the marks of its tools.
    if (!card || (card.type === "pod" && card.links.some(({ type }) => type === "owner"))) continue;
    const isOfSet = isKind(object, Claims) && setsOf(object, inventory).length > 0;
    if (isOfSet) hang(card, ownerOf(object, inventory) && operatorOf(object));
    else hang(card, operatorOf(object) ?? deployerOf(object));
  }
}
