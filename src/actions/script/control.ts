import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { failedAttemptsIn } from "../sandbox/network-counters.js";

/** Something that the shims in a sandbox tell us, and wait for an answer to. */
export interface Message {
  event: string;
  words: string[];
  /** The script's line, or 0 before its first. */
  line: number;
  /** How often the sandbox has so far tried to reach anything but the fork. */
  failedAttempts: number;
  /** The connection stays open, so a second line may follow. */
  reply(line: string): void;
}

/** More than Linux lets a command line be. */
const MOST_CHARACTERS = 8 * 2 ** 20;

export async function listenToShims(
  token: string,
  onMessage: (message: Message) => void,
): Promise<{ port: number; close(): void }> {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    let text = "";
    const take = (chunk: string): void => {
      text += chunk;
      if (text.length > MOST_CHARACTERS) return void socket.destroy();
      const [count, ...fields] = text.split("\0").slice(0, -1);
      if (!(fields.length >= Number(count))) return;
      socket.off("data", take);
      const [given, line, counters = "", event = "", ...words] = fields;
      if (given !== token) return void socket.destroy();
      const reply = (answer: string): void => void socket.write(`${answer}\n`);
      onMessage({ event, words, line: Number(line) || 0, failedAttempts: failedAttemptsIn(counters), reply });
    };
    sockets.add(socket);
    socket.setEncoding("utf8").on("data", take);
    socket.on("error", () => {}).once("close", () => sockets.delete(socket));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    port: (server.address() as AddressInfo).port,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
