import type { Kind } from "../kube/kinds.js";
import type { KubeObject } from "../kube/objects.js";

/** What a rule may look up. A controller's view is one. */
export interface Reader {
  get<T extends KubeObject>(kind: Kind<T>, key: string): T | undefined;
  all<T extends KubeObject>(kind: Kind<T>): T[];
  kindNamed(groupKind: string): Kind | undefined;
}
