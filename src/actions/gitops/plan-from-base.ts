import { UserError } from "../../kube/errors.js";
import { pathIn } from "../../tools/deploying/inputs.js";
import type { Tool } from "../../tools/tool.js";
import type { AssessOptions } from "../../verdict/assess.js";
import type { Doubt } from "../../verdict/doubts/doubt.js";
import { allOf, FATES } from "../../verdict/verdict.js";
import { exitCodeOf, type Plan } from "../plan.js";
import { assumedDoubts, brokenByHand, followByHand, unaccounted } from "./assumed-change.js";
import { buildCluster } from "./assumed-cluster.js";
import { placeOfChange } from "./places.js";
import { assessSyncs, endingWith, listed, nothingDraws, type Previewed } from "./plan.js";
import { clustersOf, declaredIn, surveyOf, withCompanions } from "./roots.js";
import type { Site } from "./syncs.js";
import type { Tree } from "./tree.js";

/** The exit statuses, worst first. */
const RANKS = [2, 3, 1, 0];

/** One report for several clusters. */
function together(plans: Plan[]): Plan {
  const all = <T>(part: (plan: Plan) => T[]): T[] => [
    ...new Map(plans.flatMap(part).map((each) => [JSON.stringify(each), each])).values(),
  ];
  const failures = all(({ command }) => command?.failures ?? []);
  return {
    volumes: all(({ volumes }) => volumes).sort((a, b) => FATES.indexOf(a.fate) - FATES.indexOf(b.fate)),
    snapshots: all(({ snapshots }) => snapshots),
    data: all(({ data }) => data),
    doubts: all(({ doubts }) => doubts),
    warnings: all(({ warnings }) => warnings),
    limits: all(({ limits }) => limits),
    reliedOn: all(({ reliedOn }) => reliedOn),
    anyway: { volumes: [], snapshots: [], data: [] },
    untouched: plans.reduce((sum, { untouched }) => sum + untouched, 0),
    command: { ...endingWith(failures), at: all(({ command }) => (command?.at ? [command.at] : []))[0] },
  };
}

/** With no cluster: builds one from the base revision, or one for each that the repository sets up, and syncs the change into it. */
export async function planFromBase(
  site: Site,
  tools: Tool[],
  within: string[] | undefined,
  { policy }: AssessOptions,
): Promise<Previewed> {
  const { checkout } = site;
  const [base, { head }, deployers] = [checkout.base as Tree, checkout, [...site.deployers.keys()]];
  const [before, after] = [declaredIn(base, deployers), declaredIn(head, deployers)];
  const isOurs = (url: string): boolean => checkout.isOurs(url);
  const paths = within?.map((path) => pathIn(path, "."));
  const [was, is] = [await surveyOf(before, base, isOurs, paths), await surveyOf(after, head, isOurs, paths)];
  if (paths && was.roots.length === 0)
    throw new UserError(`--root: the base revision has nothing that deploys in ${paths.join(", ")}`);
  const [clusters, later] = [clustersOf(was.roots), clustersOf(is.roots)];
  const built = [];
  for (const { roots } of clusters) built.push(await buildCluster(withCompanions(roots, before), before, site, tools));
  // With --root the rest of the repository is another cluster's.
  const strays = paths ? [] : unaccounted(built, base, head);
  const unfound = `the change touches ${listed(strays)}, which nothing that was found deploys`;
  const general: Doubt[] = [
    ...(was.isAnyOurs || was.roots.length > 0
      ? []
      : [{ why: nothingDraws(checkout, "the base revision", was.repositories) }]),
    ...(was.roots.length > 0 && !was.isAnyOurs && was.repositories.length > 0 && strays.length > 0
      ? [{ why: nothingDraws(checkout, "the base revision", was.repositories), scope: { isBlind: true } }]
      : []),
    ...built.flatMap((assumed) => brokenByHand(assumed, head)),
    ...strays.map(
      (file): Doubt => ({ why: unfound, scope: { isBlind: true }, about: [{ type: "source", name: `./${file}` }] }),
    ),
  ];
  const previews: Previewed[] = [];
  for (const [index, assumed] of built.entries()) {
    const { folder, roots = [] } = clusters[index] ?? {};
    const fresh = withCompanions(later.find((each) => each.folder === folder)?.roots ?? [], after);
    const previewed = await assessSyncs(
      assumed.inventory,
      site,
      "assumed",
      { policy },
      {
        act: (syncs) => followByHand(assumed, after, fresh, syncs, head),
        doubts: (syncs, evidence) => [...general, ...assumedDoubts(assumed, syncs, site, evidence)],
      },
    );
    const { plan } = previewed;
    const lacking = [...assumed.unbuilt.values()].filter(({ isLacking }) => isLacking).map(({ run }) => run.title);
    plan.reliedOn.unshift(
      `no cluster was read: one was built from ${checkout.options.base}, starting at ${listed(roots.map(({ file }) => file)) || "nothing"}`,
      "it is taken to be in sync, with no snapshot, trash, webhook or change by hand that the repository does not hold",
      ...assumed.assumptions,
      ...(lacking.length > 0
        ? [`it lacks the objects of ${listed(lacking)}, and a change to one of those is a doubt`]
        : []),
    );
    for (const doubt of plan.doubts) if (doubt.why === unfound) doubt.at = placeOfChange(strays[0] ?? "", base, head);
    for (const outcome of folder ? allOf(plan) : []) outcome.because.unshift(`in the cluster of ${folder}`);
    previews.push(previewed);
  }
  const [worst] = previews.toSorted((a, b) => RANKS.indexOf(exitCodeOf(a.plan)) - RANKS.indexOf(exitCodeOf(b.plan)));
  return { plan: together(previews.map(({ plan }) => plan)), fork: (worst as Previewed).fork };
}
