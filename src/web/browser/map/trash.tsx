import type { JSX } from "preact";
import { counted, idFor, shortened } from "../../map/names.js";
import type { Lists, Trashed } from "../../shapes.js";
import { Command } from "../copy.js";
import { linkToObject } from "../route.js";
import { Panel } from "./panel.js";

function TrashNote({ item: { kind, name, from, capacity, end, undo } }: { item: Trashed }): JSX.Element {
  return (
    <article class="note" data-tone="waiting">
      <p class="note-head">
        <b>{from}</b>
        <span class="muted">{capacity ?? "snapshot"}</span>
      </p>
      <p>
        <a href={linkToObject(idFor({ kind, name }))}>{shortened(name)}</a> is in the trash {end}.
      </p>
      {undo && <Command text={undo} purpose={`the command that brings back ${from}`} />}
    </article>
  );
}

export function TrashPanel({ lists: { trash, trashCount } }: { lists: Lists }): JSX.Element {
  return (
    <Panel kicker="Trash" title={counted(trashCount, "item")}>
      <div class="panel-body">
        <p class="muted">{trashCount === 0 ? "The trash is empty." : "Each is destroyed when its time is over."}</p>
        {trash.map((item) => (
          <TrashNote key={`${item.kind} ${item.name}`} item={item} />
        ))}
        {trashCount > trash.length && (
          <p class="muted">
            These are the first {trash.length}. <code>stowage trash list</code> has them all.
          </p>
        )}
      </div>
    </Panel>
  );
}
