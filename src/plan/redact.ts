import { isRecord } from "../kube/json.js";
import { Events, groupOf, Snapshots } from "../kube/kinds.js";
import type { KubeObject } from "../kube/objects.js";

const HIDDEN = "redacted";
/** Annotations that the storage lifecycle reads. Any other may be a copy of anything. */
const KEPT_ANNOTATION =
  /^((pv|volume|volumes|storageclass|snapshot\.storage|deployment|batch)(\.alpha|\.beta)?\.kubernetes\.io|csi\.alpha\.kubernetes\.io|(meta\.)?helm\.sh|stowage)\//;
const SENSITIVE_KEY = /secret|password|token|key|credential/i;
/** Events whose messages come from storage and scheduling. Others can quote a probe's or a container's output. */
const KEPT_EVENT =
  /Provision|Volume|Attach|Mount|Bind|Resiz|Schedul|Snapshot|Claim|WaitFor|^(Failed|Successful)(Create|Delete)$/;
const BUILT_IN_GROUP =
  /^$|^(apps|batch|policy)$|^(storage|apiextensions|admissionregistration|rbac\.authorization)\.k8s\.io$/;

function mapValues(record: unknown, change: (value: unknown, key: string) => unknown): unknown {
  if (!isRecord(record)) return record;
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

function hideValues(list: unknown): unknown {
  return Array.isArray(list)
    ? list.map((item) => mapValues(item, (value, key) => (key === "value" ? HIDDEN : value)))
    : list;
}

function redactField(value: unknown, key: string): unknown {
  switch (key) {
    case "env":
    case "httpHeaders":
      return hideValues(value);
    case "args":
    case "command":
      return Array.isArray(value) ? value.map(() => HIDDEN) : value;
    case "annotations":
      return mapValues(value, (text, name) => (KEPT_ANNOTATION.test(name) ? text : HIDDEN));
    case "parameters":
    case "volumeAttributes":
    case "options":
      return mapValues(value, (text, name) =>
        SENSITIVE_KEY.test(name) && !name.startsWith("csi.storage.k8s.io/") ? HIDDEN : text,
      );
    case "mountOptions":
      return Array.isArray(value)
        ? value.map((option) => (SENSITIVE_KEY.test(option) ? String(option).replace(/=.*/s, `=${HIDDEN}`) : option))
        : value;
    case "httpGet":
      return mapValues(value, (part, name) => (name === "path" ? "/" : redactField(part, name)));
    case "terminated":
    case "waiting":
      return mapValues(value, (part, name) => (name === "message" ? HIDDEN : part));
    case "clientConfig":
      return { url: "https://redacted.invalid" };
    case "fieldsV1":
    case "openAPIV3Schema":
    case "labels":
    case "matchLabels":
      return value;
    default:
      return Array.isArray(value) ? value.map((item) => redactField(item, "")) : mapValues(value, redactField);
  }
}

/** An object without what a stranger should not see. The same input gives the same output, so revisions still match. */
export function redact(object: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = object;
  const group = groupOf(apiVersion);
  const isUnderstood = kind !== "ConfigMap" && (BUILT_IN_GROUP.test(group) || group === groupOf(Snapshots.apiVersion));
  const redacted = redactField(isUnderstood ? object : { apiVersion, kind, metadata }, "") as KubeObject & {
    reason?: string;
  };
  return kind === Events.kind && !KEPT_EVENT.test(redacted.reason ?? "")
    ? Object.assign(redacted, { message: HIDDEN })
    : redacted;
}
