import type { Context, HonoRequest, Next } from "hono";
import type { Patch } from "../../kube/cluster.js";
import { messageOf } from "../../kube/errors.js";
import { isRecord } from "../../kube/json.js";
import { badRequest, StatusError } from "../../kube/status.js";
import { checkSize, MAX_BODY_BYTES, tooLarge } from "../limits.js";
import { unsupportedMediaType } from "../operations/patch.js";
import type { ObjectShape } from "../schema/shape.js";

const PROTOBUF = "application/vnd.kubernetes.protobuf";
const PATCH_TYPES = new Map<string, Patch["type"]>([
  ["application/json-patch+json", "json"],
  ["application/merge-patch+json", "merge"],
  ["application/strategic-merge-patch+json", "strategic"],
  ["application/apply-patch+yaml", "apply"],
]);
const utf8 = new TextDecoder();

async function bytesOf(request: HonoRequest): Promise<Buffer> {
  const length = request.header("content-length");
  if (Number(length) > MAX_BODY_BYTES) throw tooLarge(`limit is ${MAX_BODY_BYTES}`);
  if (length !== undefined) return Buffer.from(await request.arrayBuffer());
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of request.raw.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw tooLarge(`limit is ${MAX_BODY_BYTES}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function mediaTypeOf(request: HonoRequest): string {
  return request.header("content-type")?.split(";")[0]?.trim().toLowerCase() || "application/json";
}

async function parse(bytes: Buffer, syntax: "json" | "yaml" | ObjectShape): Promise<unknown> {
  let value: unknown;
  try {
    if (syntax === "json") value = JSON.parse(utf8.decode(bytes));
    else if (syntax === "yaml")
      [value] = (await import("../../manifests/documents.js")).parseDocuments(utf8.decode(bytes), "the body");
    else value = (await import("../schema/protobuf.js")).decodeProtobuf(bytes, syntax);
  } catch (error) {
    if (error instanceof StatusError) throw error;
    throw badRequest(`the request's body cannot be decoded: ${messageOf(error)}`);
  }
  checkSize(value);
  return value;
}

/** A JSON or YAML body, or a protobuf one if its shape is given. Undefined if the body is empty. */
export async function readBody(request: HonoRequest, protobufShape: ObjectShape | undefined): Promise<unknown> {
  const bytes = await bytesOf(request);
  if (bytes.length === 0) return undefined;
  const type = mediaTypeOf(request);
  if (type === "application/json") return parse(bytes, "json");
  if (type === "application/yaml") return parse(bytes, "yaml");
  if (type === PROTOBUF && protobufShape) return parse(bytes, protobufShape);
  throw unsupportedMediaType(`application/json, application/yaml${protobufShape ? `, ${PROTOBUF}` : ""}`);
}

/** Holds a request to a route outside the Kubernetes API to the same limits, before the route reads it. */
export async function checkControlBody({ req }: Context, next: Next): Promise<void> {
  const bytes = await bytesOf(req);
  if (bytes.length > 0 && !isRecord(await parse(bytes, "json"))) throw badRequest("the body must be a JSON object");
  req.raw = new Request(req.url, { method: req.method, body: bytes });
  await next();
}

export async function readPatch(request: HonoRequest, force: boolean): Promise<Patch> {
  const type = PATCH_TYPES.get(mediaTypeOf(request));
  if (!type) throw unsupportedMediaType([...PATCH_TYPES.keys()].join(", "));
  return { type, body: await parse(await bytesOf(request), type === "apply" ? "yaml" : "json"), force } as Patch;
}
