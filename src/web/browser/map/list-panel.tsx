import type { JSX } from "preact";
import type { Lists, Overview } from "../../shapes.js";
import { addressOf, useAnswer } from "../api.js";
import type { Params } from "../route.js";
import { FindingsPanel } from "./findings.js";
import { TrashPanel } from "./trash.js";

export function useLists({ revision }: Overview, { namespace }: Params): Lists | undefined {
  return useAnswer<Lists>(addressOf("lists", { namespace }), revision).answer;
}

/** The findings or the trash, if the address asks for either. */
export function ListPanel({ lists, params }: { lists: Lists | undefined; params: Params }): JSX.Element | null {
  if (lists && params.trash) return <TrashPanel lists={lists} />;
  return lists && params.findings ? <FindingsPanel lists={lists} /> : null;
}
