import type { Cluster } from "../../kube/cluster.js";
import { DriverError } from "../../kube/driver.js";
import { messageOf } from "../../kube/errors.js";
import { Secrets } from "../../kube/kinds.js";
import { keyFor } from "../../kube/metadata.js";
import type { SecretReference, StringMap } from "../../kube/objects.js";
import { type CephKind, type ClusterConfig, readConfig, type SecretPurpose } from "./config.js";
import { Session, userOf } from "./session.js";

export function hasSecrets(secrets: StringMap | undefined): secrets is StringMap {
  return Object.keys(secrets ?? {}).length > 0;
}

/** Finds the cluster and the credentials for a call. The config file is read each time, so edits need no restart. */
export class Access {
  constructor(
    private readonly kind: CephKind,
    private readonly configPath: string,
    private readonly kubernetes: Cluster | undefined,
  ) {}

  clusters(): Promise<ClusterConfig[]> {
    return readConfig(this.configPath, this.kind);
  }

  async cluster(clusterID: string | undefined): Promise<ClusterConfig> {
    const clusters = await this.clusters();
    const found = clusters.find((cluster) => (clusterID ? cluster.clusterID === clusterID : cluster.isDefault));
    if (found) return found;
    const problem = clusterID ? `clusterID "${clusterID}" is unknown` : "the parameter clusterID is required";
    const known = clusters.map((cluster) => cluster.clusterID).join(", ") || "none";
    throw new DriverError("InvalidArgument", `${problem}; ${this.configPath} has: ${known}`);
  }

  /** Uses the secrets that came with the call, or else the config file's for that purpose. */
  async open(clusterID: string | undefined, purpose: SecretPurpose, secrets?: StringMap): Promise<Session> {
    const cluster = await this.cluster(clusterID);
    if (hasSecrets(secrets)) return new Session(cluster, userOf(secrets));
    const fallback = cluster.secretRefs[purpose];
    if (fallback) return new Session(cluster, userOf(await this.readSecret(fallback)));
    const parameter = `csi.storage.k8s.io/${purpose.replace(/[A-Z]/, (c) => `-${c.toLowerCase()}`)}-secret-name`;
    const field = `${this.kind === "rbd" ? "rbd" : "cephFS"}.${purpose}SecretRef`;
    throw new DriverError(
      "InvalidArgument",
      `no secret: the volume's class has no ${parameter}, and cluster "${cluster.clusterID}" in the config file has no ${field}`,
    );
  }

  async readSecret({ namespace, name }: SecretReference): Promise<StringMap> {
    const key = keyFor(namespace, name);
    if (!this.kubernetes)
      throw new DriverError("FailedPrecondition", `there is no kubeconfig with which to read the secret ${key}`);
    const secret = await this.kubernetes.get(Secrets, key).catch((error) => {
      throw new DriverError("Unavailable", `cannot read the secret ${key}: ${messageOf(error)}`);
    });
    if (!secret) throw new DriverError("FailedPrecondition", `the secret ${key} does not exist`);
    const entries = Object.entries(secret.data ?? {});
    return Object.fromEntries(entries.map(([field, value]) => [field, Buffer.from(value, "base64").toString()]));
  }
}
