import { installationsIn } from "../inventory/installations.js";
import type { Inventory } from "../inventory/inventory.js";
import { ACCESS_KINDS } from "../inventory/kinds.js";
import { makerOf, matchesGlob } from "../kube/glob.js";
import { Claims, groupKindOf, groupOf, isCustom, isKind, type Kind, Volumes } from "../kube/kinds.js";
import { keyFor, splitKey } from "../kube/metadata.js";
import type { KubeObject } from "../kube/objects.js";
import { templateSpecOf } from "../kube/workloads.js";
import { TRASH_MANAGER } from "../rules/trash.js";
import { REPAIR_MANAGER } from "../rules/trash-marks.js";
import { type Index, keysFrom } from "../runtime/view.js";
import type { Tool } from "../tools/tool.js";
import { allows, Rbac } from "../verdict/doubts/rbac.js";
import { claimNamedBy, setsOf } from "../verdict/standing/relations.js";
import type { AdmissionRequest } from "../webhook/serve.js";
import { deletionIn, type Write } from "./write.js";

/* Whose requests are judged: those that start a chain. Whoever is not known to carry one on is taken to start one. */

/** Kubernetes itself. Other accounts of kube-system, such as one that a pipeline uses, are judged. */
export const KUBERNETES = [
  ..."apiserver kube-controller-manager kube-scheduler cloud-controller-manager node:*"
    .split(" ")
    .map((name) => `system:${name}`),
  ...`generic-garbage-collector pod-garbage-collector persistent-volume-binder horizontal-pod-autoscaler daemon-set-controller
    attachdetach-controller cronjob-controller deployment-controller disruption-controller ephemeral-volume-controller
    expand-controller job-controller namespace-controller node-controller cloud-node-controller pv-protection-controller
    pvc-protection-controller replicaset-controller replication-controller statefulset-controller ttl-controller
    ttl-after-finished-controller device-taint-eviction-controller resource-claim-controller token-cleaner
    root-ca-cert-publisher service-controller`
    .split(/\s+/)
    .map((name) => `system:serviceaccount:kube-system:${name}`),
];
const OWN_MANAGERS = [REPAIR_MANAGER, TRASH_MANAGER];
/** A repair saves its journal more often than this, and makes no write once it has failed to. */
const REPAIR_LASTS_MS = 15_000;
const RBAC_LASTS_MS = 10_000;
const LONG_LIVED = ["Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"];

const workloadsByAccount: Index<KubeObject> = {
  kind: undefined,
  keysOf: (object) =>
    keysFrom(
      LONG_LIVED.includes(groupKindOf(object)) &&
        keyFor(object.metadata.namespace, templateSpecOf(object)?.serviceAccountName ?? "default"),
    ),
};

export interface Skips {
  /** The guard's own. Its objects and its service accounts are left alone. */
  ownNamespace?: string;
  /** Patterns for more names. */
  skipUser?: string[];
}

/** "namespace/name", for a service account. */
export function accountOf({ userInfo }: AdmissionRequest): string | undefined {
  const [, namespace, name] = /^system:serviceaccount:([^:]+):(.+)$/.exec(userInfo?.username ?? "") ?? [];
  return name && keyFor(namespace, name);
}

/** It does what git says, which no request has shown to the guard. */
function deploys({ signs }: Tool): boolean {
  return signs.deploys.length > 0;
}

/** The kinds of the custom resources that an object belongs to, however indirectly. */
function kindsAbove({ kind, object, before = object }: Write, inventory: Inventory): Kind[] {
  const line = new Set([before]);
  // What an operator with no description does to its own resources could only ever be doubted.
  const isUndescribed = isCustom(kind) && !inventory.tools.some((tool) => tool.speaksFor(kind));
  const found = new Set(isUndescribed ? [kind] : []);
  for (const each of line) {
    const claim = isKind(each, Volumes) && claimNamedBy(each, inventory);
    if (claim) line.add(claim);
    if (isKind(each, Claims)) for (const set of setsOf(each, inventory)) line.add(set);
    for (const reference of each.metadata.ownerReferences ?? []) {
      const [owner, place] = [inventory.ownerOf(each, reference), inventory.placeOf(each, reference)];
      if (owner.is === "present") line.add(owner.object);
      if (place && isCustom(place.kind)) found.add(place.kind);
    }
  }
  return [...found];
}

