import type * as csi from "../../kube/driver.js";
import { DriverError } from "../../kube/driver.js";
import type { StringMap } from "../../kube/objects.js";
import type { Access } from "./access.js";
import type { Backend, Source, Storage } from "./backend.js";
import type { ClusterConfig, SecretPurpose } from "./config.js";
import type { Detacher } from "./fencing/detacher.js";
import { locate, noSuch } from "./locate.js";
import { connectionSettings, requireSupported } from "./options.js";
import { checkedName, digestOf, idOf, type Place, placeOf, type Sort } from "./place.js";
import { asDriverError } from "./session.js";

const MIB = 1n << 20n;
const DEFAULT_BYTES = 1n << 30n;

function sizeFor({ requiredBytes, limitBytes }: csi.CapacityRange, atLeast = 0n): bigint {
  const unasked =
    limitBytes !== undefined && limitBytes < DEFAULT_BYTES ? limitBytes - (limitBytes % MIB) : DEFAULT_BYTES;
  const wanted = (requiredBytes > atLeast ? requiredBytes : atLeast) || unasked || MIB;
  const size = ((wanted + MIB - 1n) / MIB) * MIB;
  if (limitBytes === undefined || size <= limitBytes) return size;
  throw new DriverError("OutOfRange", `the volume needs ${size} bytes, but the limit is ${limitBytes}`);
}

function sourceOf(content: csi.ContentSource): Source {
  const [sort, id]: [Sort, string] =
    "volumeId" in content ? ["volume", content.volumeId] : ["snapshot", content.snapshotId];
  const place = placeOf(sort, id);
  if (!place) throw noSuch(sort, id);
  return { sort, id, place };
}

/** A final error lets the caller forget the request, so it is given only when nothing is left in Ceph. */
async function leakingNothing(make: Promise<void>, leftover: () => Promise<unknown>): Promise<void> {
  try {
    await make;
  } catch (error) {
    const failure = asDriverError(error);
    const maybeLeft = await leftover().then(Boolean, () => true);
    throw maybeLeft && failure.code !== "Aborted" ? new DriverError("Unavailable", failure.description) : failure;
  }
}

/** The controller service of both drivers. Names in Ceph derive from the request's, which makes retries safe. */
export class CephController implements csi.Driver {
  readonly capabilities = new Set<csi.DriverCapability>([
    "CREATE_DELETE_VOLUME",
    "PUBLISH_UNPUBLISH_VOLUME",
    "CREATE_DELETE_SNAPSHOT",
    "CLONE_VOLUME",
    "EXPAND_VOLUME",
    "SINGLE_NODE_MULTI_WRITER",
  ]);

  constructor(
    readonly name: string,
    private readonly backend: Backend,
    private readonly access: Access,
    /** Absent when fencing is off. */
    private readonly detacher: Detacher | undefined,
  ) {}

  async createVolume(request: csi.CreateVolumeRequest): Promise<csi.CreatedVolume> {
    const { backend } = this;
    const cluster = await this.access.cluster(request.parameters.clusterID);
    const { clusterID, defaultParameters } = cluster;
    const parameters = { ...defaultParameters, ...request.parameters };
    this.check(cluster, parameters, request.capabilities);
    const name = checkedName("volumeNamePrefix", parameters.volumeNamePrefix || "csi-vol-") + digestOf(request.name);
    const place = {
      clusterID,
      name,
      pool: checkedName(`the parameter ${backend.poolParameter}`, parameters[backend.poolParameter]),
    };
    const volumeId = idOf("volume", place);
    const source = request.source && sourceOf(request.source);
    if (source && source.place.clusterID !== clusterID) {
      throw new DriverError("InvalidArgument", `${source.sort} ${source.id} is not in cluster "${clusterID}"`);
    }

    // Flattening passes the data through this process.
    const session = await this.access.open(clusterID, "provisioner", request.secrets);
    const storage = backend.storage(session.with(connectionSettings(backend.kernelOptions(parameters))));
    const existing = await storage.volume(place);
    const { requiredBytes, limitBytes } = request;
    let capacityBytes = existing?.sizeBytes ?? 0n;
    if (existing && (existing.sourceId !== undefined || !source)) {
      const fits = capacityBytes >= requiredBytes && capacityBytes <= (limitBytes ?? capacityBytes);
      if (!fits || existing.sourceId !== (source?.id ?? "")) {
        throw new DriverError("AlreadyExists", `volume ${request.name} exists with another size or source`);
      }
    } else if (source) {
      const original = (await storage[source.sort](source.place)) ?? existing;
      if (!original) throw noSuch(source.sort, source.id);
      capacityBytes = sizeFor(request, original.sizeBytes);
      await leakingNothing(storage.createCopy(place, capacityBytes, parameters, source), () => storage.volume(place));
    } else {
      capacityBytes = sizeFor(request);
      await leakingNothing(storage.createBlank(place, capacityBytes, parameters), () => storage.volume(place));
    }

    const forNodes = Object.entries(request.parameters).filter(([key]) => backend.nodeParameters.includes(key));
    const nameAttribute = backend.kind === "rbd" ? "imageName" : "subvolumeName";
    const location = { clusterID, [backend.poolParameter]: place.pool, [nameAttribute]: name };
    return { volumeId, capacityBytes, volumeContext: { ...Object.fromEntries(forNodes), ...location } };
  }

