import type { JSX } from "preact";
import { counted, idFor, shortened } from "../../map/names.js";
import type { Lists, RepairStep, ShownFinding } from "../../shapes.js";
import { Command } from "../copy.js";
import { Icon } from "../icons.js";
import { linkToObject } from "../route.js";
import { Panel } from "./panel.js";

const TONES = { critical: "bad", warning: "waiting", info: "idle" } as const;

function Repair({ steps }: { steps: RepairStep[] }): JSX.Element {
  return (
    <ol class="repair">
      {steps.map(({ comment, commands, destroys }, index) => (
        <li key={comment + commands} class={destroys ? "destroying" : ""}>
          {destroys && (
            <span class="status" data-tone="bad">
              <Icon name="destroys" />
              This step can destroy data
            </span>
          )}
          <p>{comment}</p>
          {commands && (
            <Command text={commands} purpose={`step ${index + 1}${destroys ? ", which can destroy data" : ""}`} />
          )}
        </li>
      ))}
    </ol>
  );
}

export function FindingNote({ finding }: { finding: ShownFinding }): JSX.Element {
  const { severity, code, object, cause, data, evidence, repair } = finding;
  return (
    <article class="note" data-tone={TONES[severity]}>
      <p class="note-head">
        <span class="pill" data-tone={TONES[severity]}>
          <Icon name={severity === "info" ? "idle" : "bad"} />
          {severity}
        </span>
        <code>{code}</code>
      </p>
      <p>
        <a href={linkToObject(idFor(object))}>
          {object.kind} {shortened(object.name)}
        </a>
        {object.namespace && <span class="muted"> in {object.namespace}</span>}
      </p>
      <p>{shortened(cause)}</p>
      <p>
        <b>Data:</b> {shortened(data)}
      </p>
      <details>
        <summary>Evidence and repair</summary>
        <ul class="lines">
          {evidence.map((fact) => (
            <li key={fact}>{fact}</li>
          ))}
        </ul>
        <Repair steps={repair} />
      </details>
    </article>
  );
}

export function FindingsPanel({ lists: { findings, findingCount } }: { lists: Lists }): JSX.Element {
  return (
    <Panel kicker="Doctor" title={counted(findingCount, "finding")}>
      <div class="panel-body">
        {findingCount === 0 && <p class="muted">The doctor found nothing wrong in what it could read.</p>}
        {findings.map((finding) => (
          <FindingNote key={`${finding.code} ${idFor(finding.object)}`} finding={finding} />
        ))}
        {findingCount > findings.length && (
          <p class="muted">
            These are the gravest {findings.length}. <code>stowage doctor</code> lists them all.
          </p>
        )}
      </div>
    </Panel>
  );
}
