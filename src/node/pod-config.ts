import { ConfigMaps, Secrets } from "../kube/kinds.js";
import { keyFor } from "../kube/metadata.js";
import type {
  Container,
  FieldProjection,
  KeyProjection,
  Pod,
  PodVolume,
  ProjectedSource,
  StringMap,
} from "../kube/objects.js";
import { containersOf } from "../kube/pods.js";
import type { View } from "../runtime/view.js";

/* What a pod takes from ConfigMaps, Secrets and its own fields, as files and as its environment. */

export interface ProjectedFile {
  path: string;
  mode: number;
  content: Buffer;
}

/** Something that the pod requires is not there. The message is the kubelet's. */
class MissingConfig extends Error {}

type Holder = "configmap" | "secret";
const DEFAULT_MODE = 0o644;

function entriesOf(
  holder: Holder,
  pod: Pod,
  source: { name: string; optional?: boolean },
  view: View,
): Map<string, Buffer> {
  const key = keyFor(pod.metadata.namespace, source.name);
  const configMap = holder === "configmap" ? view.get(ConfigMaps, key) : undefined;
  const secret = holder === "secret" ? view.get(Secrets, key) : undefined;
  if (!configMap && !secret && !source.optional) throw new MissingConfig(`${holder} "${source.name}" not found`);
  return new Map([
    ...Object.entries(configMap?.data ?? {}).map(([name, text]) => [name, Buffer.from(text)] as const),
    ...Object.entries(configMap?.binaryData ?? secret?.data ?? {}).map(
      ([name, encoded]) => [name, Buffer.from(encoded, "base64")] as const,
    ),
  ]);
}

function fieldOf(pod: Pod, fieldPath: string): string {
  const { metadata, spec, status } = pod;
  const [, map, key] = /^metadata\.(labels|annotations)(?:\['(.*)'\])?$/.exec(fieldPath) ?? [];
  if (map) {
    const entries = (map === "labels" ? metadata.labels : metadata.annotations) ?? {};
    return key
      ? (entries[key] ?? "")
      : Object.entries(entries)
          .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
          .sort()
          .join("\n");
  }
  const fields: Record<string, string | undefined> = {
    "metadata.name": metadata.name,
    "metadata.namespace": metadata.namespace,
    "metadata.uid": metadata.uid,
    "spec.nodeName": spec.nodeName,
    "spec.serviceAccountName": spec.serviceAccountName,
    "status.podIP": status?.podIP,
    "status.podIPs": status?.podIP,
    "status.hostIP": status?.hostIP,
    "status.hostIPs": status?.hostIP,
  };
  return fields[fieldPath] ?? "";
}

function keyFiles(
  holder: Holder,
  pod: Pod,
  source: KeyProjection & { name: string },
  defaultMode: number,
  view: View,
): ProjectedFile[] {
  const entries = entriesOf(holder, pod, source, view);
  const items: KeyProjection["items"] = source.items?.length
    ? source.items
    : [...entries.keys()].map((key) => ({ key, path: key }));
  return items.flatMap(({ key, path, mode = defaultMode }) => {
    const content = entries.get(key);
    if (!content && !source.optional) throw new MissingConfig(`${holder} references non-existent key: ${key}`);
    return content ? [{ path, mode, content }] : [];
  });
}

function fieldFiles(pod: Pod, { items = [] }: FieldProjection, defaultMode: number): ProjectedFile[] {
  return items.map(({ path, mode = defaultMode, fieldRef }) => ({
    path,
    mode,
    content: Buffer.from(fieldOf(pod, fieldRef?.fieldPath ?? "")),
  }));
}

function sourcesOf({ configMap, secret, downwardAPI, projected }: PodVolume): ProjectedSource[] | undefined {
  if (secret) return [{ secret: { ...secret, name: secret.secretName } }];
  return configMap || downwardAPI ? [{ configMap, downwardAPI }] : projected && (projected.sources ?? []);
}

/** The files of a ConfigMap, Secret, downward or projected volume. Undefined for any other volume. */
export function filesOf(pod: Pod, volume: PodVolume, view: View): ProjectedFile[] | undefined {
  const mode =
    (volume.configMap ?? volume.secret ?? volume.downwardAPI ?? volume.projected)?.defaultMode ?? DEFAULT_MODE;
  return sourcesOf(volume)?.flatMap(({ configMap, secret, downwardAPI }) => [
    ...(configMap ? keyFiles("configmap", pod, configMap, mode, view) : []),
    ...(secret ? keyFiles("secret", pod, secret, mode, view) : []),
    ...(downwardAPI ? fieldFiles(pod, downwardAPI, mode) : []),
  ]);
}

/** Replaces each `$(NAME)` that is defined. `$$` stands for a plain `$`. */
export function expandVariables(text: string, variables: StringMap): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name: string | undefined) =>
    name === undefined ? "$" : (variables[name] ?? whole),
  );
}

export function environmentOf(pod: Pod, { env = [], envFrom = [] }: Container, view: View): StringMap {
  const variables: StringMap = Object.create(null);
  for (const { prefix = "", configMapRef, secretRef } of envFrom) {
    const source = configMapRef ?? secretRef;
    const entries = source ? entriesOf(configMapRef ? "configmap" : "secret", pod, source, view) : [];
    for (const [name, value] of entries) variables[prefix + name] = value.toString();
  }
  for (const { name, value = "", valueFrom: { fieldRef, configMapKeyRef, secretKeyRef } = {} } of env) {
    const source = configMapKeyRef ?? secretKeyRef;
    if (!source) {
      variables[name] = fieldRef ? fieldOf(pod, fieldRef.fieldPath) : expandVariables(value, variables);
      continue;
    }
    const found = entriesOf(configMapKeyRef ? "configmap" : "secret", pod, source, view).get(source.key);
    const where = `${configMapKeyRef ? "ConfigMap" : "Secret"} ${pod.metadata.namespace}/${source.name}`;
    if (found) variables[name] = found.toString();
    else if (!source.optional) throw new MissingConfig(`couldn't find key ${source.key} in ${where}`);
  }
  return variables;
}

/** What a pod is waiting for, if it lacks a ConfigMap, a Secret or one of their keys. */
export function missingConfigOf(pod: Pod, view: View): { volume?: string; message: string } | undefined {
  let volumeName: string | undefined;
  try {
    for (const volume of pod.spec.volumes ?? []) {
      volumeName = volume.name;
      filesOf(pod, volume, view);
    }
    volumeName = undefined;
    for (const container of containersOf(pod)) environmentOf(pod, container, view);
    return undefined;
  } catch (error) {
    if (error instanceof MissingConfig) return { volume: volumeName, message: error.message };
    throw error;
  }
}
