import { Claims, Pods, SnapshotContents, Volumes } from "../kube/kinds.js";
import { controllerOf } from "../kube/metadata.js";
import { claimKeysOf } from "../kube/pods.js";
import { csiDiskId, diskIdOf } from "../rules/disk-identity.js";
import { doubtsIn } from "./doubts/doubts.js";
import { type Doubt, Reach } from "./doubts/reach.js";
import { describeVolume, type Fates, fatesIn } from "./fates.js";
import { Fork } from "./fork/fork.js";
import { HORIZON_MS, playFuture } from "./fork/future.js";
import { startsDeletion } from "./fork/journal.js";
import type { Origin } from "./fork/origin.js";
import { isPlaceholder, withoutInventedNames } from "./fork/placeholders.js";
import { groupBy } from "./group-by.js";
import { FATES, isGrave, NOT_READ, type Preview, type SnapshotFate, type VolumeFate } from "./preview.js";
import { risksIn } from "./risks.js";
import { type Concern, heldContentsIn, stallsIn, surprisesIn } from "./warnings.js";

/** Does something to a fork. It may name doubts of its own, once it is told what reaches what. */
export type Deed = (fork: Fork) => Promise<((reach: Reach) => Doubt[]) | undefined>;

interface Ending extends Fates {
  concerns: Concern[];
  /** For a doomed volume, by its name, the steps towards its loss that need no help from later events. */
  headStarts: Map<string, string>;
}

/**
 * Any pod may restart some day, so a disk that would go with its pod is doomed in every fork. A command
 * that deletes the pod or the claim, or endangers the disk, must still answer for it.
 */
function headStartsIn(
  { origin, journal }: Fork,
  volumes: VolumeFate[],
  risks: Map<string, string[]>,
): Map<string, string> {
  const doomed = volumes.filter(({ fate }) => fate === "doomed");
  if (doomed.length === 0) return new Map();
  const podsUsing = groupBy(origin.all(Pods), claimKeysOf);
  const departureOf = (uid: string): string[] =>
    journal
      .historyOf(uid)
      .filter((entry) => entry.phase === "command" && startsDeletion(entry))
      .map(({ byUser }) => `${uid} ${byUser}`);
  return new Map(
    doomed.map(({ name, disk, claim: claimKey }) => {
      const claim = origin.get(Claims, claimKey ?? undefined);
      const holders = [...(claim ? [claim] : []), ...podsUsing(claimKey ?? "")].map(({ metadata }) => metadata.uid);
      const owners = claim?.metadata.ownerReferences?.map(({ uid }) => uid) ?? [];
      return [name, [...(risks.get(disk) ?? []), ...[...holders, ...owners].flatMap(departureOf)].join()];
    }),
  );
}

async function playOut(fork: Fork): Promise<Ending> {
  await fork.settle(HORIZON_MS);
  const stalls = stallsIn(fork);
  await playFuture(fork);
  const risks = risksIn(fork);
  const fates = fatesIn(fork, risks);
  return {
    ...fates,
    concerns: [...stalls, ...surprisesIn(fork), ...heldContentsIn(fork)],
    headStarts: headStartsIn(fork, fates.volumes, risks),
  };
}

async function withFork<T>(origin: Origin, use: (fork: Fork) => Promise<T>): Promise<T> {
  const fork = new Fork(origin);
  try {
    return await use(fork);
  } finally {
    await fork.close();
  }
}

function asTold(volume: VolumeFate): VolumeFate {
  return { ...volume, name: withoutInventedNames(volume.name), because: volume.because.map(withoutInventedNames) };
}

/** One entry for all the unseen claims of each namespace, unless some of its disks are unknown already. */
function unseenFates(doubts: Doubt[], known: VolumeFate[]): VolumeFate[] {
  const reasons = new Map(doubts.flatMap(({ why, unseenIn }) => (unseenIn ? [[unseenIn, why]] : [])));
  return [...reasons]
    .filter(([namespace]) => !known.some(({ claim, fate }) => fate === "unknown" && claim?.startsWith(`${namespace}/`)))
    .map(([namespace, why]) => {
      const claim = `${namespace}/*`;
      return { name: NOT_READ, claim, fate: "unknown", because: [why], capacity: "0", disk: `${NOT_READ} ${claim}` };
    });
}

function worstFirst(volumes: VolumeFate[]): VolumeFate[] {
  return volumes
    .map(asTold)
    .sort(
      (a, b) =>
        FATES.indexOf(a.fate) - FATES.indexOf(b.fate) ||
        (a.claim ?? a.name).localeCompare(b.claim ?? b.name, "en", { numeric: true }),
    );
}

/** Says what deeds would do to one cluster, by doing each in a fork and comparing it with a fork left alone. */
export class Forecaster {
  private alone: Promise<Ending & { departed: Set<string> }> | undefined;

  constructor(readonly origin: Origin) {}

