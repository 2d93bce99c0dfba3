import { timingSafeEqual } from "node:crypto";
import { type Context, Hono } from "hono";
import { StatusError } from "../../kube/status.js";
import type { ApiServer } from "../api-server.js";
import type { Backend } from "../backend.js";
import type { Resource } from "../resource.js";
import { checkControlBody } from "./bodies.js";
import { addressOf, Call } from "./call.js";
import { AGGREGATED, aggregatedDiscovery, apiGroups, type Listed, resourceList } from "./discovery.js";
import { openApiDocument, openApiIndex } from "./openapi.js";
import { errorReply, type Reply, send } from "./replies.js";
import { swaggerDocument } from "./swagger.js";
import { serveCall } from "./verbs.js";
import { Watches } from "./watch.js";

export interface AppOptions {
  token: string;
  /** Lets a client put a dot and a label after the token, by which a fork tells one command's requests from another's. */
  takesLabels?: boolean;
  isReady(): boolean;
  /** Mounted at /stowage, behind the token. */
  routes?: Hono;
  /** Served at /metrics, behind the token. */
  metrics?(): Promise<string>;
  /** Stands around each request for a kind, so that a fork can load the kind first and settle afterwards. */
  around?(call: Call, serve: () => Promise<Reply>): Promise<Reply>;
  /** A fork passes for the cluster that it copies, since charts render by the server's version and APIs. */
  gitVersion?: string;
  isListed?(resource: Resource): boolean;
}

const VERSION = /^v?(\d+)\.(\d+)/;
const OPENAPI_V2 = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";

export function labelOf(authorization = ""): string {
  return /\.(.*)$/.exec(authorization)?.[1] ?? "";
}

export function authenticate(
  authorization = "",
  { token, takesLabels }: Pick<AppOptions, "token" | "takesLabels">,
): void {
  const bare = takesLabels ? authorization.replace(/\..*$/, "") : authorization;
  const given = Buffer.from(bare.replace(/^bearer /i, "Bearer "));
  const wanted = Buffer.from(`Bearer ${token}`);
  if (given.length !== wanted.length || !timingSafeEqual(given, wanted))
    throw new StatusError(401, "Unauthorized", "Unauthorized");
}

/** The Kubernetes API as a function from a Request to a Response. It needs no port. */
export function createApp(
  { backend }: ApiServer,
  { token, takesLabels, isReady, routes, around, metrics, gitVersion, isListed = () => true }: AppOptions,
  watches = new Watches(),
): Hono {
  const app = new Hono({ strict: false });
  app.onError((error, c) => send(c, errorReply(error)));
  app.notFound((c) => send(c, errorReply(backend.notServed())));

  app.on("GET", ["/livez", "/healthz"], (c) => c.text("ok"));
  app.get("/readyz", (c) =>
    isReady() ? c.text("ok") : c.text("readyz check failed: the cluster is starting or stopping", 500),
  );
  app.get("/version", (c) => {
    const platform = `${process.platform}/${process.arch === "x64" ? "amd64" : process.arch}`;
    const build = { gitCommit: "", gitTreeState: "", buildDate: "", goVersion: "", compiler: "", platform };
    const reported = gitVersion && VERSION.test(gitVersion) ? gitVersion : `${backend.profile.gitVersion}+stowage`;
    const [, major, minor] = VERSION.exec(reported) ?? [];
    return c.json({ major, minor, gitVersion: reported, ...build });
  });

  app.use((c, next) => {
    authenticate(c.req.header("authorization"), { token, takesLabels });
    return next();
  });
  if (routes) app.post("/stowage/*", checkControlBody).route("/stowage", routes);
  if (metrics) app.get("/metrics", async (c) => c.text(await metrics()));
  serveDocuments(app, backend, { all: () => backend.registry.all().filter(isListed) });
  app.on("ALL", ["/api/*", "/apis/*"], async (c) => {
    const address = addressOf(c.req.path);
    if (!address) throw backend.notServed();
    const resource = backend.open(address.apiVersion, address.plural);
    const call = new Call(backend, resource, address, c.req);
    const serving = around ? around(call, () => serveCall(call, watches)) : serveCall(call, watches);
    return send(c, await serving.catch((error) => errorReply(error, call.warnings)));
  });
  return app;
}

/** Discovery and OpenAPI. */
function serveDocuments(app: Hono, backend: Backend, listed: Listed): void {
  const { registry } = backend;
  const document = (path: string, build: (c: Context) => object | undefined): void => {
    app.get(path, (c) => {
      const found = build(c);
      return found ? c.json(found) : c.notFound();
    });
  };
  for (const root of ["/api", "/apis"]) {
    app.get(root, (c, next) =>
      c.req.header("accept")?.includes("v=v2;as=APIGroupDiscoveryList")
        ? c.json(aggregatedDiscovery(listed, root === "/api"), 200, { "content-type": AGGREGATED })
        : next(),
    );
  }
  const apiVersionIn = ({ req }: Context): string => `${req.param("group")}/${req.param("version")}`;
  document("/api", () => ({ kind: "APIVersions", versions: ["v1"], serverAddressByClientCIDRs: [] }));
  document("/apis", () => ({ kind: "APIGroupList", apiVersion: "v1", groups: apiGroups(listed) }));
  document("/api/v1", () => resourceList(listed, "v1"));
  document("/apis/:group", ({ req }) => {
    const group = apiGroups(listed).find(({ name }) => name === req.param("group"));
    return group && { kind: "APIGroup", apiVersion: "v1", ...group };
  });
  document("/apis/:group/:version", (c) => resourceList(listed, apiVersionIn(c)));
  document("/openapi/v3", () => openApiIndex(registry));
  document("/openapi/v3/api/v1", () => openApiDocument(registry, "v1"));
  document("/openapi/v3/apis/:group/:version", (c) => openApiDocument(registry, apiVersionIn(c)));
  // kubectl needs version 2 for a List, and an empty one makes it leave validation to the server.
  // It asks for protobuf. The tools that want the types, such as Terraform's provider, ask for JSON.
  app.get("/openapi/v2", (c) =>
    c.req.header("accept")?.includes("protobuf")
      ? c.body("", 200, { "content-type": OPENAPI_V2 })
      : c.json(swaggerDocument(registry)),
  );
}
