import { getRequestListener } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { streamSSE } from "hono/streaming";
import pLimit from "p-limit";
import { whatIf } from "../actions/what-if.js";
import type { ReadOptions } from "../inventory/open.js";
import { messageOf, UserError } from "../kube/errors.js";
import { printableLines } from "../kube/printable.js";
import { StatusError } from "../kube/status.js";
import { aimOf } from "../remote/aim.js";
import { readPolicy } from "../verdict/policy-file.js";
import { detailOf } from "./detail.js";
import { pageDocument } from "./document.js";
import { Feed } from "./feed.js";
import { forecastOf } from "./film/forecast.js";
import type { Site } from "./gate.js";
import { suppositionOf } from "./questions.js";
import type { Forecast } from "./shapes.js";
import { tourNamed } from "./tours/tours.js";
import { type Viewed, view } from "./viewed.js";

async function answer(query: Record<string, string>, viewed: Viewed, aim: string[]): Promise<Forecast> {
  const { title, supposition } = suppositionOf(query);
  const policy = await readPolicy();
  const { verdict: preview, fork } = await viewed.afresh((inventory) =>
    whatIf(inventory, supposition, aim, policy && { ...policy, accept: [] }),
  );
  return forecastOf({ title, preview, fork });
}

/** The data for the page, in which no text of the cluster can reorder what is around it. */
function shown(data: object): string {
  return JSON.stringify(data, (_, value) => (typeof value === "string" ? printableLines(value) : value));
}

function reply(context: Context, data: object): Response {
  return context.body(shown(data), 200, { "content-type": "application/json" });
}

/** Reads a cluster or a file, and gives the routes that show it. The gate has checked every request by then. */
export async function openSite(options: ReadOptions): Promise<Site> {
  const aim = aimOf(options);
  const feed = new Feed(aim);
  const viewed = await view(options, () => feed.noticeChange());
  const { html, policy } = pageDocument();
  // Each fork holds a copy of the cluster.
  const inTurn = pLimit(1);
  const app = new Hono()
    .get("/", (context) => context.html(html, 200, { "content-security-policy": `${policy}; frame-ancestors 'none'` }))
    .get("/api/map", (context) =>
      streamSSE(context, async (stream) => {
        const left = new AbortController();
        stream.onAbort(() => left.abort());
        try {
          for await (const update of feed.updates(viewed, left.signal))
            await stream.writeSSE({ data: shown(update), retry: 1000 });
        } catch (error) {
          await stream.writeSSE({ event: "failure", data: printableLines(messageOf(error)) });
        }
      }),
    )
    .get("/api/object", async (context) =>
      reply(context, await detailOf(context.req.query("object") ?? "", await feed.moment(viewed))),
    )
    .get("/api/what-if", async (context) =>
      reply(context, await inTurn(() => answer(context.req.query(), viewed, aim))),
    )
    .get("/api/tour", async (context) =>
      reply(context, await tourNamed(context.req.query("tour"), context.req.query("policy"))),
    )
    .onError((error, context) =>
      context.text(
        printableLines(messageOf(error)),
        error instanceof UserError || error instanceof StatusError ? 400 : 500,
      ),
    );
  return { listener: getRequestListener(app.fetch, { overrideGlobalObjects: false }), close: viewed.close };
}
