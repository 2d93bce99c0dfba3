import { Secrets } from "../kube/kinds.js";
import type { Draft } from "../kube/objects.js";
import { EXPORT_NOTE, type ExportNote } from "./file-source.js";
import type { Source } from "./reading.js";
import { redact } from "./redact.js";

/** A source as a JSON List with an object to each line, in pieces, since the whole can be too long for one string. */
export function* exportOf(
  { objects, coverage, version, context }: Source,
  options: { redact: boolean },
): Generator<string> {
  const metadata = { name: "export", uid: "export" };
  const note: Draft<ExportNote> = {
    ...EXPORT_NOTE,
    metadata,
    serverVersion: version,
    namespace: context.namespace,
    coverage: coverage.record,
  };
  yield `{"apiVersion":"v1","kind":"List","items":[\n${JSON.stringify(note)}`;
  for (const object of objects)
    if (object.kind !== Secrets.kind) yield `,\n${JSON.stringify(options.redact ? redact(object) : object)}`;
  yield "\n]}\n";
}