  async deleteVolume({ volumeId, secrets }: csi.VolumeRequest): Promise<void> {
    const place = placeOf("volume", volumeId);
    if (place) await (await this.storageAt(place, "provisioner", secrets)).deleteVolume(place);
  }

  async validateVolumeCapabilities(
    request: csi.ValidateVolumeRequest,
  ): Promise<{ confirmed: boolean; message?: string }> {
    const { place } = await locate(this.backend, this.access, request.volumeId, request.volumeContext);
    if (place && !(await (await this.storageAt(place, "provisioner", request.secrets)).volume(place))) {
      throw noSuch("volume", request.volumeId);
    }
    const message = request.capabilities.map(this.backend.objectionTo).find(Boolean);
    return { confirmed: !message, message };
  }

  /** Ceph has nothing to attach. This refuses now a volume that could not be fenced later. */
  async controllerPublishVolume(request: csi.ControllerPublishRequest): Promise<object> {
    const location = await locate(this.backend, this.access, request.volumeId, request.volumeContext);
    this.check(location.cluster, location.parameters, [request.capability]);
    await this.detacher?.admit(request, location);
    return {};
  }

  async controllerUnpublishVolume(request: csi.ControllerUnpublishRequest): Promise<void> {
    await this.detacher?.detach(request);
  }

  async controllerExpandVolume(
    request: csi.ControllerExpandRequest,
  ): Promise<{ capacityBytes: bigint; nodeExpansionRequired: boolean }> {
    const place = placeOf("volume", request.volumeId);
    if (!place)
      throw new DriverError("NotFound", `volume ${request.volumeId} was not made by this driver, so it cannot grow it`);
    const storage = await this.storageAt(place, "controllerExpand", request.secrets);
    const volume = await storage.volume(place);
    if (!volume) throw noSuch("volume", request.volumeId);
    const capacityBytes = sizeFor(request, volume.sizeBytes);
    if (capacityBytes > volume.sizeBytes) await storage.grow(place, capacityBytes);
    return { capacityBytes, nodeExpansionRequired: this.backend.kind === "rbd" };
  }

  async createSnapshot({
    name,
    sourceVolumeId,
    parameters,
    secrets,
  }: csi.CreateSnapshotRequest): Promise<csi.DriverSnapshot> {
    const source = sourceOf({ volumeId: sourceVolumeId });
    const prefix = checkedName("snapshotNamePrefix", parameters.snapshotNamePrefix || "csi-snap-");
    const place = { ...source.place, name: prefix + digestOf(name) };
    const snapshotId = idOf("snapshot", place);
    const storage = await this.storageAt(place, "provisioner", secrets);
    let snapshot = await storage.snapshot(place);
    if (!snapshot) {
      if (!(await storage.volume(source.place))) throw noSuch("volume", sourceVolumeId);
      await leakingNothing(storage.createSnapshot(place, source), () => storage.volume(place));
      snapshot = await storage.snapshot(place);
    }
    if (!snapshot) throw new DriverError("Aborted", `snapshot ${name} was deleted while it was being taken`);
    if (snapshot.sourceId !== sourceVolumeId)
      throw new DriverError("AlreadyExists", `snapshot ${name} exists, of another volume`);
    const { sizeBytes, creationTimeMs } = snapshot;
    return { snapshotId, sourceVolumeId, sizeBytes, creationTimeMs, readyToUse: true };
  }

  async deleteSnapshot({ snapshotId, secrets }: csi.SnapshotRequest): Promise<void> {
    const place = placeOf("snapshot", snapshotId);
    if (place) await (await this.storageAt(place, "provisioner", secrets)).deleteSnapshot(place);
  }

  async listSnapshots(): Promise<never> {
    throw new DriverError("Unimplemented", "this driver does not list snapshots");
  }

  private check(cluster: ClusterConfig, parameters: StringMap, capabilities: csi.VolumeCapability[]): void {
    requireSupported(cluster, parameters);
    this.backend.checkParameters(parameters);
    const objection = capabilities.map(this.backend.objectionTo).find(Boolean);
    if (objection) throw new DriverError("InvalidArgument", objection);
  }

  private async storageAt({ clusterID }: Place, purpose: SecretPurpose, secrets?: StringMap): Promise<Storage> {
    return this.backend.storage(await this.access.open(clusterID, purpose, secrets));
  }
}
