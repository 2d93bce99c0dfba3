import { spawn } from "node:child_process";
import type { Socket } from "node:dgram";
import type { Server } from "node:net";
import type { View } from "../../runtime/view.js";
import { answerOn } from "../dns/server.js";

// A socket stays in the network namespace that it was made in, whichever process comes to hold it.
const HAND_OVER_PORT_53 = `
  const udp = require("dgram").createSocket("udp4").bind(53, "127.0.0.1", () => {
    const tcp = require("net").createServer().listen(53, "127.0.0.1", () => {
      process.send("udp", udp);
      process.send("tcp", tcp);
    });
  });
  process.on("disconnect", () => process.exit());
`;

/** Answers DNS on a sandbox's own loopback, which is all the network that it has, until told to stop. */
export function serveDnsIn(sandboxPid: number, view: View): Promise<() => void> {
  const enter = ["--target", String(sandboxPid), "--user", "--net", "--preserve-credentials"];
  const helper = spawn("nsenter", [...enter, process.execPath, "--eval", HAND_OVER_PORT_53], {
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    env: { PATH: process.env.PATH },
  });
  return new Promise((resolve, reject) => {
    let udp: Socket | undefined;
    helper.on("error", reject).on("exit", () => reject(new Error("nsenter could not enter the sandbox")));
    helper.on("message", (name, handle) => {
      if (name === "udp") udp = handle as Socket;
      else if (udp) {
        resolve(answerOn({ udp, tcp: handle as Server }, view));
        helper.disconnect();
      }
    });
  });
}
