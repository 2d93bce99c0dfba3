import { UserError } from "../../../kube/errors.js";
import { valueAt } from "../../../kube/json.js";
import type { KubeObject } from "../../../kube/objects.js";
import type { Setting } from "../../deploying/deployer.js";

/* The ConfigMaps and Secrets that a Kustomization or a HelmRelease takes values from. */

export interface ValuesReference {
  kind?: string;
  name?: string;
  optional?: boolean;
  valuesKey?: string;
  targetPath?: string;
}

export interface Values {
  reference: ValuesReference;
  /** Undefined if not even the keys are known. A value is undefined if only a Secret has it. */
  data?: Record<string, string | undefined>;
  isMissing: boolean;
  /** Changes when it does, and holds nothing secret. */
  version: unknown;
}

export async function valuesOf(
  references: ValuesReference[] = [],
  user: KubeObject,
  setting: Setting,
): Promise<Values[]> {
  const { namespace } = user.metadata;
  const read = references.map(async (reference): Promise<Values> => {
    const { kind = "", name = "" } = reference;
    if (kind === "Secret") {
      const { data, isChanged } = await setting.secret(namespace, name);
      return { reference, data, isMissing: false, version: setting.isAssumed ? [data, isChanged] : isChanged };
    }
    const found = await setting.world.get({ kind, namespace, name });
    // In a cluster that was built from the repository, one that is absent may have been made by hand.
    if (found === "unread" || (found === "absent" && setting.isAssumed && !reference.optional))
      return { reference, isMissing: false, version: "unknown" };
    const data = (valueAt(found, ["data"]) ?? {}) as Record<string, string>;
    return { reference, data, isMissing: found === "absent", version: data };
  });
  return Promise.all(read);
}

export function titleOfValues({ reference }: Values): string {
  return `${reference.kind} ${reference.name}`;
}

export function requireUsable(all: Values[]): void {
  for (const values of all) {
    const { reference, data, isMissing, version } = values;
    if (isMissing && !reference.optional) throw new UserError(`${titleOfValues(values)} does not exist`);
    const isChanged = [version].flat().includes(true);
    if (isChanged && (!data || Object.values(data).includes(undefined)))
      throw new UserError(`${titleOfValues(values)} changes, and what it holds cannot be seen`);
  }
}
