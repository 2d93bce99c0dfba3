import { conditionOf } from "../../kube/conditions.js";
import { labelValue, qualifiedName } from "../../kube/formats.js";
import type { Lease, Node } from "../../kube/objects.js";
import type { Behaviour } from "../resource.js";
import { AGE, type Column, NONE, text, wide } from "../tables/columns.js";
import { TAINT_EFFECTS } from "../validation/pod-spec.js";

const ROLE_PREFIX = "node-role.kubernetes.io/";

function statusOf(node: Node): string {
  const ready = conditionOf(node, "Ready")?.status;
  const state = ready === undefined ? "Unknown" : ready === "True" ? "Ready" : "NotReady";
  return node.spec?.unschedulable ? `${state},SchedulingDisabled` : state;
}

function rolesOf({ metadata: { labels = {} } }: Node): string[] {
  return Object.keys(labels)
    .flatMap((key) => (key.startsWith(ROLE_PREFIX) ? key.slice(ROLE_PREFIX.length) : []))
    .sort();
}

function addressColumn(name: string, type: string): Column<Node> {
  return text(name, ({ status }) => status?.addresses?.find((address) => address.type === type)?.address, NONE);
}

export const nodeBehaviour: Behaviour<Node> = {
  validate({ spec }, root) {
    const seen = new Set<string>();
    root.child("metadata.taints").each(spec?.taints, (taint, at) => {
      at.child("key").matches(taint.key, qualifiedName);
      at.child("value").matches(taint.value, labelValue);
      if (at.child("effect").present(taint.effect)) at.child("effect").oneOf(taint.effect, TAINT_EFFECTS);
      at.unique(`${taint.key}:${taint.effect}`, seen);
    });
  },
  keepsStatusOnCreate: true,
  columns: [
    text("Status", statusOf),
    text("Roles", rolesOf, NONE),
    AGE,
    text("Version", "status.nodeInfo.kubeletVersion"),
    wide(addressColumn("Internal-IP", "InternalIP")),
    wide(addressColumn("External-IP", "ExternalIP")),
    wide(text("OS-Image", "status.nodeInfo.osImage", "<unknown>")),
    wide(text("Kernel-Version", "status.nodeInfo.kernelVersion", "<unknown>")),
    wide(text("Container-Runtime", "status.nodeInfo.containerRuntimeVersion", "<unknown>")),
  ],
  selectableFields: { "spec.unschedulable": ({ spec }) => spec?.unschedulable ?? false },
};

export const leaseBehaviour: Behaviour<Lease> = {
  validate({ spec: { leaseDurationSeconds = 1, leaseTransitions } = {} }, at) {
    if (leaseDurationSeconds <= 0)
      at.child("spec.leaseDurationSeconds").invalid(leaseDurationSeconds, "must be greater than 0");
    at.child("spec.leaseTransitions").nonNegative(leaseTransitions);
  },
  createsOnUpdate: true,
  needsVersion: true,
  columns: [text("Holder", "spec.holderIdentity"), AGE],
};
