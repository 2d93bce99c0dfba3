import { valueAt } from "../../kube/json.js";
import { keyOf } from "../../kube/metadata.js";
import type { Node, PersistentVolume, VolumeSnapshotContent } from "../../kube/objects.js";
import { csiSourceOf } from "../../rules/in-tree.js";
import { type ResourceChange, stringOf } from "./read.js";
import { pathsWhere } from "./unknowns.js";

/* Whether an object of the cluster names a resource of a cloud. */

const ADDRESS_KEY = /(^|_)(ips?|ip_address(es)?|ipv4_address|dns_name|fqdn)$/;

function wordsOf(text: string): string {
  return `/${text}/`.toLowerCase().replace(/[/:#]+/g, "/");
}

/** As whole words, since one ID can be the start of another. */
function holdsAny(texts: (string | undefined)[], spellings: string[]): boolean {
  const wanted = spellings.filter((each) => each.length > 2).map(wordsOf);
  return texts.some((text) => text && wanted.some((each) => wordsOf(text).includes(each)));
}

/** Each way in which a volume's handle may hold a resource. */
function spellingsOf({ type, before: { id, name, zone, region, location, label } }: ResourceChange): string[] {
  if (type === "google_filestore_instance") return [`${stringOf(location) || stringOf(zone)}/${stringOf(name)}`];
  if (type === "linode_volume") return [`${stringOf(id)}-${stringOf(label)}`];
  if (!/^google_compute_(region_)?disk$/.test(type)) return [stringOf(id)];
  const places = [stringOf(zone) || stringOf(region), "UNSPECIFIED"].map((place) => place.replace(/.*\//, ""));
  return [stringOf(id), ...places.map((place) => `${place}/disks/${stringOf(name)}`)];
}

/** An Azure share's handle is GROUP#ACCOUNT#SHARE, unless its attributes say these. */
function isInAzureFiles({ spec: { csi, azureFile } }: PersistentVolume, { type, before }: ResourceChange): boolean {
  if (!azureFile && !csi?.driver.endsWith(".csi.azure.com")) return false;
  const parts = csi?.volumeHandle.includes("#") ? csi.volumeHandle.split("#") : [];
  const given = new Map(Object.entries(csi?.volumeAttributes ?? {}).map(([key, value]) => [key.toLowerCase(), value]));
  const [group, account, share = azureFile?.shareName] = ["resourcegroup", "storageaccount", "sharename"].map(
    (key, index) => given.get(key) ?? parts[index],
  );
  const isCalled = (name: string | undefined): boolean => name?.toLowerCase() === stringOf(before.name).toLowerCase();
  if (type === "azurerm_resource_group") return isCalled(group);
  if (type === "azurerm_storage_account") return isCalled(account);
  const isItsAccount = !account || stringOf(before.id).includes(account);
  return type === "azurerm_storage_share" && isCalled(share) && isItsAccount;
}

export function volumeNames(volume: PersistentVolume, change: ResourceChange): boolean {
  const { type, before } = change;
  const { nfs, gcePersistentDisk, csi } = volume.spec;
  if (gcePersistentDisk && /^google_compute_(region_)?disk$/.test(type))
    return gcePersistentDisk.pdName === before.name;
  const server = nfs?.server ?? csi?.volumeAttributes?.server;
  const isAtItsAddress =
    server !== undefined &&
    pathsWhere(before, (leaf) => leaf === server).some((path) => path.some((key) => ADDRESS_KEY.test(key)));
  const texts = [csiSourceOf(volume)?.volumeHandle, server?.split(".")[0], csi?.volumeAttributes?.bucketName];
  return isAtItsAddress || isInAzureFiles(volume, change) || holdsAny(texts, spellingsOf(change));
}

export function snapshotNames({ status }: VolumeSnapshotContent, { before }: ResourceChange): boolean {
  return holdsAny([status?.snapshotHandle], [stringOf(before.id)]);
}

export function nodeNames(node: Node, { before: { id, name } }: ResourceChange): boolean {
  const providerId = stringOf(valueAt(node, ["spec", "providerID"]));
  // Some distributions put no cloud's ID there.
  return holdsAny([providerId], [stringOf(id)]) || keyOf(node) === name;
}
