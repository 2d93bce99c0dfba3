import { AttachmentGuard } from "../drivers/local/attachment-guard.js";
import { type Disks, deferredMounter } from "../drivers/local/disks.js";
import { LocalDriver } from "../drivers/local/local-driver.js";
import { LocalNode } from "../drivers/local/local-node.js";
import { LOCAL_DRIVER, type Profile, plainProfile, STAND_INS } from "../drivers/local/profiles.js";
import type { Clock } from "../kube/clock.js";
import type { Driver } from "../kube/driver.js";
import { Label } from "../kube/names.js";
import type { Machine, NodePlugin } from "../node/machines.js";
import type { Faults } from "./faults.js";

interface Installed {
  profile: Profile;
  disks: Disks;
  driver: Driver;
}

export interface StandInOptions {
  /** Provisioners to play besides the well-known ones. */
  extra: readonly string[];
  disksFor(driverName: string): Disks;
  clock: Clock;
  faults: Faults;
  /** Left out in a fork, which has no safeguard that the real driver may lack. */
  guardsAttachments?: boolean;
}

/** The local driver, under its own name and under each that it stands in for. */
export class StandIns {
  private readonly profiles = new Map<string, Profile>();
  private readonly installed = new Map<Profile, Installed>();

  constructor(private readonly options: StandInOptions) {
    for (const profile of [plainProfile(LOCAL_DRIVER), ...STAND_INS]) this.add(profile);
    for (const provisioner of options.extra) this.play(provisioner);
  }

  play(provisioner: string): void {
    if (!this.profiles.has(provisioner)) this.add(plainProfile(provisioner));
  }

  /** By the name of a provisioner or of its driver. */
  find(name: string): Installed | undefined {
    const profile = this.profiles.get(name);
    if (!profile) return undefined;
    let found = this.installed.get(profile);
    if (!found) {
      const { disksFor, clock, faults, guardsAttachments } = this.options;
      const disks = disksFor(profile.driver);
      const guard = guardsAttachments ? new AttachmentGuard() : undefined;
      found = { profile, disks, driver: faults.afflict(new LocalDriver(disks, clock, profile, guard)) };
      this.installed.set(profile, found);
    }
    return found;
  }

  driverNames(): string[] {
    return [...new Set(Array.from(this.profiles.values(), ({ driver }) => driver))];
  }

  pluginOn({ name: nodeId, zone }: Machine, driverName: string): NodePlugin | undefined {
    const found = this.find(driverName);
    if (!found) return undefined;
    const { topologyKey, driver: name } = found.profile;
    const topology = topologyKey ? { [topologyKey]: topologyKey === Label.hostname ? nodeId : zone } : {};
    const service = this.options.faults.afflict(new LocalNode(found.disks, deferredMounter, { nodeId, topology }));
    return { name, topology, capabilities: found.driver.capabilities, service };
  }

  private add(profile: Profile): void {
    this.profiles.set(profile.provisioner, profile).set(profile.driver, profile);
  }
}
