import type { JSX } from "preact";
import type { Finding } from "../../../doctor/finding.js";
import { counted, idFor, shortened } from "../../map/names.js";
import type { Overview } from "../../shapes.js";
import { Icon } from "../icons.js";
import { linkTo } from "../route.js";
import { Panel } from "./panel.js";

const TONES = { critical: "bad", warning: "waiting", info: "idle" } as const;

export function FindingNote({ finding }: { finding: Finding }): JSX.Element {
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
        <a href={linkTo("map", { object: idFor(object) })}>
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
        <pre>{repair.join("\n\n")}</pre>
      </details>
    </article>
  );
}

export function FindingsPanel({ overview: { findings, findingCount } }: { overview: Overview }): JSX.Element {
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
