import type { Cluster } from "./cluster.js";
import { Namespaces } from "./kinds.js";
import { hasReason } from "./status.js";

/** Whether the API server can be reached. A refusal is an answer too. */
export function answers(cluster: Cluster): Promise<boolean> {
  return cluster.get(Namespaces, "default").then(
    () => true,
    (error) => hasReason(error, "Forbidden"),
  );
}
