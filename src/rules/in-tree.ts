import type { CsiVolumeSource, PersistentVolumeSpec, StringMap } from "../kube/objects.js";

/** A retired volume plugin, whose classes and volumes a CSI driver now serves. */
interface Migration {
  plugin: string;
  driver: string;
  diskOf(spec: PersistentVolumeSpec): { handle: string; fsType?: string; readOnly?: boolean } | undefined;
  /** The volume attributes of a CSI volume for the same disk. Left out where the driver knows the disk by another handle. */
  attributesOf?(spec: PersistentVolumeSpec): StringMap;
  /** The source that a volume of an in-tree class is given, where the handle alone can fill it. */
  sourceFor?(handle: string, fsType: string | undefined): Partial<PersistentVolumeSpec>;
}

const MIGRATIONS: Migration[] = [
  {
    plugin: "kubernetes.io/aws-ebs",
    driver: "ebs.csi.aws.com",
    // The ID is either bare, or of the form aws://zone/ID.
    diskOf: ({ awsElasticBlockStore: disk }) => disk && { ...disk, handle: disk.volumeID.replace(/^aws:\/\/.*\//, "") },
    attributesOf: ({ awsElasticBlockStore: disk }): StringMap =>
      disk?.partition ? { partition: String(disk.partition) } : {},
    sourceFor: (volumeID, fsType) => ({ awsElasticBlockStore: { volumeID, fsType } }),
  },
  {
    plugin: "kubernetes.io/gce-pd",
    driver: "pd.csi.storage.gke.io",
    diskOf: ({ gcePersistentDisk: disk }) => disk && { ...disk, handle: disk.pdName },
    sourceFor: (pdName, fsType) => ({ gcePersistentDisk: { pdName, fsType } }),
  },
  {
    plugin: "kubernetes.io/azure-disk",
    driver: "disk.csi.azure.com",
    diskOf: ({ azureDisk: disk }) => disk && { ...disk, handle: disk.diskURI },
    attributesOf: ({ azureDisk: disk }): StringMap => (disk?.cachingMode ? { cachingMode: disk.cachingMode } : {}),
  },
  {
    plugin: "kubernetes.io/azure-file",
    driver: "file.csi.azure.com",
    diskOf: ({ azureFile: share }) => share && { ...share, handle: share.shareName },
  },
  {
    plugin: "kubernetes.io/cinder",
    driver: "cinder.csi.openstack.org",
    diskOf: ({ cinder: disk }) => disk && { ...disk, handle: disk.volumeID },
    attributesOf: () => ({}),
    sourceFor: (volumeID, fsType) => ({ cinder: { volumeID, fsType } }),
  },
  {
    plugin: "kubernetes.io/vsphere-volume",
    driver: "csi.vsphere.vmware.com",
    diskOf: ({ vsphereVolume: disk }) => disk && { ...disk, handle: disk.volumePath },
  },
  {
    plugin: "kubernetes.io/portworx-volume",
    driver: "pxd.portworx.com",
    diskOf: ({ portworxVolume: disk }) => disk && { ...disk, handle: disk.volumeID },
    attributesOf: () => ({}),
    sourceFor: (volumeID, fsType) => ({ portworxVolume: { volumeID, fsType } }),
  },
];

export const RBD_PLUGIN = "kubernetes.io/rbd";

export function isInTreePlugin(provisioner: string): boolean {
  return provisioner.startsWith("kubernetes.io/");
}

export function migrationOf(provisioner: string | undefined): Migration | undefined {
  return MIGRATIONS.find(({ plugin }) => plugin === provisioner);
}

/** Who serves a class of this provisioner: the CSI driver that took over from it, or else itself. */
export function servingProvisioner(provisioner: string): string {
  return migrationOf(provisioner)?.driver ?? provisioner;
}

/** The CSI driver and handle behind a volume, whether it names them or is of a retired plugin. */
export function csiSourceOf({ spec }: { spec: PersistentVolumeSpec }): CsiVolumeSource | undefined {
  if (spec.csi) return spec.csi;
  for (const { driver, diskOf } of MIGRATIONS) {
    const disk = diskOf(spec);
    if (disk) return { driver, volumeHandle: disk.handle, fsType: disk.fsType, readOnly: disk.readOnly };
  }
  return undefined;
}

/** The source by which a CSI volume would name the disk of a retired plugin's volume, where that is known exactly. */
export function exactCsiSourceOf(volume: { spec: PersistentVolumeSpec }): CsiVolumeSource | undefined {
  const volumeAttributes = MIGRATIONS.find(({ diskOf }) => diskOf(volume.spec))?.attributesOf?.(volume.spec);
  const source = csiSourceOf(volume);
  return source && volumeAttributes && { ...source, volumeAttributes };
}
