import { LOCAL_DRIVER } from "../drivers/local/profiles.js";
import type { Cluster } from "../kube/cluster.js";
import { CsiDrivers, type Kind, Namespaces, Services, StorageClasses } from "../kube/kinds.js";
import { keyFor } from "../kube/metadata.js";
import { Annotation, NODE_LEASE_NAMESPACE } from "../kube/names.js";
import type { Draft, KubeObject } from "../kube/objects.js";

const SYSTEM_NAMESPACES = ["default", "kube-system", "kube-public", NODE_LEASE_NAMESPACE];

async function ensureExists<T extends KubeObject>(
  cluster: Cluster,
  kind: Kind<T>,
  body: Omit<Draft<T>, "apiVersion" | "kind">,
): Promise<void> {
  if (await cluster.get(kind, keyFor(body.metadata.namespace, body.metadata.name ?? ""))) return;
  await cluster.create(kind, { apiVersion: kind.apiVersion, kind: kind.kind, ...body } as Draft<T>, {
    manager: "stowage",
  });
}

/** Makes whichever is missing of the namespaces that every cluster has, and of these others. */
export async function ensureNamespaces(cluster: Cluster, others: Iterable<string> = []): Promise<void> {
  const names = new Set([...SYSTEM_NAMESPACES, ...others]);
  await Promise.all(Array.from(names, (name) => ensureExists(cluster, Namespaces, { metadata: { name } })));
}

/** What a new cluster starts with. Afterwards these are the user's to change or delete. */
export async function furnish(cluster: Cluster, { defaultClass }: { defaultClass: boolean }): Promise<void> {
  const standard = {
    metadata: { name: "standard", annotations: { [Annotation.defaultClass]: "true" } },
    provisioner: LOCAL_DRIVER,
    reclaimPolicy: "Delete",
    volumeBindingMode: "WaitForFirstConsumer",
    allowVolumeExpansion: true,
  } as const;
  await Promise.all([
    ensureExists(cluster, CsiDrivers, { metadata: { name: LOCAL_DRIVER }, spec: { attachRequired: true } }),
    ensureExists(cluster, Services, {
      metadata: {
        name: "kubernetes",
        namespace: "default",
        labels: { component: "apiserver", provider: "kubernetes" },
      },
      spec: { clusterIP: "10.96.0.1", ports: [{ name: "https", port: 443 }] },
    }),
    defaultClass && ensureExists(cluster, StorageClasses, standard),
  ]);
}
