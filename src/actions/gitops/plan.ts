import type { Inventory } from "../../inventory/inventory.js";
import { UserError } from "../../kube/errors.js";
import type { Deployer } from "../../tools/deploying/deployer.js";
import type { Tool } from "../../tools/tool.js";
import { type Action, type AssessOptions, assess } from "../../verdict/assess.js";
import type { Doubt, Evidence } from "../../verdict/doubts/doubt.js";
import type { Fork } from "../../verdict/fork/fork.js";
import type { Plan } from "../plan.js";
import type { Checkout } from "./checkout.js";
import { normalizedUrl } from "./git.js";
import { pin } from "./places.js";
import { Renderer } from "./renderer.js";
import { type Mode, type Site, Syncs } from "./syncs.js";

export interface Previewed {
  plan: Plan;
  fork: Fork;
}

const MOST_LISTED = 5;

export function listed(names: Iterable<string>): string {
  const all = [...new Set(names)].sort();
  return (
    all.slice(0, MOST_LISTED).join(", ") + (all.length > MOST_LISTED ? ` and ${all.length - MOST_LISTED} more` : "")
  );
}

export async function siteOf(checkout: Checkout, tools: Tool[], chartsFrom: string[]): Promise<Site> {
  const deployers = new Map<Deployer, Tool>();
  for (const tool of tools) for (const deployer of (await tool.deployers?.()) ?? []) deployers.set(deployer, tool);
  return { checkout, deployers, renderer: new Renderer(chartsFrom) };
}

/** A wrong address must not pass for a change that touches nothing. */
export function nothingDraws({ addresses }: Checkout, where: string, repositories: string[]): string {
  const others = repositories.length > 0 ? `; --repo can name one of ${listed(repositories.map(normalizedUrl))}` : "";
  return `nothing in ${where} is seen to draw on ${addresses[0]}${others}`;
}

export function endingWith(failures: string[]): NonNullable<Plan["command"]> {
  return { exitCode: Number(failures.length > 0), cutShort: false, ...(failures.length > 0 && { failures }) };
}

/** Assesses the syncs, with whatever `more` adds to them in a cluster that was built for the purpose. */
export async function assessSyncs(
  inventory: Inventory,
  site: Site,
  mode: Mode,
  options: AssessOptions,
  more: { act?(syncs: Syncs): Promise<void>; doubts(syncs: Syncs, evidence: Evidence): Doubt[] },
): Promise<Previewed> {
  let first: Syncs | undefined;
  const action: Action = async (fork) => {
    const syncs = new Syncs(fork, site, mode);
    first ??= syncs;
    await syncs.begin();
    await syncs.settle();
    await more.act?.(syncs);
    return {
      doubts: async (evidence) => [...(await syncs.findings.doubts(evidence)), ...more.doubts(syncs, evidence)],
    };
  };
  const { verdict, fork } = await assess(inventory, action, options);
  if (!first) throw new UserError("no sync was run");
  const { findings } = first;
  const passedOver = findings.all
    .filter(({ unrendered, isChanged }) => unrendered && !isChanged)
    .map(({ title }) => title);
  verdict.limits.push(...findings.notes());
  verdict.reliedOn.push(
    ...findings.reliedOn,
    ...(passedOver.length > 0 ? [`the change leaves alone what could not be rendered: ${listed(passedOver)}`] : []),
  );
  const plan = {
    ...verdict,
    command: endingWith(findings.failed().map(({ title, failure }) => `${title}: ${failure}`)),
  };
  pin(plan, fork.journal, findings, site.checkout);
  return { plan, fork };
}

/** What the cluster's GitOps tools would do if their sources held the checkout. */
export async function planGitOps(inventory: Inventory, site: Site, options: AssessOptions): Promise<Previewed> {
  const doubts = ({ originals, unlisted }: Syncs, { relyOn }: Evidence): Doubt[] => {
    const recipes = [...originals.values()];
    const ours = recipes.filter(({ isOurs }) => isOurs);
    const revisions = new Set(ours.flatMap(({ revision }) => revision ?? []));
    if (revisions.size > 1) relyOn(`the checkout stands for each revision that is followed: ${listed(revisions)}`);
    // A file that was saved by hand never says that it holds all there is.
    const refused = [...unlisted].filter(
      (kind) => inventory.server || inventory.lists.toRecord().denied.includes(kind),
    );
    if (refused.length < unlisted.size) relyOn("the file is taken to hold every resource that draws on the repository");
    return [
      ...refused.map(
        (kind): Doubt => ({
          why: `not every ${kind} could be listed, and one may draw on the repository`,
          about: [{ type: "kind", name: kind }],
        }),
      ),
      ...(ours.length > 0
        ? []
        : [
            {
              why: nothingDraws(
                site.checkout,
                "the cluster",
                recipes.flatMap(({ repositories }) => repositories),
              ),
            },
          ]),
    ];
  };
  return assessSyncs(inventory, site, "real", options, { doubts });
}
