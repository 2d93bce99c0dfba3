import type { Call } from "../../apiserver/http/call.js";
import { Definitions, Events, groupKindOf, type Kind, resourceOf } from "../../kube/kinds.js";
import { keyFor } from "../../kube/metadata.js";
import { hasReason, StatusError } from "../../kube/status.js";
import type { Fork } from "../fork/fork.js";

/** Gives a fork, before it answers for a kind, what the real cluster has of it. */
export class Filler {
  /** Requests that a saved file could not answer for. */
  readonly unanswered: { kind: Kind; namespace: string | undefined; name: string | undefined }[] = [];
  private readonly done = new Set<string>();

  constructor(private readonly fork: Fork) {}

  async before({ resource, address, request, backend }: Call): Promise<void> {
    const namespace = resource.namespaced ? address.namespace : undefined;
    const kind = backend.registry.holding(resource.collection) ?? resource;
    if (kind.kind === Events.kind || !kind.verbs.includes("list")) return;
    await this.fill(kind, namespace, address.name, request.method === "POST");
    if (request.method === "DELETE" && groupKindOf(kind) === groupKindOf(Definitions)) {
      // Its resources go with it, and their operators may take more.
      const defined = backend.registry.holding(address.name ?? "");
      if (defined) await this.fill(defined, undefined, undefined, false);
    }
  }

  private async fill(
    kind: Kind,
    namespace: string | undefined,
    name: string | undefined,
    creates: boolean,
  ): Promise<void> {
    const { coverage, live } = this.fork.origin.source;
    const scopes = [resourceOf(kind), `${resourceOf(kind)} ${namespace}`];
    if (coverage.knows(kind, namespace) || scopes.some((scope) => this.done.has(scope))) return;
    if (!live) {
      if (!creates && !(name && this.fork.origin.get(kind, keyFor(namespace, name))))
        this.unanswered.push({ kind, namespace, name });
      return;
    }
    try {
      await this.fork.fill(kind, await live.list(kind, namespace));
      this.done.add(scopes[namespace ? 1 : 0] ?? "");
    } catch (error) {
      // A kind that the command itself has defined has no objects out there.
      if (hasReason(error, "NotFound")) return;
      if (!(error instanceof StatusError) || (!name && !creates)) throw error;
      // The user may be allowed to get what they may not list. If not, the command is refused as it really would be.
      const object = name && (await live.get(kind, keyFor(namespace, name)));
      if (object) await this.fork.fill(kind, [object]);
    }
  }
}
