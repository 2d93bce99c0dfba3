import { json } from "node:stream/consumers";
import { mergePatch } from "../../src/apiserver/patch/merge-patch.js";
import { keyFor } from "../../src/kube/metadata.js";
import type { ApiRequest, Connection } from "../../src/remote/connection.js";
import { collectionPath, objectPath } from "../../src/remote/paths.js";
import type { Mirror } from "./mirror.js";
import { type Answer, KINDS, type Operation, OWN, PRESENT_VERSION } from "./operation.js";

const PATCH_TYPES = {
  merge: "application/merge-patch+json",
  json: "application/json-patch+json",
  strategic: "application/strategic-merge-patch+json",
  apply: "application/apply-patch+yaml",
};

/** Sends the operations of one sequence to one cluster, whichever that is. */
export class Client {
  constructor(
    private readonly connection: Connection,
    readonly mirror: Mirror,
  ) {}

  /** Makes the namespace, and the account without which Kubernetes admits no pod. */
  async moveIn(): Promise<void> {
    const { own } = this.mirror;
    for (const [path, name] of [
      ["/api/v1/namespaces", own],
      [`/api/v1/namespaces/${own}/serviceaccounts`, "default"],
    ]) {
      await this.connection.json({ method: "POST", path, body: JSON.stringify({ metadata: { name } }) });
    }
  }

  async send(operation: Operation): Promise<Answer> {
    const { code, body } = await this.exchange(await this.requestFor(operation));
    if (code < 300) return { code };
    const message = this.mirror.normalise(body.message).replace(/(ResourceVersion in record) \(\d+\)/, "$1 <version>");
    return { code, reason: body.reason, message };
  }

  private async requestFor({ verb, kind, name, subresource, ...operation }: Operation): Promise<ApiRequest> {
    const { own } = this.mirror;
    const key = keyFor(KINDS[kind].namespaced ? own : undefined, name.replace(OWN, own));
    const path = objectPath(KINDS[kind], key, subresource);
    const query = { fieldManager: "user-editor", ...operation.query };
    let body = JSON.stringify(operation.body)
      .replace(/\$uid\((.*?)\)/g, (_, target) => this.mirror.uidOf(target))
      .replaceAll(OWN, own);
    if (verb === "update" || body.includes(PRESENT_VERSION)) {
      const present = await this.exchange({ path });
      if (present.code >= 300) return { path };
      body = body.replace(PRESENT_VERSION, present.body.metadata.resourceVersion);
      if (verb === "update") body = JSON.stringify(mergePatch(present.body, JSON.parse(body)));
    }
    if (verb === "create") return { method: "POST", path: collectionPath(KINDS[kind], own), query, body };
    if (verb === "update") return { method: "PUT", path, query, body };
    if (verb === "delete") return { method: "DELETE", path, body };
    return { method: "PATCH", path, query, body, headers: { "content-type": PATCH_TYPES[verb] } };
  }

  private async exchange(request: ApiRequest) {
    const response = await this.connection.raw(request);
    return { code: response.statusCode, body: await json(response) };
  }
}
