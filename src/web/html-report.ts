import type { Plan } from "../actions/plan.js";
import { endingOf } from "../report/wording.js";
import type { Fork } from "../verdict/fork/fork.js";
import { pageDocument } from "./document.js";
import { forecastOf } from "./film/forecast.js";

/** A plan as one file that plays without a server. */
export function htmlReport(plan: Plan, title: string, fork: Fork): string {
  const forecast = forecastOf({ title, preview: plan, fork });
  const ending = plan.command && endingOf(plan.command);
  return pageDocument({ ...forecast, caveats: [...(ending ? [ending] : []), ...forecast.caveats] }).html;
}
