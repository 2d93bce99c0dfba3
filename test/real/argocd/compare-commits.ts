import { join } from "node:path";
import pLimit from "p-limit";
import { commit, writeFiles } from "../../support/repositories.js";
import { commitCaseOf } from "./commit-cases.js";
import { withArgoCd } from "./controller.js";
import { judge, letAllGo, QUIET_MS, refresh, settle, verdictOf } from "./judge.js";

/* Each case has a repository of its own. Its change is previewed, then committed, and Argo CD does the rest. */

function revisionsOf({ status }) {
  return [status?.sync?.revision, ...(status?.sync?.revisions ?? [])];
}

export async function compareCommits(folder, method, seeds) {
  const cases = seeds.map((seed) => {
    const repository = join(folder, `repository-${seed}`);
    const one = commitCaseOf(seed, `file://${repository}`);
    return { ...one, repository, revision: commit(repository, one.base) };
  });
  const caseOf = ({ metadata }) => cases.find(({ name }) => name === metadata.name.replace(/-parent$/, ""));
  // Each commit is followed by a refresh, so it need not poll.
  return withArgoCd(folder, { method, periodSeconds: 600 }, async ({ kubectl, apply, stowage }) => {
    const inTurn = pLimit(2);
    const each = (work) => Promise.all(cases.map((one) => inTurn(() => work(one))));
    await apply(cases.flatMap(({ made }) => made));
    const isUnready = ({ operation, status }) => operation || status?.sync?.status !== "Synced";
    const before = await settle(kubectl, isUnready, QUIET_MS / 2);
    console.log(`${before.apps.length} Applications tracked by ${method} hold ${before.disks.size} disks`);
    const verdicts = await each(({ repository, change }) => {
      writeFiles(repository, change);
      return verdictOf(stowage, ["--gitops", repository]);
    });

    console.log(`${cases.length} changes are previewed`);
    const commitAll = async () => {
      for (const one of cases) one.revision = commit(one.repository);
      await refresh(kubectl);
    };
    // An Application whose source no longer renders stays at no revision.
    const isBehind = (app) =>
      !app.metadata.deletionTimestamp &&
      app.status?.sync?.status !== "Unknown" &&
      !revisionsOf(app).includes(caseOf(app).revision);
    await commitAll();
    const after = await settle(kubectl, isBehind, QUIET_MS);
    await each(
      ({ name, syncByHand: operation }) =>
        operation &&
        kubectl("patch", "application", name, "-n", "argocd", "--type=merge", "-p", JSON.stringify({ operation })),
    );
    const atLast = await letAllGo(kubectl, commitAll);
    return cases.map((one, index) => judge(one, verdicts[index], [before.disks, after.disks, atLast.disks]));
  });
}
