import { keyOf } from "../../kube/metadata.js";
import type { Node, PersistentVolume } from "../../kube/objects.js";

/* Disks that lie in a zone, by what their volumes' affinity says. Each driver has its own label for a zone. */

const ZONE_KEY = /(^|\/)zone$/;
/** Between the zones of a regional disk, in the label of a volume that has no affinity. */
const ZONE_SEPARATOR = "__";

/** A node's zone, under each name that its labels give it. */
export function zonesOfNode({ metadata: { labels = {} } }: Node | PersistentVolume): string[] {
  return Object.entries(labels).flatMap(([key, value]) => (ZONE_KEY.test(key) ? value.split(ZONE_SEPARATOR) : []));
}

/** The zones from which a volume can be used. Undefined if it is not confined to any. */
export function zonesOfVolume(volume: PersistentVolume): string[] | undefined {
  const terms = volume.spec.nodeAffinity?.required?.nodeSelectorTerms;
  const zones = terms?.map(({ matchExpressions = [] }) =>
    matchExpressions.flatMap(({ key, operator, values = [] }) =>
      ZONE_KEY.test(key) && operator === "In" ? values : [],
    ),
  ) ?? [zonesOfNode(volume)];
  return zones.length > 0 && zones.every((each) => each.length > 0) ? [...new Set(zones.flat())] : undefined;
}

/** Whether its affinity says nothing but zones, so that it is tied to no machine in them. */
export function isOnlyZonal(volume: PersistentVolume, nodes: readonly Node[]): boolean {
  const names = new Set(nodes.map(keyOf));
  const terms = volume.spec.nodeAffinity?.required?.nodeSelectorTerms ?? [];
  return (
    zonesOfVolume(volume)?.every((zone) => !names.has(zone)) === true &&
    terms.every(
      ({ matchExpressions = [], matchFields = [] }) =>
        matchFields.length === 0 && matchExpressions.every(({ key }) => ZONE_KEY.test(key) || key.endsWith("/region")),
    )
  );
}
