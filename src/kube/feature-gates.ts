import { UserError } from "./errors.js";

/** The feature gates that can be changed, with their defaults in Kubernetes 1.34. */
export const DEFAULT_FEATURE_GATES = { CrossNamespaceVolumeDataSource: false };

export type FeatureGates = typeof DEFAULT_FEATURE_GATES;

/** Reads the value of `--feature-gates`, such as "A=true,B=false". */
export function parseFeatureGates(text: string): FeatureGates {
  const gates = { ...DEFAULT_FEATURE_GATES };
  for (const setting of text.split(",").filter((part) => part.trim() !== "")) {
    const [, name = "", value] = /^\s*(\w+)\s*=\s*(true|false)\s*$/i.exec(setting) ?? [];
    if (!Object.hasOwn(gates, name)) {
      throw new UserError(
        `"${setting}" is not GATE=true or GATE=false, for a gate among: ${Object.keys(gates).join(", ")}`,
      );
    }
    gates[name as keyof FeatureGates] = value?.toLowerCase() === "true";
  }
  return gates;
}
