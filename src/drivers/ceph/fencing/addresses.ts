import { BlockList, isIP, SocketAddress } from "node:net";
import { DriverError } from "../../../kube/driver.js";
import { messageOf } from "../../../kube/errors.js";
import { hostCidr } from "../../../rules/fences.js";
import { ProgramError } from "../../linux/programs.js";
import type { ClusterConfig } from "../config.js";
import { Session } from "../session.js";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 6 ? "ipv6" : "ipv4");

/** The IP address, in its shortest form, of "10.0.0.1", "v1:10.0.0.1:0/123", "[fd00::1]:0/0" and the like. */
export function addressIn(text: string): string | undefined {
  const bare = text
    .trim()
    .replace(/^(v1|v2|any):/, "")
    .replace(/\/\d+$/, "");
  const address = isIP(bare) ? bare : bare.replace(/:\d+$/, "").replace(/^\[(.*)\]$/, "$1");
  const shortest = isIP(address) ? new SocketAddress({ address, family: familyOf(address) }).address : undefined;
  return shortest === "0.0.0.0" || shortest === "::" ? undefined : shortest;
}

export function parseCidr(text: string): { cidr: string; address: string; isHost: boolean } {
  const [, given = "", bits = ""] = /^([^/]+)\/(\d{1,3})$/.exec(text.trim()) ?? [];
  const address = isIP(given) ? addressIn(given) : undefined;
  if (!address || Number(bits) < 1 || Number(bits) > (isIP(address) === 6 ? 128 : 32)) {
    throw new DriverError("InvalidArgument", `"${text}" is not a network that can be fenced, such as 10.0.0.7/32`);
  }
  const cidr = `${address}/${Number(bits)}`;
  return { cidr, address, isHost: cidr === hostCidr(address) };
}

export function contains(cidr: string, address: string): boolean {
  const [network = "", bits] = cidr.split("/");
  const list = new BlockList();
  list.addSubnet(network, Number(bits), familyOf(network));
  return list.check(address, familyOf(address));
}

/** A key of the right form that no cluster has. */
const NO_KEY = "AQAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAA==";

/**
 * The address under which the first monitor to answer knows this machine, which a route lookup would get
 * wrong behind NAT. A monitor tells it before asking who is there, so this needs no secret and
 * works while fenced. The rest of a client's address differs for each process, and is left out.
 */
export async function learnOwnAddress(cluster: ClusterConfig): Promise<string> {
  const args = ["lspools", "--debug-ms=1", "--log-to-stderr=true", "--auth-client-required=cephx"];
  const probe = new Session(cluster, { id: "stowage-address-probe", key: NO_KEY });
  const refusal: unknown = await probe.run("rados", args, { timeoutMs: 30_000 }).catch((error) => error);
  const said = refusal instanceof ProgramError ? /learned my addr (\S+)/.exec(refusal.stderr)?.[1] : undefined;
  const address = said && addressIn(said);
  if (address) return address;
  throw new DriverError(
    "Unavailable",
    `no monitor of cluster "${cluster.clusterID}" told this node its address: ${messageOf(refusal)}`,
  );
}

/** Each address that a client here could take. It keeps the one that its first monitor sees, and picks that at random. */
export async function learnOwnAddresses(cluster: ClusterConfig): Promise<string[]> {
  const probes = cluster.monitors.map((monitor) => learnOwnAddress({ ...cluster, monitors: [monitor] }));
  const results = await Promise.allSettled(probes);
  const addresses = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  return addresses.length > 0 ? [...new Set(addresses)] : Promise.all(probes);
}
