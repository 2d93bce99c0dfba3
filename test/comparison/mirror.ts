import type { Cluster } from "../../src/kube/cluster.js";
import { Events } from "../../src/kube/kinds.js";
import { KINDS, OWN } from "./operation.js";

/** The label whose change makes Kubernetes look at an object again, and the manager that writes it. */
export const RESYNC = "resync";

const ABSENT_UID = "00000000-0000-4000-8000-000000000000";
const UIDS = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;
const TIMES = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;
/** Failures that are told apart from others of their reason. */
const CAUSES = {
  "lost race": /the object has been modified|already exists$|^delete Pod .* not found$/,
  "claim is going": /pvc \S+ is being deleted$/,
};
const NAME_OF_KIND = new Map(Object.entries(KINDS).map(([name, { kind }]) => [kind, name]));

/** Objects by `kind/name`, and under `event kind/name` the reasons of all the events that each has had. */
// biome-ignore lint/suspicious/noExplicitAny: any JSON
export type Snapshot = Record<string, any>;

/** Tells the mirror of each sequence about its own objects. Resolves with a function that stops. */
export async function feed(cluster: Cluster, mirrorOf: (own: string) => Mirror | undefined): Promise<() => void> {
  const route = (change): void => {
    const { namespace, name } = change.object.involvedObject ?? change.object.metadata;
    mirrorOf(namespace || name.split("-")[0])?.observe(change);
  };
  const stops = await Promise.all([...Object.values(KINDS), Events].map((kind) => cluster.follow(kind, route)));
  return () => {
    for (const stop of stops) stop();
  };
}

/** What one sequence has on one cluster. */
export class Mirror {
  changedAtMs = performance.now();
  private readonly objects = new Map();
  private readonly reasons = new Map<string, Record<string, true>>();
  private readonly uids = new Map<string, string[]>();
  private readonly uidAliases = new Map<string, string>();
  private readonly hashAliases = new Map<string, string>();
  private latest: Snapshot | undefined;

  constructor(readonly own: string) {}

  observe({ type, object }): void {
    if (object.kind === Events.kind) {
      const key = `event ${this.keyOf(object.involvedObject.kind, object.involvedObject.name)}`;
      const cause = Object.keys(CAUSES).find((name) => CAUSES[name].test(object.message));
      const reason = cause ? `${object.reason} (${cause})` : object.reason;
      if (this.reasons.get(key)?.[reason]) return;
      this.reasons.set(key, { ...this.reasons.get(key), [reason]: true });
    } else {
      const key = this.keyOf(object.kind, object.metadata.name);
      if (object.kind === KINDS.revision.kind) this.nameRevision(object);
      this.nameUid(key, object.metadata.uid);
      if (type === "DELETED") this.objects.delete(key);
      else this.objects.set(key, object);
    }
    this.changedAtMs = performance.now();
    this.latest = undefined;
  }

  uidOf(key: string): string {
    return this.uids.get(key)?.at(-1) ?? ABSENT_UID;
  }

  /** Replaces what two clusters cannot share: UIDs, times, and the hashes of revisions. */
  normalise(text: string): string {
    let plain = text
      .replace(UIDS, (uid) => this.uidAliases.get(uid) ?? uid)
      .replace(TIMES, "<time>")
      .replaceAll(this.own, OWN);
    for (const [hash, alias] of this.hashAliases) plain = plain.replaceAll(hash, alias);
    return plain;
  }

  snapshot(): Snapshot {
    this.latest ??= JSON.parse(
      this.normalise(JSON.stringify(Object.fromEntries([...this.objects, ...this.reasons]), comparable)),
    );
    return this.latest;
  }

  private keyOf(kind: string, name: string): string {
    return `${NAME_OF_KIND.get(kind)}/${name.replace(this.own, OWN)}`;
  }

  /** The second object of a name gets another alias than the first, so that a stale reference shows. Nothing refers to a revision. */
  private nameUid(key: string, uid: string): void {
    if (this.uidAliases.has(uid)) return;
    const uids = [...(this.uids.get(key) ?? []), uid];
    this.uids.set(key, uids);
    this.uidAliases.set(uid, key.startsWith("revision/") ? `<uid of ${key}>` : `<uid ${uids.length} of ${key}>`);
  }

  /** Templates differ in their image, and a hash that was taken is followed by another. */
  private nameRevision({ metadata, data }): void {
    const hash = metadata.name.split("-").at(-1);
    if (this.hashAliases.has(hash)) return;
    const { image } = data.spec.template.spec.containers[0];
    const earlier = [...this.hashAliases.values()].filter((alias) => alias.endsWith(` of ${image}>`));
    this.hashAliases.set(hash, `<hash ${earlier.length + 1} of ${image}>`);
  }
}

function comparable(field: string, value) {
  if (field === "resourceVersion") return "<version>";
  if (field === "labels" && value) return { ...value, [RESYNC]: undefined };
  if (field !== "managedFields" || !value) return value;
  // The entries of controllers bear the names of their programs.
  const ofUsers = value.filter(({ manager }) => manager.startsWith("user-"));
  return Object.fromEntries(
    ofUsers.map(({ manager, operation, subresource = "", fieldsV1 }) => [
      `${manager} ${operation} ${subresource}`.trim(),
      fieldsV1,
    ]),
  );
}
