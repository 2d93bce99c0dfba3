import { valueAt } from "../../kube/json.js";
import { groupKindOf } from "../../kube/kinds.js";
import { annotationOf, isTerminating } from "../../kube/metadata.js";
import type { KubeObject } from "../../kube/objects.js";
import { driftIn, reverting, valueFrom } from "../deploying/drift.js";
import { addressOf } from "../expressions.js";
import type { Path } from "../fields.js";
import type { Change, Reaction, Tool, World } from "../tool.js";
import { deployerOf, HELM_RELEASE, isMarked, KUSTOMIZATION, resumptionOf } from "./deployment.js";
import { type HelmRelease, reactToRelease } from "./helm-release.js";
import { changesInput, reactToInput } from "./inputs.js";
import { APPLY, isLeftAlone, PRUNE, RECONCILE, reactToKustomization } from "./kustomization.js";

const DRIFT_DETECTION = "helm.toolkit.fluxcd.io/driftDetection";
const MANAGERS = [
  [KUSTOMIZATION, "kustomize-controller"],
  [HELM_RELEASE, "helm-controller"],
] as const;

function corrects(kind: string, deployer: HelmRelease | "unread", object: KubeObject, path: Path): boolean {
  if (kind === KUSTOMIZATION) return !isLeftAlone(object) && !isMarked(object, APPLY, "ifnotpresent");
  if (isMarked(object, DRIFT_DETECTION, "disabled")) return false;
  if (deployer === "unread") return true;
  const { mode, ignore = [] } = deployer.spec?.driftDetection ?? {};
  const isIgnored = ignore.some(
    ({ paths = [], target = {} }) =>
      paths.some((each) => `/${path.join("/")}/`.startsWith(`${each}/`)) &&
      Object.entries(target ?? {}).every(
        ([key, value]) => value === valueAt({ ...object.metadata, kind: object.kind }, [key]),
      ),
  );
  return mode === "enabled" && !isIgnored;
}

async function correctDrift(change: Change, world: World): Promise<Reaction[]> {
  const { object, before = object } = change;
  const reactions: Reaction[] = [];
  for (const [kind, manager] of driftIn(change).length > 0 ? MANAGERS : []) {
    const address = deployerOf(object, kind);
    const deployer = address ? await world.get(address) : "absent";
    if (deployer === "absent") continue;
    const title = `${kind.split(".")[0]} ${address?.name}`;
    const waits = (deployer !== "unread" && resumptionOf(deployer)) || {
      for: `${title} to reconcile`,
      mayNeverCome: deployer === "unread",
    };
    const values = driftIn(change)
      .filter((path) => corrects(kind, deployer, object, path))
      .map((path): [Path, unknown] => [path, valueFrom(manager, before, path)]);
    reactions.push(...reverting(object, values, `${title} applies it again`, waits));
  }
  return reactions;
}

async function reactToOwn(change: Change, world: World): Promise<Reaction[]> {
  const { is, object } = change;
  const react = { [KUSTOMIZATION]: reactToKustomization, [HELM_RELEASE]: reactToRelease }[groupKindOf(object)];
  if (!react) return [];
  // Its finalizer may have been taken off since.
  if (isTerminating(object))
    return is === "deleted" && (await world.get(addressOf(object))) !== "absent" ? react(change, world) : [];
  return react(change, world);
}

export function flux(described: Tool): Tool {
  return {
    ...described,
    actsOnDeletionOf: [KUSTOMIZATION, HELM_RELEASE],
    deployers: async () => (await import("./from-git/deployers.js")).DEPLOYERS,
    follows: (change) => described.follows(change) || changesInput(change) || driftIn(change).length > 0,
    react: async (change, world) => [
      ...(await described.react(change, world)),
      ...(await reactToOwn(change, world)),
      ...(changesInput(change) ? await reactToInput(change, world) : []),
      ...(await correctDrift(change, world)),
    ],
    keptFields: (object) => [
      ...described.keptFields(object),
      ...[PRUNE, RECONCILE, APPLY, DRIFT_DETECTION]
        .filter((key) => annotationOf(object, key))
        .map((key) => ["metadata", "annotations", key]),
    ],
  };
}
