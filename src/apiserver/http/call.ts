import type { HonoRequest } from "hono";
import type { DeleteOptions, ListOptions, Propagation } from "../../kube/cluster.js";
import { isRecord } from "../../kube/json.js";
import type { KubeObject } from "../../kube/objects.js";
import { badRequest, notFound } from "../../kube/status.js";
import { jsonOf } from "../../store/serialise.js";
import type { Backend, WriteRequest } from "../backend.js";
import { checkGrowth } from "../limits.js";
import { decoding, type Target, undecodable } from "../operations/decode.js";
import { keyAt } from "../operations/update.js";
import type { Resource, Write } from "../resource.js";
import { conform } from "../schema/conform.js";
import { shapeNamed } from "../schema/facts.js";
import { META_VERSION, metadataOnly, tableOf } from "../tables/table.js";
import { Field } from "../validation/field.js";
import { jsonReply, type Reply } from "./replies.js";

/** What a URL under /api or /apis names. */
export interface Address extends Target {
  apiVersion: string;
  plural: string;
  subresource?: string;
  /** The old form of a watch has "watch" in its path. */
  isWatch: boolean;
}

const NAMESPACE_SUBRESOURCES = ["status", "finalize"];
const LONGEST_MANAGER = 128;

export function addressOf(path: string): Address | undefined {
  let steps: string[];
  try {
    steps = path.split("/").filter(Boolean);
    if (path.includes("%")) steps = steps.map(decodeURIComponent);
  } catch {
    throw badRequest("the URL's path is not valid");
  }
  const apiVersion = steps
    .splice(0, steps[0] === "api" ? 2 : 3)
    .slice(1)
    .join("/");
  const isWatch = steps[0] === "watch" && steps.shift() !== undefined;
  const isInNamespace =
    steps[0] === "namespaces" && steps.length > 2 && !NAMESPACE_SUBRESOURCES.includes(steps[2] ?? "");
  const namespace = isInNamespace ? steps.splice(0, 2)[1] : undefined;
  const [plural, name, subresource] = steps;
  return plural ? { apiVersion, namespace, plural, name, subresource, isWatch } : undefined;
}

/** The form in which a client wants objects. */
export type View = "object" | "table" | "metadata";

/** One HTTP request for a kind. */
export class Call {
  readonly warnings: string[] = [];
  private readonly query: Record<string, string>;

  constructor(
    readonly backend: Backend,
    readonly resource: Resource,
    readonly address: Address,
    readonly request: HonoRequest,
  ) {
    this.query = request.query();
    if (resource.deprecation) this.warnings.push(resource.deprecation);
  }

  text(parameter: string): string | undefined {
    return this.query[parameter] || undefined;
  }

  flag(parameter: string): boolean {
    return !["false", "0", undefined].includes(this.query[parameter]?.toLowerCase());
  }

  integer(parameter: string): number | undefined {
    const text = this.text(parameter);
    if (text !== undefined && !/^-?\d{1,19}$/.test(text))
      throw badRequest(`${parameter} must be an integer, not ${JSON.stringify(text)}`);
    return text === undefined ? undefined : Number(text);
  }

  get selection(): ListOptions {
    const { namespace, name } = this.address;
    const fieldSelector = name ? `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}` : this.text("fieldSelector");
    return { namespace, labelSelector: this.text("labelSelector"), fieldSelector };
  }

  /** Every answer is JSON, so the first JSON form that the client lists decides. */
  get view(): View {
    const wanted = this.request
      .header("accept")
      ?.split(",")
      .find((type) => type.includes("application/json"));
    if (wanted?.includes("as=Table")) return "table";
    return wanted?.includes("as=PartialObjectMetadata") ? "metadata" : "object";
  }

  object<T extends KubeObject>(): T {
    const object = this.backend.get<T>(this.resource, keyAt(this.address));
    if (!object) throw notFound(this.resource, this.address.name ?? "");
    return object;
  }

  write<T>(optionsKind: string, work: (write: Write) => T, dryRun = this.text("dryRun")): Promise<T> {
    const at = new Field();
    const fieldValidation = this.text("fieldValidation") ?? "Warn";
    const manager =
      this.text("fieldManager") ??
      this.request.header("user-agent")?.split("/")[0]?.slice(0, LONGEST_MANAGER) ??
      "unknown";
    if (manager.length > LONGEST_MANAGER) at.child("fieldManager").tooLong(LONGEST_MANAGER);
    at.child("dryRun").oneOf(dryRun, ["All"]);
    at.child("fieldValidation").oneOf(fieldValidation, ["Ignore", "Strict", "Warn"]);
    refuseOptions(at, optionsKind);
    const warn = (message: string): void => void this.warnings.push(message);
    const request = { manager, subresource: this.address.subresource, fieldValidation, warn, dryRun: !!dryRun };
    return this.backend.write(this.resource, request as WriteRequest, (write) => {
      const result = work(write);
      // The answer needs the same JSON, so measuring it costs nothing more.
      if (this.request.method !== "DELETE") write.transaction.revisions.forEach(checkGrowth);
      return result;
    });
  }

  /** The options of a deletion, from a body if there is one and otherwise from the URL. */
  deleteOptions(body: unknown): DeleteOptions & { dryRun?: string } {
    const type = { apiVersion: "v1", kind: "DeleteOptions" };
    if (body !== undefined && !isRecord(body)) throw undecodable(type, "the body is not an object");
    const given = body ?? {
      gracePeriodSeconds: this.integer("gracePeriodSeconds"),
      propagationPolicy: this.text("propagationPolicy"),
      orphanDependents: this.text("orphanDependents") && this.flag("orphanDependents"),
    };
    const options = decoding(
      () => conform(given, shapeNamed("meta.v1.DeleteOptions")).value,
      (why) => undecodable(type, why),
    );
    const { orphanDependents, propagationPolicy, dryRun } = options as DeleteOptions & {
      orphanDependents?: boolean;
      dryRun?: string[];
    };
    const at = new Field("propagationPolicy");
    at.oneOf(propagationPolicy, ["Foreground", "Background", "Orphan"]);
    if (propagationPolicy && orphanDependents !== undefined)
      at.invalid(propagationPolicy, "orphanDependents and deletionPropagation cannot be both set");
    refuseOptions(at, "DeleteOptions");
    const older: Propagation | undefined =
      orphanDependents === undefined ? undefined : orphanDependents ? "Orphan" : "Background";
    return { ...options, propagationPolicy: propagationPolicy ?? older, dryRun: dryRun?.[0] ?? this.text("dryRun") };
  }

  table(objects: KubeObject[], metadata: object, hasHeaders = true): string {
    const options = {
      nowMs: this.backend.clock.now(),
      metadata,
      includeObject: this.text("includeObject"),
      hasHeaders,
    };
    return JSON.stringify(tableOf(this.resource, objects, options));
  }

  render(object: KubeObject, view: View, hasHeaders = true): string {
    if (view === "table") return this.table([object], { resourceVersion: object.metadata.resourceVersion }, hasHeaders);
    return view === "metadata" ? JSON.stringify(metadataOnly(object)) : jsonOf(object);
  }

  replyWithObject(object: KubeObject, status = 200): Reply {
    return jsonReply(this.render(object, this.view), status, this.warnings);
  }

  reply(value: object, status = 200): Reply {
    return jsonReply(JSON.stringify(value), status, this.warnings);
  }
}

export function refuseOptions(at: Field, kind: string): void {
  at.refuseIfFaulty({ apiVersion: META_VERSION, kind }, "");
}
