import { qualifiedName } from "../../kube/formats.js";
import { sameJson } from "../../kube/json.js";
import type { StorageClass } from "../../kube/objects.js";
import { isDefaultClass } from "../../rules/storage-class.js";
import type { Behaviour } from "../resource.js";
import { AGE, flag, text } from "../tables/columns.js";

export const storageClassBehaviour: Behaviour<StorageClass> = {
  validate(storageClass, at, old) {
    const { provisioner, parameters = {}, reclaimPolicy, volumeBindingMode, allowedTopologies } = storageClass;
    if (at.child("provisioner").present(provisioner, provisioner)) {
      at.child("provisioner").matches(provisioner.toLowerCase(), qualifiedName, provisioner);
    }
    if ("" in parameters) at.child("parameters").invalid("", "field can not be empty.");
    at.child("reclaimPolicy").oneOf(reclaimPolicy, ["Delete", "Retain"]);
    at.child("volumeBindingMode").oneOf(volumeBindingMode, ["Immediate", "WaitForFirstConsumer"]);
    at.child("allowedTopologies").each(allowedTopologies, ({ matchLabelExpressions }, at) => {
      at.child("matchLabelExpressions").each(matchLabelExpressions, ({ key, values }, at) => {
        at.child("values").present(values);
        at.child("key").matches(key, qualifiedName);
      });
    });
    if (!old) return;
    for (const field of ["parameters", "provisioner", "reclaimPolicy"] as const) {
      if (!sameJson(storageClass[field], old[field])) at.child(field).forbidden(`updates to ${field} are forbidden.`);
    }
    at.child("volumeBindingMode").unchanged(volumeBindingMode, old.volumeBindingMode);
  },
  returnsDeleted: true,
  columns: [
    { ...text("Name", (each) => `${each.metadata.name}${isDefaultClass(each) ? " (default)" : ""}`), format: "name" },
    text("Provisioner", "provisioner"),
    text("ReclaimPolicy", "reclaimPolicy"),
    text("VolumeBindingMode", "volumeBindingMode"),
    { ...flag("AllowVolumeExpansion", "allowVolumeExpansion"), type: "string" },
    AGE,
  ],
};
