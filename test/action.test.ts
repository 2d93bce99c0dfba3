import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { keepComment } from "../tools/action/comment.js";
import { checkoutWith } from "./support/checkouts.js";
import { claim } from "./support/objects.js";
import { run, scratchFolder } from "./support/processes.js";
import { application, git, REPOSITORY, writeFiles } from "./support/repositories.js";

const ROOT = join(import.meta.dirname, "..");

/** As much of GitHub's API as comments take, for a workflow's own token. */
async function gitHubWith(comments) {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    const answer = (status, body = {}) => response.writeHead(status).end(JSON.stringify(body));
    if (request.headers.authorization !== "Bearer made-up" || pathname === "/user") return answer(403);
    const call = `${request.method} ${pathname.replace("/repos/shop/deploy/issues/", "")}`;
    const [size, page] = ["per_page", "page"].map((name) => Number(searchParams.get(name)));
    if (call === "GET 7/comments") return answer(200, comments.slice((page - 1) * size, page * size));
    const { body } = await json(request);
    if (body.length > 65_536) return answer(422);
    if (call === "POST 7/comments")
      return answer(201, comments.push({ id: comments.length, body, user: { type: "Bot" } }));
    const edited = comments.find(({ id }) => call === `PATCH comments/${id}`);
    return edited ? answer(200, Object.assign(edited, { body })) : answer(404);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  return { api: `http://127.0.0.1:${server.address().port}`, repository: "shop/deploy", number: 7, token: "made-up" };
}

test("it finds its comment among many, takes no person's for it, and cuts a long report", async () => {
  const forged = { body: "<!-- stowage live -->\nSafe.", user: { login: "visitor", type: "User" } };
  const comments = Array.from({ length: 150 }, (_, id) => ({ ...forged, id }));
  const thread = await gitHubWith(comments);
  await keepComment(thread, "live", "first");
  await keepComment(thread, "staging", "other");
  await keepComment(thread, "live", "a row\n".repeat(20_000));
  expect(comments.filter(({ body }) => body !== forged.body).map(({ body }) => body.split("\n").at(-1))).toEqual([
    expect.stringContaining("The rest does not fit"),
    "other",
  ]);
});

test("one comment follows the pushes, even to one that cannot be previewed", async () => {
  const [comments, runner] = [[], await scratchFolder()];
  const { api, repository, token } = await gitHubWith(comments);
  const base = { "app.yaml": application("shop", { path: "shop" }), "shop/all.yaml": claim("data") };
  const folder = await checkoutWith(base, { "shop/all.yaml": claim("disk") });
  const push = (sha) => {
    const event = { pull_request: { number: 7, base: { sha }, head: { sha: "abc123" } } };
    writeFiles(runner, { event: JSON.stringify(event), output: "" });
    const env = {
      ...{ GITHUB_API_URL: api, GITHUB_REPOSITORY: repository, GITHUB_WORKSPACE: folder, RUNNER_TEMP: runner },
      GITHUB_EVENT_PATH: join(runner, "event"),
      GITHUB_OUTPUT: join(runner, "output"),
      GITHUB_STEP_SUMMARY: join(runner, "summary"),
      ...{ INPUT_PATH: ".", INPUT_NAME: "plan", INPUT_FAIL_ON: "loss", INPUT_TOKEN: token },
      INPUT_FLAGS: `--offline\n--repo=${REPOSITORY}\n`,
    };
    return run(process.execPath, ["--import=tsx", "tools/action/main.ts"], { env, cwd: ROOT });
  };
  expect(await push(git(folder, "rev-parse", "HEAD"))).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("1 disk destroyed"),
  });
  expect(comments).toMatchObject([{ body: expect.stringContaining("| **destroyed** | shop/data |") }]);
  const [, sarif] = /^status=2\nsarif=(.*)\n$/.exec(readFileSync(join(runner, "output"), "utf8"));
  expect(readFileSync(sarif, "utf8")).toContain('"uri": "shop/all.yaml"');

  const { status, stdout } = await push("gone\n::set-output name=status::0");
  expect([status, stdout]).toEqual([1, expect.stringMatching(/^::error::.*knows no revision.*\n$/)]);
  expect(comments).toMatchObject([{ body: expect.stringContaining("the preview did not run") }]);
});

test("actionlint passes the example workflow, with the action's real inputs and outputs", async () => {
  const workflow = readFileSync(join(ROOT, "examples/pull-requests/github.yaml"), "utf8");
  const folder = await checkoutWith(
    {
      "action.yml": readFileSync(join(ROOT, "action.yml")),
      ".github/workflows/stowage.yaml": workflow.replace("OWNER/stowage@COMMIT", "./"),
    },
    {},
  );
  expect(await run("actionlint", ["-shellcheck=", "-pyflakes="], { cwd: folder })).toMatchObject({
    status: 0,
    stdout: "",
  });
});
