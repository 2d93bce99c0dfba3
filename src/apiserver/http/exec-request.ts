import type { ExecRequest } from "../../kube/exec.js";
import type { Pod } from "../../kube/objects.js";
import { hasFinished } from "../../kube/pods.js";
import { badRequest } from "../../kube/status.js";

export interface ExecStreams {
  stdin: boolean;
  stdout: boolean;
  stderr: boolean;
}

/** Reads the parameters of an exec, and refuses one that could not run. */
export function execRequestOf(pod: Pod, query: URLSearchParams): { request: ExecRequest; streams: ExecStreams } {
  const {
    metadata: { name },
    spec,
  } = pod;
  const names = [...spec.containers, ...(spec.initContainers ?? [])].map((container) => container.name);
  const container = query.get("container") || (spec.containers.length === 1 ? names[0] : undefined);
  if (!container)
    throw badRequest(`a container name must be specified for pod ${name}, choose one of: [${names.join(" ")}]`);
  if (!names.includes(container)) throw badRequest(`container ${container} is not valid for pod ${name}`);
  if (!spec.nodeName) throw badRequest(`pod ${name} does not have a host assigned`);
  if (hasFinished(pod))
    throw badRequest(`cannot exec into a container in a completed pod; current phase is ${pod.status?.phase}`);
  const isOn = (parameter: string): boolean => /^(true|1)$/i.test(query.get(parameter) ?? "");
  const streams = { stdin: isOn("stdin"), stdout: isOn("stdout"), stderr: isOn("stderr") };
  if (!streams.stdin && !streams.stdout && !streams.stderr)
    throw badRequest("you must specify at least 1 of stdin, stdout, stderr");
  const command = query.getAll("command");
  if (command.length === 0) throw badRequest("you must specify a command");
  if (command.some((word) => word.includes("\0"))) throw badRequest("a command may not contain a NUL byte");
  return { request: { pod, container, command, tty: isOn("tty") }, streams };
}