  /** The grave fates alone, which is enough to tell whether a precaution works. */
  gravestOf(deed: Deed): Promise<Set<string>> {
    return withFork(this.origin, async (fork) => {
      await deed(fork);
      const { volumes, snapshots } = await playOut(fork);
      return new Set([...volumes, ...snapshots].filter(({ fate }) => isGrave(fate)).map(({ name }) => name));
    });
  }

  async preview(deed: Deed): Promise<Preview> {
    return withFork(this.origin, async (fork) => {
      const ownDoubts = await deed(fork);
      const acted = fork.hasStarted;
      const alone = await this.leftAlone();
      const ending = acted ? await playOut(fork) : alone;
      const reach = new Reach(this.origin);
      const doubts = [...(acted ? await doubtsIn(fork, reach, alone.departed) : []), ...(ownDoubts?.(reach) ?? [])];
      return this.compare(
        ending,
        alone,
        doubts.filter(({ volumes, unseenIn }) => volumes.length > 0 || unseenIn),
      );
    });
  }

  private leftAlone(): Promise<Ending & { departed: Set<string> }> {
    this.alone ??= withFork(this.origin, async (fork) => {
      const ending = await playOut(fork);
      const departures = fork.journal.entries.filter((entry) => entry.phase === "command" && startsDeletion(entry));
      return { ...ending, departed: new Set(departures.map(({ object }) => object.metadata.uid)) };
    });
    return this.alone;
  }

  private compare(ending: Ending, alone: Ending, doubts: Doubt[]): Preview {
    const { origin } = this;
    const signature = ({ name, fate, because }: Pick<VolumeFate, "name" | "fate" | "because">): string =>
      `${name} ${fate} ${fate === "changed" ? because : ""}`;
    const expected = new Set([...alone.volumes, ...alone.snapshots].map(signature));
    const isExpected = (outcome: Pick<VolumeFate, "name" | "fate" | "because">): boolean =>
      expected.has(signature(outcome)) && ending.headStarts.get(outcome.name) === alone.headStarts.get(outcome.name);
    const fates = new Map(
      ending.volumes.filter((volume) => !isExpected(volume)).map((volume) => [volume.name, volume]),
    );

    const all = origin.all(Volumes);
    const doubtsOver = groupBy(doubts, ({ volumes }) => [...new Set(volumes.map(diskIdOf))]);
    const reasonsOver = (disk: string): string[] => [...new Set(doubtsOver(disk).map(({ why }) => why))];
    // Whatever can reach a disk is taken to reach its snapshots.
    const withDoubts = (snapshot: SnapshotFate): SnapshotFate => {
      const spec = origin.get(SnapshotContents, snapshot.name)?.spec;
      const reasons = spec ? reasonsOver(csiDiskId(spec.driver, spec.source.volumeHandle ?? "")) : [];
      return reasons.length > 0 ? { ...snapshot, doubts: reasons } : snapshot;
    };
    const lostAnyway = new Map(alone.volumes.filter(({ fate }) => isGrave(fate)).map(({ name, fate }) => [name, fate]));
    for (const volume of all) {
      const reasons = reasonsOver(diskIdOf(volume));
      if (reasons.length === 0) continue;
      const known = fates.get(volume.metadata.name);
      // A doubt can make an answer worse, but never softens one that is already grave.
      const stands = known && isGrave(known.fate) && !isPlaceholder(volume);
      const anyway = lostAnyway.get(volume.metadata.name);
      const besides = anyway ? [`with or without this, it is ${anyway}`] : [];
      fates.set(
        volume.metadata.name,
        stands ? { ...known, doubts: reasons } : describeVolume(volume, "unknown", [...reasons, ...besides]),
      );
    }
    const usual = new Set(alone.concerns.map(({ code, subject }) => `${code} ${subject}`));
    const touched = new Set(Array.from(fates.values(), ({ disk }) => disk));
    return {
      volumes: worstFirst([...fates.values(), ...unseenFates(doubts, [...fates.values()])]),
      snapshots: ending.snapshots.filter((snapshot) => !isExpected(snapshot)).map(withDoubts),
      warnings: ending.concerns
        .filter(({ code, subject }) => !usual.has(`${code} ${subject}`))
        .map(({ code, message }) => ({ code, message: withoutInventedNames(message) })),
      limits: [...new Set(doubts.map(({ why }) => withoutInventedNames(why)))],
      anyway: {
        volumes: worstFirst(
          ending.volumes.filter(
            (volume) => isExpected(volume) && !fates.has(volume.name) && this.isWorthTelling(volume, alone),
          ),
        ),
        snapshots: ending.snapshots.filter(isExpected),
      },
      untouched: new Set(all.map(diskIdOf).filter((disk) => !touched.has(disk))).size,
    };
  }

  /** That a pod's own scratch volume goes with it is no news, until the pod is on its way. */
  private isWorthTelling({ name, fate, claim: claimKey }: VolumeFate, { headStarts }: Ending): boolean {
    const claim = this.origin.get(Claims, claimKey ?? undefined);
    const isScratch = claim && !claim.metadata.deletionTimestamp && controllerOf(claim)?.kind === Pods.kind;
    return fate !== "changed" && !(isScratch && fate === "doomed" && !headStarts.get(name));
  }
}
