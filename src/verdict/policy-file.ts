import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { UserError } from "../kube/errors.js";
import { isRecord } from "../kube/json.js";
import { readDocuments } from "../manifests/read.js";
import { ACCEPTABLE, type Policy, type PolicyEntry, TRUSTABLE } from "./policy.js";

export const FILE_NAME = ".stowage.yaml";

/** In the working folder, or above it within the same git checkout. A file elsewhere is nobody's word for this project. */
function findPolicyFile(start: string): string | undefined {
  const folders = [start];
  for (let folder = start; !existsSync(join(folder, ".git")); folders.push(folder)) {
    if (folder === dirname(folder)) return [join(start, FILE_NAME)].find(existsSync);
    folder = dirname(folder);
  }
  return folders.map((folder) => join(folder, FILE_NAME)).find(existsSync);
}

function entriesOf<Type extends string>(list: unknown, types: readonly Type[], place: string): PolicyEntry<Type>[] {
  if (!Array.isArray(list)) throw new UserError(`${place} must be a list`);
  return list.map((entry: unknown, index) => {
    const refusal = (why: string): UserError => new UserError(`${place}, entry ${index + 1}: ${why}`);
    const { reason, ...rest } = isRecord(entry) ? entry : {};
    const [[type, name] = [], ...others] = Object.entries(rest);
    const known = types.find((each) => each === type);
    if (!known || others.length > 0) throw refusal(`it needs a reason and exactly one of ${types.join(", ")}`);
    if (typeof name !== "string" || !name) throw refusal(`${known} must be a name, as text`);
    if (typeof reason !== "string" || !reason.trim()) throw refusal("it needs a reason, as text");
    const isNamespaced = ["claim", "snapshot", "job", "workload"].includes(known);
    if (isNamespaced && !name.includes("/")) throw refusal(`write the ${known} as NAMESPACE/NAME`);
    if (!/[^*/]/.test(name)) throw refusal(`"${name}" names everything`);
    return { type: known, name, reason: reason.trim() };
  });
}

/** Reads the given file, or the project's own if it has one. */
export async function readPolicy(given?: string): Promise<Policy | undefined> {
  const path = given ?? findPolicyFile(resolve());
  if (path === undefined) return undefined;
  return policyIn(await readDocuments(path), given ?? relative(".", path));
}

export function policyIn(documents: unknown[], file: string): Policy {
  const policy: Policy = { file, trust: [], accept: [] };
  for (const document of documents) {
    if (document === null || document === undefined) continue;
    if (!isRecord(document)) throw new UserError(`${file}: expected the keys trust and accept`);
    const { trust, accept, ...rest } = document;
    const [stray] = Object.keys(rest);
    if (stray !== undefined) throw new UserError(`${file}: "${stray}" is not a known key; there are trust and accept`);
    policy.trust.push(...entriesOf(trust ?? [], TRUSTABLE, `${file}: trust`));
    policy.accept.push(...entriesOf(accept ?? [], ACCEPTABLE, `${file}: accept`));
  }
  return policy;
}
