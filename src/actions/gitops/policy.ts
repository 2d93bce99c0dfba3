import { parseDocuments } from "../../manifests/documents.js";
import type { Policy } from "../../verdict/policy.js";
import { FILE_NAME, policyIn } from "../../verdict/policy-file.js";
import type { Checkout } from "./checkout.js";

/** A change must not vouch for itself. With no base, the word of the remote's default branch is taken. */
export function policyBefore(checkout: Checkout): Policy | undefined {
  const revision = checkout.options.base ?? "origin/HEAD";
  const tree = checkout.base ?? checkout.published("HEAD");
  const file = `${FILE_NAME} of ${revision}`;
  return tree?.typeOf(FILE_NAME) === "file" ? policyIn(parseDocuments(tree.text(FILE_NAME), file), file) : undefined;
}
