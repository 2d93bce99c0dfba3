import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { type Duplex, PassThrough, type Readable, type Writable } from "node:stream";
import { json } from "node:stream/consumers";
import { hasCode, messageOf, UserError } from "../../kube/errors.js";
import type { ExecSession } from "../../kube/exec.js";
import type { StringMap } from "../../kube/objects.js";
import type { View } from "../../runtime/view.js";
import { serveDnsIn } from "./sandbox-dns.js";

export interface SandboxSpec {
  binds: string[];
  hostname: string;
  environment: StringMap;
  command: string[];
  tty: boolean;
  /** Those that the container adds. */
  capabilities: string[];
}

/** In the sandbox's user namespace these reach only the user's own files, and only where a bind is writable. */
const FILE_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID"];

const ISOLATION = [
  "--unshare-all",
  "--unshare-user",
  "--uid",
  "0",
  "--gid",
  "0",
  "--cap-drop",
  "ALL",
  "--die-with-parent",
  "--new-session",
  "--clearenv",
];
const [INFO_FD, GATE_FD, OPTIONS_FD] = [3, 4, 5];
const NO_BUBBLEWRAP =
  "exec needs bubblewrap (bwrap), which is not installed. The files are still there: `stowage volume path CLAIM` prints their folder";

/**
 * What runs inside: a fixed script that tells us that the sandbox is ready, waits for our answer, and becomes the
 * user's command. `script`, which makes the terminal, takes only a string, so the user's words travel as variables.
 */
function launcher({ command, tty }: SandboxSpec): { program: string[]; variables: StringMap } {
  const gate = `echo >&${GATE_FD}; read -r _ <&${GATE_FD}; exec ${GATE_FD}>&-; cd "$STOWAGE_WORKDIR" 2>/dev/null`;
  if (!tty) return { program: ["/bin/sh", "-c", `${gate}; exec "$@"`, "exec", ...command], variables: {} };
  const variables = Object.fromEntries(command.map((word, index) => [`STOWAGE_WORD_${index}`, word]));
  const words = Object.keys(variables).map((name) => `"$${name}"`);
  const script = `${gate}; exec ${words.join(" ")}`;
  return {
    program: ["script", "--quiet", "--return", "--command", script, "/dev/null"],
    variables: { ...variables, TERM: "xterm", SHELL: "/bin/sh" },
  };
}

/** Runs a command under bubblewrap, cut off from the host's network, processes and other files. */
export async function runInSandbox(spec: SandboxSpec, view: View): Promise<ExecSession> {
  const { program, variables } = launcher(spec);
  const settings = Object.entries({ ...spec.environment, ...variables }).flatMap(([name, value]) => [
    "--setenv",
    name,
    value.replaceAll("\0", ""),
  ]);
  const options = [
    ...ISOLATION,
    ...FILE_CAPABILITIES.filter((name) => spec.capabilities.includes(name)).flatMap((name) => [
      "--cap-add",
      `CAP_${name}`,
    ]),
    "--hostname",
    spec.hostname,
    ...spec.binds,
    "--chdir",
    "/",
    ...settings,
    "--info-fd",
    String(INFO_FD),
  ];
  if (options.some((word) => word.includes("\0")))
    throw new UserError("the pod has a NUL character in a path or a variable's name");
  const child = spawn("bwrap", ["--args", String(OPTIONS_FD), "--", ...program], {
    stdio: Array(OPTIONS_FD + 1).fill("pipe"),
  });
  await once(child, "spawn").catch((error) => {
    throw hasCode(error, "ENOENT") ? new UserError(NO_BUBBLEWRAP) : error;
  });
  const pipes = child.stdio as unknown as [Writable, Readable, Readable, Readable, Duplex, Writable];
  const [stdin, stdout, errors, info, gate, optionsPipe] = pipes;
  // A command may end without reading all that is sent to it.
  for (const pipe of pipes) pipe.on("error", () => {});
  // The options go through a pipe because the environment may hold Secrets, and argument lists are public.
  optionsPipe.end(options.map((word) => `${word}\0`).join(""));

  const stderr = errors.pipe(new PassThrough());
  const closed = once(child, "close");
  const ready = new Promise<number>((resolve) => {
    const reported = json(info).catch(() => ({})) as Promise<{ "child-pid"?: number }>;
    gate.once("data", () => reported.then(({ "child-pid": pid }) => pid && resolve(pid)));
  });
  let size: { columns: number; rows: number } | undefined;
  let sandboxPid: number | undefined;
  const applySize = (): Promise<unknown> =>
    new Promise((resolve) => {
      if (!spec.tty || !size || !sandboxPid) return resolve(undefined);
      execFile(
        "stty",
        ["-F", `/proc/${sandboxPid}/root/dev/pts/0`, "rows", String(size.rows), "cols", String(size.columns)],
        resolve,
      );
    });
  void ready.then(async (pid) => {
    sandboxPid = pid;
    await serveDnsIn(pid, view).then(
      (stop) => void closed.then(stop),
      (error) => stderr.writable && stderr.write(`stowage: cluster names will not resolve here: ${messageOf(error)}\n`),
    );
    await applySize();
    gate.end("\n");
  });
  return {
    stdin,
    stdout,
    stderr,
    exitCode: closed.then(([code, signal]) => code ?? 128 + constants.signals[signal as NodeJS.Signals]),
    resize(wanted) {
      size = wanted;
      void applySize();
    },
    kill: () => void child.kill("SIGKILL"),
  };
}
