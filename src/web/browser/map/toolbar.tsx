import type { ComponentChildren, JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { counted } from "../../map/names.js";
import type { Lists, Overview } from "../../shapes.js";
import { Icon } from "../icons.js";
import { amendRoute, type Params } from "../route.js";

interface ToolbarProps {
  overview: Overview;
  lists: Lists | undefined;
  params: Params;
  /** What the search looks in. */
  hint: string;
  children?: ComponentChildren;
}

function ListButtons({
  lists: { findings, findingCount, trashCount },
  params,
}: {
  lists: Lists;
  params: Params;
}): JSX.Element {
  const tone = (findings[0]?.severity ?? "info") === "info" ? "idle" : "bad";
  const opening = (name: "trash" | "findings") => ({
    "aria-expanded": Boolean(params[name]),
    onClick: () =>
      amendRoute({
        trash: undefined,
        findings: undefined,
        object: undefined,
        [name]: params[name] ? undefined : "open",
      }),
  });
  return (
    <span class="list-buttons">
      {(trashCount > 0 || params.trash) && (
        <button type="button" class="button" {...opening("trash")}>
          <Icon name="destroys" />
          {trashCount} in the trash
        </button>
      )}
      <button type="button" class="button" {...opening("findings")}>
        <span data-tone={tone} class="status">
          <Icon name={tone} />
        </span>
        {findingCount === 0 ? "No findings" : counted(findingCount, "finding")}
      </button>
    </span>
  );
}

export function Toolbar({ overview: { namespaces }, lists, params, hint, children }: ToolbarProps): JSX.Element {
  const search = useRef<HTMLInputElement>(null);
  const options = useMemo(
    () =>
      [...new Set([...namespaces, params.namespace])].flatMap((name) =>
        name ? <option key={name}>{name}</option> : [],
      ),
    [namespaces.join(), params.namespace],
  );
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== "/" || event.target === search.current) return;
      event.preventDefault();
      search.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <div class="toolbar">
      <label class="search">
        <Icon name="search" />
        <input
          ref={search}
          type="search"
          aria-label="Search"
          placeholder={hint}
          value={params.search ?? ""}
          onInput={({ currentTarget }) => amendRoute({ search: currentTarget.value })}
        />
      </label>
      <select
        aria-label="Namespace"
        value={params.namespace ?? ""}
        onChange={({ currentTarget }) => amendRoute({ namespace: currentTarget.value })}
      >
        <option value="">All namespaces</option>
        {options}
      </select>
      {children}
      {lists && <ListButtons lists={lists} params={params} />}
    </div>
  );
}
