import { Claims, groupKindOf, Namespaces, Secrets } from "../../kube/kinds.js";
import { annotationOf } from "../../kube/metadata.js";
import { blindnessTo, type Doubt, type Reach } from "../doubts/reach.js";
import type { Fork } from "../fork/fork.js";
import type { CommandRun } from "./session.js";
import type { VettedCommand } from "./vet.js";

const RELEASE = "meta.helm.sh/release-name";

/** Objects that the command asked a saved file for in vain, though other objects show that they exist. */
function unansweredDoubts({ origin }: Fork, { unanswered }: CommandRun, reach: Reach): Doubt[] {
  if (unanswered.length === 0) return [];
  const unreadOwners = new Map(
    origin
      .everything()
      .flatMap(({ metadata: { namespace, ownerReferences = [] } }) =>
        ownerReferences
          .filter(({ uid }) => !origin.uids.has(uid))
          .map((owner) => [owner.uid, { owner, namespace }] as const),
      ),
  );
  return [...unreadOwners.values()]
    .filter(({ owner, namespace }) =>
      unanswered.some(
        (asked) =>
          groupKindOf(asked.kind) === groupKindOf(owner) &&
          (asked.name ?? owner.name) === owner.name &&
          (asked.namespace ?? namespace) === namespace,
      ),
    )
    .map(({ owner }) => ({
      why: `the command asks for ${owner.kind} ${owner.name}, which the file lacks`,
      volumes: reach.ofOwner(owner.uid),
    }));
}

/** `kubectl delete pvc --all` finds nothing in a file that has no claims, and succeeds. */
function sweepDoubts({ origin }: Fork, { verb }: VettedCommand, { unanswered }: CommandRun, reach: Reach): Doubt[] {
  return unanswered
    .filter(({ kind }) => verb === "delete" && kind.kind === Claims.kind)
    .flatMap(({ namespace }) => blindnessTo(namespace ?? origin.source.context.namespace, reach));
}

/** Without a release's record, Helm takes it to be new, and removes nothing that the chart has dropped. */
function releaseDoubts({ origin }: Fork, command: VettedCommand, reach: Reach): Doubt[] {
  if (command.tool !== "helm" || origin.source.live) return [];
  const namespace = command.namespace ?? origin.source.context.namespace;
  const recorded = origin
    .all(Secrets)
    .filter(({ metadata }) => metadata.namespace === namespace)
    .map(({ metadata }) => metadata.labels?.name);
  return origin.everything().flatMap((object) => {
    const release = object.metadata.namespace === namespace ? annotationOf(object, RELEASE) : undefined;
    if (!release || recorded.includes(release) || !command.words.includes(release)) return [];
    return [
      {
        why: `the file lacks Helm's record of release ${release}; preview it on the live cluster`,
        volumes: reach.of(object),
      },
    ];
  });
}

function cutShortDoubts({ journal, origin }: Fork, command: VettedCommand, run: CommandRun, reach: Reach): Doubt[] {
  if (!run.cutShort) return [];
  const why = `${command.tool} ${command.verb} was still waiting, and might have gone on to write more`;
  const written = journal.entries.filter(({ byUser }) => byUser).map(({ object }) => object);
  if (command.verb === "drain") return [{ why, volumes: written.flatMap((object) => reach.of(object)) }];
  const namespaces = written.flatMap(({ kind, metadata }) =>
    kind === Namespaces.kind ? metadata.name : (metadata.namespace ?? []),
  );
  return [
    {
      why,
      volumes: [...new Set([command.namespace ?? origin.source.context.namespace, ...namespaces])].flatMap((name) =>
        reach.within(name),
      ),
    },
  ];
}

export function commandDoubts(fork: Fork, command: VettedCommand, run: CommandRun, reach: Reach): Doubt[] {
  return [
    ...unansweredDoubts(fork, run, reach),
    ...sweepDoubts(fork, command, run, reach),
    ...releaseDoubts(fork, command, reach),
    ...cutShortDoubts(fork, command, run, reach),
  ];
}
