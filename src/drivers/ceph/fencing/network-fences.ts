import type { Cluster } from "../../../kube/cluster.js";
import { DriverError } from "../../../kube/driver.js";
import { FENCE_PARAMETER, type Fence, type FenceRequest, type FenceService, Fences } from "../../../kube/fence.js";
import { hostCidr } from "../../../rules/fences.js";
import { type Access, hasSecrets } from "../access.js";
import type { Session } from "../session.js";
import { learnOwnAddresses, parseCidr } from "./addresses.js";
import { type Fencer, fenceName } from "./fencer.js";
import type { Presence } from "./presence.js";

type CidrRequest = FenceRequest & { cidrs: string[] };

/** The fence calls of CSI-Addons. */
export class NetworkFences implements FenceService {
  constructor(private readonly options: { access: Access; kubernetes: Cluster; fencer: Fencer; presence?: Presence }) {}

  async fenceClusterNetwork(request: CidrRequest): Promise<void> {
    const networks = request.cidrs.map(parseCidr);
    const session = await this.open(request);
    for (const { cidr } of networks) await this.options.fencer.raise(session, { cidr });
  }

  async unfenceClusterNetwork(request: CidrRequest): Promise<void> {
    const { kubernetes, fencer } = this.options;
    const networks = request.cidrs.map(parseCidr);
    const only = request.parameters[FENCE_PARAMETER];
    const session = await this.open(request, only ? await kubernetes.get(Fences, only) : undefined);
    const fsid = await session.fsid();
    const names = networks.flatMap(({ cidr }) => [fenceName(fsid, cidr, "network"), fenceName(fsid, cidr, "node")]);
    if (only && !names.includes(only))
      throw new DriverError("FailedPrecondition", `the fence ${only} is not in the Ceph cluster ${fsid}`);
    const kept: string[] = [];
    for (const name of only ? [only] : names) {
      const { liftable, why } = await fencer.lift(session, name);
      if (!liftable) kept.push(`the fence ${name} stays: ${why}`);
    }
    if (kept.length > 0) throw new DriverError("FailedPrecondition", kept.join("; "));
  }

  async listClusterFence(request: FenceRequest): Promise<string[]> {
    const fsid = await (await this.open(request)).fsid();
    const fences = await this.options.kubernetes.list(Fences);
    return [...new Set(fences.filter(({ spec }) => spec.fsid === fsid && spec.inForce).map(({ spec }) => spec.cidr))];
  }

  /** Says where this node's clients are, and lifts the fence there if the node has rebooted since. */
  async getFenceClients(request: FenceRequest): Promise<{ id: string; cidrs: string[] }> {
    const { presence, fencer } = this.options;
    const session = await this.open(request);
    const id = await session.fsid();
    const cidrs = (await (presence?.announce(session.cluster) ?? learnOwnAddresses(session.cluster))).map(hostCidr);
    for (const cidr of cidrs) await fencer.lift(session, fenceName(id, cidr, "node"));
    return { id, cidrs };
  }

  private async open({ parameters, secrets }: FenceRequest, fence?: Fence): Promise<Session> {
    const { access } = this.options;
    const recorded = hasSecrets(secrets) ? undefined : fence?.spec.secretRef;
    return access.open(
      parameters.clusterID,
      "controllerPublish",
      recorded ? await access.readSecret(recorded) : secrets,
    );
  }
}
