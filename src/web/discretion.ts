import { dump } from "js-yaml";
import type { Finding } from "../doctor/finding.js";
import { Events, StorageClasses } from "../kube/kinds.js";
import { withMetadata } from "../kube/metadata.js";
import type { Event, KubeObject, StorageClass } from "../kube/objects.js";
import { redact } from "../plan/redact.js";

/** Such annotations hold a copy of the manifest, environment and all, or a credential. */
const PRIVATE_ANNOTATION = /applied|original|secret|passw|\bpwd?\b|token|key|credential/i;
/** Structured text, or an address with a user or a query in it. */
const PRIVATE_TEXT = /^\s*[{[]|\n|:\/\/\S*[@?]|passw(or)?d=/i;
const QUOTES_A_CONTAINER = /^(Unhealthy|ProbeWarning|Failed\w+Hook)$/;

/** An object as an export would redact it, but with the plain annotations that people write for each other. */
export function yamlOf(object: KubeObject): string {
  const shown = redact(withMetadata(object, { managedFields: undefined }));
  const plain = Object.entries(object.metadata.annotations ?? {}).filter(
    ([name, text]) => !PRIVATE_ANNOTATION.test(name) && !PRIVATE_TEXT.test(text),
  );
  const annotations = shown.metadata.annotations && { ...shown.metadata.annotations, ...Object.fromEntries(plain) };
  const { apiVersion, kind, ...rest } = withMetadata(shown, { annotations });
  return dump(JSON.parse(JSON.stringify({ apiVersion, kind, ...rest })), { lineWidth: -1 });
}

/** An object without what a finding might quote: a container's output, or a credential among a class's parameters. */
export function discreet(object: KubeObject): KubeObject {
  if (object.kind === StorageClasses.kind)
    return { ...object, parameters: (redact(object) as StorageClass).parameters } as StorageClass;
  const quotes = object.kind === Events.kind && QUOTES_A_CONTAINER.test((object as Event).reason ?? "");
  return quotes ? Object.assign({ ...object }, { message: "(a container's output is not shown)" }) : object;
}

/** A manifest in a repair is whole or of no use, so its step is sent without any command. */
export function withoutManifests(finding: Finding): Finding {
  const repair = finding.repair.map((step) =>
    step.includes("<<'EOF'")
      ? `${step.split("\n")[0]}\n# These commands hold a manifest, which may be private. \`stowage doctor\` prints them.`
      : step,
  );
  return { ...finding, repair };
}