export class Requesters {
  /** By user, until when a repair of theirs counts as running. */
  private readonly repairing = new Map<string, number>();
  private rbac: { rules: Rbac; untilMs: number } | undefined;

  constructor(private readonly skips: Skips) {}

  /** Whether a request is none of the guard's business, whatever it does. */
  isSkipped(request: AdmissionRequest): boolean {
    const { ownNamespace, skipUser = [] } = this.skips;
    const { username = "", groups = [] } = request.userInfo ?? {};
    if (this.isRepair(request) || groups.includes("system:nodes")) return true;
    if (ownNamespace && [request.namespace, splitKey(accountOf(request) ?? "").namespace].includes(ownNamespace))
      return true;
    return [KUBERNETES, skipUser].some((patterns) => patterns.some((pattern) => matchesGlob(pattern, username)));
  }

  /** Whether it comes from an operator, whose orders were judged when its resources were written. */
  isOperators(request: AdmissionRequest, write: Write, inventory: Inventory): boolean {
    const account = accountOf(request);
    if (!account) return false;
    const workloads = inventory.view.find(workloadsByAccount, account);
    const tools = inventory.tools.filter((tool) => workloads.some((each) => installationsIn(each, tool).length > 0));
    if (tools.length > 0) return !tools.some(deploys);
    const isDeployers = ({ apiVersion }: Kind): boolean =>
      inventory.tools.some((tool) => deploys(tool) && tool.groups.includes(groupOf(apiVersion)));
    return kindsAbove(write, inventory).some((kind) => !isDeployers(kind) && this.runs(account, kind, inventory));
  }

  /** Builds what would otherwise delay the first request. */
  prepare({ view }: Inventory): void {
    view.keyCount(workloadsByAccount);
  }

  /**
   * Repairs and the trash have rehearsed, or asked, already. They sign each write with a field manager. A deletion or an
   * eviction has no room for one, so theirs are known by the UID that they insist on, which kubectl and Helm never do, and by a
   * recent write.
   */
  private isRepair(request: AdmissionRequest): boolean {
    const { userInfo, options, dryRun } = request;
    const [user, nowMs] = [userInfo?.username ?? "", Date.now()];
    const deletion = deletionIn(request);
    if (deletion) return Boolean(deletion.preconditions?.uid) && nowMs < (this.repairing.get(user) ?? 0);
    if (!OWN_MANAGERS.includes(options?.fieldManager ?? "")) return false;
    for (const [other, untilMs] of this.repairing) if (untilMs < nowMs) this.repairing.delete(other);
    if (!dryRun) this.repairing.set(user, nowMs + REPAIR_LASTS_MS);
    return true;
  }

  /** An operator is given a kind's status or finalizers by name, which a pipeline is not, or lives under its maker's name. */
  private runs(account: string, kind: Kind, { view }: Inventory): boolean {
    const maker = makerOf(groupOf(kind.apiVersion))?.split(".")[0];
    if (maker && splitKey(account).namespace?.split("-").includes(maker)) return true;
    if (!this.rbac || this.rbac.untilMs < Date.now())
      this.rbac = {
        rules: new Rbac(ACCESS_KINDS.flatMap((each) => view.all(each))),
        untilMs: Date.now() + RBAC_LASTS_MS,
      };
    const parts = ["status", "finalizers"].map((part) => ({ ...kind, plural: `${kind.plural}/${part}` }));
    return this.rbac.rules
      .ownGrantsOf(account)
      .filter(({ role }) => !["admin", "edit"].includes(role))
      .flatMap(({ rules }) => rules)
      .some((rule) =>
        parts.some((part) => rule.resources?.includes(part.plural) && allows(rule, ["update", "patch"], part)),
      );
  }
}
