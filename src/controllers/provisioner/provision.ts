import { type Driver, type Drivers, hasDriverCode, isFinalFailure } from "../../kube/driver.js";
import { messageOf } from "../../kube/errors.js";
import { Claims, StorageClasses, Volumes } from "../../kube/kinds.js";
import { annotationOf, isTerminating, keyOf, withAnnotations, withFinalizer } from "../../kube/metadata.js";
import { Annotation, Finalizer } from "../../kube/names.js";
import type { PersistentVolumeClaim, StorageClass } from "../../kube/objects.js";
import { hasReason } from "../../kube/status.js";
import { originOf } from "../../rules/data-source.js";
import { servingProvisioner } from "../../rules/in-tree.js";
import { classNameOf, provisionerOf, waitsForConsumer } from "../../rules/storage-class.js";
import {
  attempt,
  because,
  call,
  create,
  type Effect,
  ensure,
  note,
  retry,
  update,
  warn,
} from "../../runtime/effects.js";
import type { View } from "../../runtime/view.js";
import { SecretTemplateError, withSecret } from "../secrets.js";
import { type Order, orderFor, volumeFor, volumeNameFor } from "./new-volume.js";
import { placesFor } from "./topology.js";

function failure(claim: PersistentVolumeClaim, error: unknown): Effect[] {
  const message = `failed to provision volume with StorageClass "${classNameOf(claim)}": ${messageOf(error)}`;
  return [warn(claim, "ProvisioningFailed", message), retry(error)];
}

/** Makes disks and volumes for the claims that the binder has handed to one of our drivers. */
export class Provisioning {
  /** Orders whose disk may exist with no volume yet. They are seen through even if the claim goes, or the disk would leak. */
  private readonly unfinished = new Map<string, Order>();

  constructor(private readonly drivers: Drivers) {}

  reconcile(key: string, view: View): Effect[] {
    const unfinished = this.unfinished.get(key);
    const claim = view.get(Claims, key);
    if (unfinished) {
      const superseded = claim && claim.metadata.uid !== unfinished.claim.metadata.uid;
      return [...this.fulfil(unfinished), ...(superseded ? [retry("an earlier claim of this name came first")] : [])];
    }
    if (!claim || claim.spec.volumeName || isTerminating(claim) || view.get(Volumes, volumeNameFor(claim))) return [];
    const storageClass = view.get(StorageClasses, classNameOf(claim));
    const provisioner = annotationOf(claim, Annotation.migratedTo) ?? provisionerOf(claim);
    const driver = provisioner ? this.drivers(provisioner) : undefined;
    if (!driver || !storageClass || provisioner !== servingProvisioner(storageClass.provisioner)) return [];
    if (waitsForConsumer(storageClass) && !annotationOf(claim, Annotation.selectedNode)) return [];
    return this.begin(claim, storageClass, driver, view);
  }

  private begin(claim: PersistentVolumeClaim, storageClass: StorageClass, driver: Driver, view: View): Effect[] {
    const origin = originOf(claim, driver, view);
    if (origin.kind === "populator")
      return [note(claim, "Provisioning", "Assuming an external populator will provision the volume")];
    if (origin.kind === "refused") return failure(claim, origin.why);
    if (claim.spec.selector) return failure(claim, "claim Selector is not supported");
    const places = driver.capabilities.has("VOLUME_ACCESSIBILITY_CONSTRAINTS")
      ? placesFor(claim, storageClass, driver.name, view)
      : [];
    if (typeof places === "string") return failure(claim, `error generating accessibility requirements: ${places}`);

    let order: Order;
    try {
      const source = origin.kind === "copy" ? origin.source : undefined;
      const topology = places.length > 0 && { requisiteTopology: places, preferredTopology: places };
      order = orderFor(claim, storageClass, driver, { source, ...topology });
    } catch (error) {
      if (error instanceof SecretTemplateError) return failure(claim, error.message);
      throw error;
    }
    const original = origin.kind === "copy" ? origin.sourceClaim : undefined;
    const cause = because("a claim stays for as long as it is being cloned", claim);
    return [
      note(claim, "Provisioning", `External provisioner is provisioning volume for claim "${keyOf(claim)}"`),
      ...(original
        ? ensure(Claims, original, withFinalizer(original, Finalizer.cloneSource), cause, () => this.fulfil(order))
        : this.fulfil(order)),
    ];
  }

  private fulfil(order: Order): Effect[] {
    const { claim, storageClass, driver, request } = order;
    const key = keyOf(claim);
    const cause = because(`class ${storageClass.metadata.name} makes a volume for claim ${key}`, claim, storageClass);
    const succeed = (): Effect[] => {
      this.unfinished.delete(key);
      return [note(claim, "ProvisioningSucceeded", `Successfully provisioned volume ${request.name}`)];
    };
    const effects = withSecret(driver, order.provisionerSecret, (secrets) => {
      this.unfinished.set(key, order);
      return [
        call(driver, "createVolume", { ...request, secrets }, cause, (disk) => [
          create(Volumes, volumeFor(order, disk), cause, succeed),
        ]),
      ];
    });
    return attempt(effects, (error) => {
      if (hasReason(error, "AlreadyExists")) return succeed();
      const full = hasDriverCode(error, "ResourceExhausted") && annotationOf(claim, Annotation.selectedNode);
      if (full || isFinalFailure(error)) this.unfinished.delete(key);
      if (!full) return failure(claim, error);
      // With the annotation gone, the scheduler chooses a node afresh.
      const unplaced = withAnnotations(claim, { [Annotation.selectedNode]: undefined });
      return [
        update(Claims, unplaced, because("the selected node has no room for the volume", claim)),
        ...failure(claim, error),
      ];
    });
  }
}
