import type { IncomingMessage } from "node:http";
import type { Duplex, Readable } from "node:stream";
import { type WebSocket, WebSocketServer } from "ws";
import type { ExecSession } from "../../kube/exec.js";
import { type Status, StatusError } from "../../kube/status.js";
import { MAX_BODY_BYTES } from "../limits.js";
import type { ExecStreams } from "./exec-request.js";
import { asStatusError, success } from "./replies.js";

/** The first byte of each message says which stream it belongs to. */
const Channel = { stdin: 0, stdout: 1, stderr: 2, status: 3, resize: 4, close: 255 } as const;
const PROTOCOLS = ["v5.channel.k8s.io", "v4.channel.k8s.io"];

export interface Handshake {
  request: IncomingMessage;
  socket: Duplex;
  head: Buffer;
}

function accept({ request, socket, head }: Handshake, onOpen: (client: WebSocket) => void): void {
  const server = new WebSocketServer({
    noServer: true,
    maxPayload: MAX_BODY_BYTES,
    handleProtocols: (offered) => PROTOCOLS.find((protocol) => offered.has(protocol)) ?? false,
  });
  server.handleUpgrade(request, socket, head, (client) => onOpen(client.on("error", () => client.terminate())));
}

/** Accepts the WebSocket and joins it to a command, which is killed if the connection ends first. */
export async function connectExec(
  handshake: Handshake,
  start: () => Promise<ExecSession>,
  streams: ExecStreams,
): Promise<void> {
  let session: ExecSession;
  try {
    session = await start();
  } catch (error) {
    // After a refused handshake, kubectl would try SPDY and show only why that failed.
    accept(handshake, (client) => finish(client, asStatusError(error).toStatus()));
    return;
  }
  if (handshake.socket.destroyed) session.kill();
  handshake.socket.once("close", () => session.kill());
  // A command may exit without reading its input.
  session.stdin.on("error", () => {});
  accept(handshake, (client) => void relay(client, session, streams));
}

function finish(client: WebSocket, status: Status): void {
  send(client, Channel.status, Buffer.from(JSON.stringify(status)));
  client.resume();
  client.close(1000);
}

function send(client: WebSocket, channel: number, data: Uint8Array, onSent?: () => void): void {
  client.send(Buffer.concat([Buffer.of(channel), data]), onSent);
}

/** Reads no faster than the client does. */
async function forward(output: Readable, client: WebSocket, channel: number, isWanted: boolean): Promise<void> {
  for await (const chunk of output) {
    if (isWanted) await new Promise<void>((resolve) => send(client, channel, Buffer.from(chunk), () => resolve()));
  }
}

function resize(session: ExecSession, data: Buffer): void {
  try {
    const { Width: columns, Height: rows } = JSON.parse(data.toString());
    if ([columns, rows].every((size) => Number.isInteger(size) && size > 0 && size <= 0xffff))
      session.resize({ columns, rows });
  } catch {
    // A malformed size is no reason to end the command.
  }
}

function receive(client: WebSocket, session: ExecSession, message: Buffer): void {
  const { stdin } = session;
  const data = message.subarray(1);
  if (message[0] === Channel.resize) resize(session, data);
  else if (message[0] === Channel.close && data[0] === Channel.stdin) stdin.end();
  else if (message[0] === Channel.stdin && stdin.writable && !stdin.write(data)) client.pause();
}

async function relay(client: WebSocket, session: ExecSession, streams: ExecStreams): Promise<void> {
  client.on("message", (message) => receive(client, session, message as Buffer));
  for (const event of ["drain", "close"]) session.stdin.on(event, () => client.resume());
  if (!streams.stdin) session.stdin.end();
  // Kubernetes opens with an empty message, which some clients wait for.
  send(client, streams.stdout ? Channel.stdout : streams.stderr ? Channel.stderr : Channel.status, Buffer.alloc(0));
  let status = success();
  try {
    const [exitCode] = await Promise.all([
      session.exitCode,
      forward(session.stdout, client, Channel.stdout, streams.stdout),
      forward(session.stderr, client, Channel.stderr, streams.stderr),
    ]);
    if (exitCode !== 0) {
      const causes = [{ reason: "ExitCode", message: String(exitCode) }];
      throw new StatusError(500, "NonZeroExitCode", `command terminated with non-zero exit code: ${exitCode}`, {
        causes,
      });
    }
  } catch (error) {
    status = asStatusError(error).toStatus();
  }
  finish(client, status);
}
