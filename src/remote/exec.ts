import type { IncomingMessage } from "node:http";
import { PassThrough, Writable } from "node:stream";
import { WebSocket } from "ws";
import { messageOf, UserError } from "../kube/errors.js";
import type { ExecRequest, ExecSession } from "../kube/exec.js";
import { Pods } from "../kube/kinds.js";
import { keyOf } from "../kube/metadata.js";
import type { Status } from "../kube/status.js";
import { type Connection, refusalOf } from "./connection.js";
import { objectPath } from "./paths.js";

/** The first that can end a command's input. Kubernetes has served it since 1.30. */
const PROTOCOL = "v5.channel.k8s.io";
const Channel = { stdin: 0, stdout: 1, stderr: 2, status: 3, close: 255 } as const;
/** Load balancers end a connection that is quiet for a minute. */
const PING_MS = 15_000;
const MOST_SILENT_PINGS = 4;

export type RemoteSession = Omit<ExecSession, "resize">;

async function connect(
  connection: Connection,
  { pod, container, command }: Omit<ExecRequest, "tty">,
): Promise<WebSocket> {
  const query = { container, stdin: true, stdout: true, stderr: true };
  const { socket, url, headers } = await connection.socketFor({ path: objectPath(Pods, keyOf(pod), "exec"), query });
  for (const word of command) url.searchParams.append("command", word);
  return new WebSocket(url, PROTOCOL, {
    createConnection: () => socket,
    headers: headers as Record<string, string>,
    perMessageDeflate: false,
    handshakeTimeout: PING_MS * MOST_SILENT_PINGS,
  });
}

function exitCodeIn({ status, reason, message, details }: Status): number {
  if (status === "Success") return 0;
  const code = reason === "NonZeroExitCode" && details?.causes?.find((cause) => cause.reason === "ExitCode")?.message;
  if (!code) throw new UserError(message ?? "the command could not be run");
  return Number(code);
}

/** Runs a command in a pod, as `kubectl exec -i` does. `exitCode` rejects unless the server has told how it ended. */
export async function execOver(connection: Connection, request: Omit<ExecRequest, "tty">): Promise<RemoteSession> {
  const socket = await connect(connection, request);
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const status: Buffer[] = [];
  let [trouble, silentPings] = ["it was closed", 0];
  socket.on("error", (error) => {
    trouble = messageOf(error);
  });
  socket.on("pong", () => {
    silentPings = 0;
  });
  socket.on("message", (message: Buffer) => {
    silentPings = 0;
    const data = message.subarray(1);
    if (message[0] === Channel.status) status.push(data);
    else if (message[0] === Channel.stderr) stderr.write(data);
    else if (!stdout.write(data)) socket.pause();
  });
  stdout.on("drain", () => socket.resume());
  await new Promise<void>((resolve, reject) => {
    socket.once("open", resolve);
    socket.once("close", () => reject(new UserError(`no answer from pod ${keyOf(request.pod)}: ${trouble}`)));
    socket.once("unexpected-response", (_, response: IncomingMessage) =>
      refusalOf(response)
        .then(reject)
        .finally(() => socket.terminate()),
    );
  });
  const pinging = setInterval(() => {
    // A side that waits for the other to read cannot hear, or answer, a ping.
    if (!socket.isPaused && socket.bufferedAmount === 0 && ++silentPings > MOST_SILENT_PINGS) socket.terminate();
    else socket.ping();
  }, PING_MS);
  const exitCode = new Promise((resolve) => socket.once("close", resolve)).then(() => {
    clearInterval(pinging);
    stdout.end();
    stderr.end();
    const told = Buffer.concat(status).toString();
    if (!told) throw new UserError(`the connection to pod ${keyOf(request.pod)} broke: ${trouble}`);
    return exitCodeIn(JSON.parse(told));
  });
  // A command may end without reading all of its input, and its exit code says whether that matters.
  const stdin = new Writable({
    write: (data, _, done) => socket.send(Buffer.concat([Buffer.of(Channel.stdin), data]), () => done()),
    final: (done) => socket.send(Buffer.of(Channel.close, Channel.stdin), () => done()),
  });
  return { stdin, stdout, stderr, exitCode, kill: () => socket.terminate() };
}
