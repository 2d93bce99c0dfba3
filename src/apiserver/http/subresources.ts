import { fieldOf } from "../../kube/json.js";
import { Pods } from "../../kube/kinds.js";
import type { KubeObject, ObjectMeta, Pod } from "../../kube/objects.js";
import { badRequest } from "../../kube/status.js";
import { decodeAs, decoding, placed, undecodable } from "../operations/decode.js";
import { bind, evict } from "../operations/pod-actions.js";
import { patchScale, scaleOf, scaleShape, updateScale } from "../operations/scale.js";
import type { Write } from "../resource.js";
import { shapeNamed } from "../schema/facts.js";
import { readBody, readPatch } from "./bodies.js";
import type { Call } from "./call.js";
import { execRequestOf } from "./exec-request.js";
import { methodNotAllowed, type Reply, success } from "./replies.js";

const NO_IMAGES = "its pods mount their volumes but run no images";

/** Subresources that Kubernetes has and Stowage does not, and what their users are told. */
export const ABSENT_SUBRESOURCES = new Map([
  ["log", `Stowage keeps no logs: ${NO_IMAGES}`],
  ["attach", `Stowage has no process to attach to: ${NO_IMAGES}. Use kubectl exec`],
  ["portforward", `Stowage forwards no ports: ${NO_IMAGES}`],
  ["proxy", `Stowage proxies nothing: ${NO_IMAGES}`],
  ["ephemeralcontainers", `Stowage starts no ephemeral containers: ${NO_IMAGES}. Use kubectl exec`],
  ["resize", `Stowage resizes no containers: ${NO_IMAGES}`],
  ["token", "Stowage issues no service account tokens: it has one user, whose token is in the kubeconfig"],
]);

const BINDING = { apiVersion: "v1", kind: "Binding" };
const EVICTION = { apiVersion: "policy/v1", kind: "Eviction" };

/** Undefined for a subresource that is read and written as the whole object is. */
export async function serveSubresource(call: Call, subresource: string): Promise<Reply | undefined> {
  const absence = ABSENT_SUBRESOURCES.get(subresource);
  if (absence) {
    call.object();
    throw badRequest(absence);
  }
  if (subresource === "exec") {
    execRequestOf(call.object<Pod>(), new URL(call.request.url).searchParams);
    throw badRequest("Upgrade request required: Stowage serves exec over WebSocket, not SPDY");
  }
  if (subresource === "scale") return call.reply(await serveScale(call));
  if (subresource !== "binding" && subresource !== "eviction") return undefined;
  if (call.request.method !== "POST") throw methodNotAllowed();
  if (subresource === "binding") await serveBinding(call, await readBody(call.request, shapeNamed("core.v1.Binding")));
  else await serveEviction(call);
  return call.reply(success(201), 201);
}

async function serveScale(call: Call): Promise<object> {
  const { request, resource, address } = call;
  if (request.method === "GET") return scaleOf(resource, call.object());
  if (request.method === "PUT") {
    const body = await readBody(request, scaleShape());
    return call.write("UpdateOptions", (write) => updateScale(write, address, body));
  }
  if (request.method !== "PATCH") throw methodNotAllowed();
  const change = await readPatch(request, true);
  return call.write("PatchOptions", (write) => patchScale(write, address, change));
}

function decodeAction<T extends KubeObject>(
  call: Call,
  type: typeof BINDING,
  shape: string,
  body: unknown,
  write: Write,
): T {
  const action = decoding(
    () => decodeAs<T>(type, shapeNamed(shape), body, write),
    (why) => undecodable(type, why),
  );
  return placed(action, call.resource, call.address);
}

/** A Binding may be posted to a pod's subresource, or to the collection "bindings". */
export async function serveBinding(call: Call, body: unknown): Promise<void> {
  const pods = call.backend.open(Pods.apiVersion, Pods.plural);
  await call.write("CreateOptions", (write) => {
    const { metadata, target } = decodeAction<KubeObject & { target: Partial<ObjectMeta> }>(
      call,
      BINDING,
      "core.v1.Binding",
      body,
      write,
    );
    bind({ ...write, resource: pods }, metadata, target.name, metadata);
  });
}

async function serveEviction(call: Call): Promise<void> {
  const body = await readBody(call.request, shapeNamed("policy.v1.Eviction"));
  const options = call.deleteOptions(fieldOf(body, "deleteOptions") ?? {});
  // The beta version, which older clients send, has the same fields.
  const type =
    fieldOf(body, "apiVersion") === "policy/v1beta1" ? { ...EVICTION, apiVersion: "policy/v1beta1" } : EVICTION;
  await call.write(
    "CreateOptions",
    (write) => evict(write, decodeAction(call, type, "policy.v1.Eviction", body, write).metadata, options),
    options.dryRun,
  );
}
