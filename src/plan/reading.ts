import type { Kind } from "../kube/kinds.js";
import type { KubeObject } from "../kube/objects.js";
import type { TargetOptions } from "../remote/kubeconfig.js";
import type { ListProgress } from "../remote/listing.js";
import type { Coverage } from "./coverage.js";

/** A cluster as it was read, live or from a file, with what could not be read. Reading changes nothing. */
export interface Source {
  objects: KubeObject[];
  coverage: Coverage;
  /** The server's version, if known. */
  version?: string;
  context: { name: string; namespace: string };
  /** Absent for a file. Reads what `objects` leaves out, and rejects as the server does. */
  live?: {
    list(kind: Kind, namespace: string | undefined): Promise<KubeObject[]>;
    get(kind: Kind, key: string): Promise<KubeObject | undefined>;
  };
  close(): void;
}

export interface SourceOptions extends TargetOptions {
  /** A saved file or folder, in place of a live cluster. */
  from?: string;
  /** Read the events too. A file gives those that it has either way. */
  events?: boolean;
  /** Namespaces to try besides the context's, should the user not be allowed to list them. */
  namespaces?: string[];
  onProgress?(progress: ListProgress): void;
}
