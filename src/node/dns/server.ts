import { createSocket, type Socket as UdpSocket } from "node:dgram";
import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { hasCode, UserError } from "../../kube/errors.js";
import type { View } from "../../runtime/view.js";

const IDLE_TIMEOUT_MS = 10_000;
const ignore = (): void => {};

async function answer(message: Buffer, transport: "udp" | "tcp", view: View): Promise<Buffer | undefined> {
  const { replyTo } = await import("./messages.js");
  return replyTo(message, transport, view);
}

/** Over TCP each message follows its length, in two bytes. */
function converse(socket: Socket, view: View): void {
  let unread = Buffer.alloc(0);
  const send = (reply: Buffer | undefined): void => {
    if (reply) socket.write(Buffer.concat([Buffer.from([reply.length >> 8, reply.length & 255]), reply]));
    else socket.destroy();
  };
  socket.setTimeout(IDLE_TIMEOUT_MS, () => socket.destroy());
  socket.on("error", ignore).on("data", (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 2 && unread.length >= 2 + unread.readUInt16BE()) {
      const end = 2 + unread.readUInt16BE();
      answer(unread.subarray(2, end), "tcp", view).then(send, () => socket.destroy());
      unread = unread.subarray(end);
    }
  });
}

/** Answers for the cluster's names on sockets that are bound already, until the returned function is called. */
export function answerOn({ udp, tcp }: { udp: UdpSocket; tcp: Server }, view: View): () => void {
  const connections = new Set<Socket>();
  udp.on("error", ignore).on("message", (message, { port, address }) => {
    answer(message, "udp", view)
      .then((reply) => reply && udp.send(reply, port, address))
      .catch(ignore);
  });
  tcp.on("connection", (socket) => {
    connections.add(socket.on("close", () => connections.delete(socket)));
    converse(socket, view);
  });
  return () => {
    udp.close();
    tcp.close();
    for (const socket of connections) socket.destroy();
  };
}

/** Serves DNS on one loopback port over both UDP and TCP; port 0 is any free one. It forwards nothing. */
export async function serveDns(view: View, wantedPort = 0): Promise<{ port: number; close(): void }> {
  const tcp = createServer();
  const udp = createSocket("udp4");
  try {
    await once(tcp.listen(wantedPort, "127.0.0.1"), "listening");
    const { port } = tcp.address() as AddressInfo;
    await once(udp.bind(port, "127.0.0.1"), "listening");
    return { port, close: answerOn({ udp, tcp }, view) };
  } catch (error) {
    tcp.close();
    udp.close();
    if (!hasCode(error, "EADDRINUSE", "EACCES")) throw error;
    if (wantedPort !== 0) throw new UserError(`DNS port ${wantedPort} is taken or not allowed; choose another`);
    return serveDns(view);
  }
}
