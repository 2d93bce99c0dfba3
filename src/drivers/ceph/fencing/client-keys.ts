import { DriverError } from "../../../kube/driver.js";
import type { Metadata } from "../backend.js";
import type { CephKind } from "../config.js";
import type { Session } from "../session.js";
import { addressIn } from "./addresses.js";

/** A node's client of a volume, as it was recorded at staging. */
export interface StagedClient {
  address: string;
  bootID: string | undefined;
  /** Ceph reported the client at this address. Otherwise it is only where a monitor saw the node. */
  isConfirmed: boolean;
}

/** Matches `.rbd.csi.ceph.com/clientAddress/NODE`, its siblings, and ceph-csi's `clientaddress/VOLUME/NODE`. */
const CLIENT_KEY = /^\.(?:rbd|cephfs)\.csi\.ceph\.com\/(clientAddress|bootID|clientOrigin)\/(?:.+\/)?([^/]+)$/i;

const CONFIRMED = /\/clientAddress\/confirmed\//i;

export function isClientKey(key: string): boolean {
  return CLIENT_KEY.test(key);
}

interface Entry {
  key: string;
  value: string;
  field: string;
  node: string;
}

/**
 * The keys in a volume's metadata that say which nodes have staged it. A mirror or an export copies
 * them to a cluster where their addresses mean nothing, so each names the volume it was written on.
 */
export class ClientKeys {
  private listed?: ReturnType<Metadata["list"]>;

  constructor(
    private readonly kind: CephKind,
    private readonly session: Session,
    private readonly metadata: Metadata,
  ) {}

  async record(node: string, address: string, bootID: string): Promise<void> {
    const set = (field: string, value: string): Promise<void> => this.set(field, node, value);
    const origin = await this.origin();
    // The address comes first, so that our origin never stands beside an address from elsewhere.
    await set("clientAddress", address);
    await Promise.all([set("bootID", bootID), set("clientOrigin", origin)]);
  }

  /** Records where Ceph sees the node's client. */
  async confirm(node: string, address: string): Promise<void> {
    await Promise.all(["clientAddress", "clientAddress/confirmed"].map((field) => this.set(field, node, address)));
  }

  async volumeExists(): Promise<boolean> {
    return (await this.list()) !== undefined;
  }

  async nodes(): Promise<string[]> {
    return [...new Set((await this.read()).map(({ node }) => node))];
  }

  async clientsOn(node: string): Promise<StagedClient[]> {
    const entries = await this.ownEntries(node);
    const bootID = entries.find(({ field }) => field === "bootid")?.value || undefined;
    return entries
      .filter(({ field }) => field === "clientaddress")
      .map(({ key, value }) => {
        const address = addressIn(value);
        if (address) return { address, bootID, isConfirmed: CONFIRMED.test(key) };
        throw new DriverError(
          "FailedPrecondition",
          `no known address: the key ${key} of ${this.metadata.path} holds "${value}"`,
        );
      });
  }

  async remove(node: string): Promise<void> {
    const entries = await this.ownEntries(node);
    const isAddress = ({ field }: Entry): boolean => field === "clientaddress";
    // The address goes first, so that it is never found without its boot.
    for (const { key } of entries.filter(isAddress)) await this.metadata.remove(key);
    await Promise.all(entries.filter((entry) => !isAddress(entry)).map(({ key }) => this.metadata.remove(key)));
  }

  private set(field: string, node: string, value: string): Promise<void> {
    return this.metadata.set(`.${this.kind}.csi.ceph.com/${field}/${node}`, value);
  }

  private async origin(): Promise<string> {
    return `${await this.session.fsid()}/${this.metadata.path}`;
  }

  private list(): ReturnType<Metadata["list"]> {
    this.listed ??= this.metadata.list();
    return this.listed;
  }

  private async read(): Promise<Entry[]> {
    // CephFS turns keys to lower case.
    return Object.entries((await this.list()) ?? {}).flatMap(([key, value]) => {
      const [, field, node] = CLIENT_KEY.exec(key) ?? [];
      return field && node ? [{ key, value, field: field.toLowerCase(), node: node.toLowerCase() }] : [];
    });
  }

  private async ownEntries(node: string): Promise<Entry[]> {
    const entries = (await this.read()).filter((entry) => entry.node === node.toLowerCase());
    if (entries.length === 0) return [];
    const origin = entries.find(({ field }) => field === "clientorigin")?.value;
    const isOwn = origin === undefined ? !(await this.metadata.isMirrored()) : origin === (await this.origin());
    return isOwn ? entries : [];
  }
}
