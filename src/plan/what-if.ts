import { UserError } from "../kube/errors.js";
import { type Kind, Nodes, Pods, Volumes } from "../kube/kinds.js";
import { isReachableFrom } from "../rules/volume-match.js";
import type { Doubt, Reach } from "./doubts/reach.js";
import { type Deed, Forecaster } from "./forecast.js";
import type { Fork } from "./fork/fork.js";
import { Origin } from "./fork/origin.js";
import { versionLimits } from "./plan.js";
import { offerPrecautions } from "./precautions.js";
import type { Preview } from "./preview.js";
import type { Source } from "./reading.js";

/** One thing that might be done to an object, or befall a node. It needs no kubectl. */
export type Supposition = { kind: Kind; key: string } & (
  | { is: "deleted" }
  | { is: "patched"; patch: object }
  | { is: "lost" }
);

const NODE_LIMIT =
  "the node is taken to return in the end, and whether a storage system keeps its own data there cannot be seen";

/** A fork's node always boots again with its files, which a real one may never do. */
function lossDoubts({ origin }: Fork, name: string, reach: Reach): Doubt[] {
  const nodes = origin.all(Nodes);
  const lost = origin.get(Nodes, name);
  if (!lost) return [];
  const reachable = origin.all(Volumes).filter((volume) => isReachableFrom(volume, lost));
  const used = new Set(reach.of(lost));
  const stranded = reachable.filter(
    (volume) =>
      (volume.spec.nodeAffinity && !nodes.some((node) => node !== lost && isReachableFrom(volume, node))) ||
      volume.spec.local ||
      (volume.spec.hostPath && used.has(volume)),
  );
  const { coverage } = origin.source;
  const podsUnread = coverage.wasDenied(Pods) || (!coverage.knows(Pods) && origin.all(Pods).length === 0);
  return [
    { why: `no other node is known to reach its data, which may be lost with node ${name}`, volumes: stranded },
    { why: `the pods on node ${name} could not be read`, volumes: podsUnread ? reachable : [] },
  ];
}

function deedOf(supposition: Supposition): Deed {
  const { kind, key } = supposition;
  return async (fork) => {
    const { engine } = fork;
    if (supposition.is === "lost") {
      await fork.settle();
      engine.fleet.setPower(key, false);
      engine.noticePower(key);
      return (reach) => lossDoubts(fork, key, reach);
    }
    await fork.act("user", () =>
      supposition.is === "patched"
        ? engine.api.cluster.patch(kind, key, { type: "merge", body: supposition.patch })
        : engine.api.cluster.delete(kind, key, { propagationPolicy: "Background" }),
    );
    return undefined;
  };
}

/** Previews a supposition as `plan` does a command, and gives the fork too, whose journal outlasts it. */
export async function whatIf(
  source: Source,
  supposition: Supposition,
  aim: string[],
): Promise<{ preview: Preview; fork: Fork }> {
  const { kind, key } = supposition;
  const origin = await Origin.of(source);
  if (!origin.get(kind, key)) throw new UserError(`${kind.kind} ${key} is not among what could be read`);
  const [forecaster, deed] = [new Forecaster(origin), deedOf(supposition)];
  let played: Fork | undefined;
  const preview = await forecaster.preview((fork) => {
    played = fork;
    return deed(fork);
  });
  await offerPrecautions(preview, forecaster, deed, aim);
  const limits = [...preview.limits, ...versionLimits(source), ...(supposition.is === "lost" ? [NODE_LIMIT] : [])];
  return { preview: { ...preview, limits }, fork: played as Fork };
}
