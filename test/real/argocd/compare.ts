import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import { commit } from "../../support/repositories.js";
import { caseOf } from "./cases.js";
import { withArgoCd } from "./controller.js";
import { judge, letAllGo, QUIET_MS, refresh, settle, verdictOf } from "./judge.js";

/* Runs cases side by side in one cluster: each is previewed, then done, and then given all that a doomed disk may wait for. */

export async function compare(folder, method, seeds) {
  const repository = join(folder, "repository");
  const cases = seeds.map((seed) => caseOf(seed, method, `file://${repository}`));
  for (const { name, folders } of cases) {
    for (const [path, items] of Object.entries(folders)) {
      await mkdir(join(repository, name, path), { recursive: true });
      await writeFile(
        join(repository, name, path, "all.yaml"),
        items.map((item) => JSON.stringify(item)).join("\n---\n"),
      );
    }
  }
  commit(repository);
  return withArgoCd(folder, { method }, async ({ kubectl, apply, stowage }) => {
    const inTurn = pLimit(2);
    const each = (work) => Promise.all(cases.map((one) => inTurn(() => work(one))));
    const isBehind = ({ spec, status, operation }) =>
      operation ||
      status?.sync?.comparedTo?.source?.path !== spec.source.path ||
      status.sync.status === "Unknown" ||
      status.resources?.some((resource) => resource.status !== "Synced" && !resource.requiresPruning);
    await apply(cases.flatMap(({ made }) => made));
    await settle(kubectl, isBehind, 0);
    await apply(cases.map(({ settled }) => settled));
    const before = await settle(kubectl, isBehind, QUIET_MS / 2);
    console.log(`${cases.length} Applications tracked by ${method} hold ${before.disks.size} disks`);
    const verdicts = await each(({ command }) => verdictOf(stowage, ["--", "kubectl", ...command]));
    await each(({ command }) => kubectl(...command));
    const after = await settle(kubectl, () => false, QUIET_MS);
    const atLast = await letAllGo(kubectl, () => {
      commit(repository);
      return refresh(kubectl);
    });
    return cases.map((one, index) => judge(one, verdicts[index], [before.disks, after.disks, atLast.disks]));
  });
}
