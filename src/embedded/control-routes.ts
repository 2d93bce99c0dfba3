import { Hono } from "hono";
import { UserError } from "../kube/errors.js";
import { badRequest } from "../kube/status.js";
import type { Controls } from "./controls.js";
import type { Fault } from "./faults.js";

/** The routes under /stowage, through which commands reach a running cluster's controls. */
export function controlRoutes(controls: Controls): Hono {
  const routes = new Hono().basePath("/v1");
  routes.onError((error) => {
    throw error instanceof UserError || error instanceof SyntaxError ? badRequest(error.message) : error;
  });
  routes.post("/nodes", async (c) => c.json({ name: await controls.addNode(await c.req.json()) }));
  routes.post("/nodes/:name/:action{start|stop}", async (c) => {
    await controls.setPower(c.req.param("name"), c.req.param("action") === "start");
    return c.json({});
  });
  routes.post("/clock/advance", async (c) => c.json({ now: await controls.advance((await c.req.json()).duration) }));
  routes.get("/faults", (c) => c.json({ faults: controls.faults() }));
  routes.post("/faults", async (c) => {
    controls.addFault(await c.req.json());
    return c.json({});
  });
  routes.delete("/faults", async (c) => {
    await controls.clearFaults(c.req.query("call") as Fault["call"] | undefined);
    return c.json({});
  });
  routes.get("/volume-path", async (c) => {
    const { reference = "", namespace, node } = c.req.query();
    return c.json({ path: await controls.volumePath(reference, { namespace, node }) });
  });
  return routes;
}
