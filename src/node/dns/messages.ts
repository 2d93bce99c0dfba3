import {
  AUTHORITATIVE_ANSWER,
  decode,
  encode,
  type Packet,
  RECURSION_AVAILABLE,
  RECURSION_DESIRED,
  TRUNCATED_RESPONSE,
} from "dns-packet";
import type { View } from "../../runtime/view.js";
import { recordsOf } from "./records.js";

const NXDOMAIN = 3;
const REFUSED = 5;
const PLAIN_UDP_BYTES = 512;
const TCP_BYTES = 65_535;

/** The reply to a DNS query. Undefined for bytes that are not one. */
export function replyTo(message: Buffer, transport: "udp" | "tcp", view: View): Buffer | undefined {
  let query: Packet;
  try {
    query = decode(message);
  } catch {
    return undefined;
  }
  const [question] = query.questions ?? [];
  if (!question || query.type !== "query") return undefined;

  const records = recordsOf(question.name, view);
  const outcome = records === "foreign" ? REFUSED : AUTHORITATIVE_ANSWER | (records === "unknown" ? NXDOMAIN : 0);
  // nslookup complains of a server that does not offer recursion, though no name here needs it.
  const flags = outcome | RECURSION_AVAILABLE | ((query.flags ?? 0) & RECURSION_DESIRED);
  let answers = Array.isArray(records) ? records.filter(({ type }) => type === question.type || type === "CNAME") : [];
  const reply = (extraFlags = 0): Buffer =>
    encode({ type: "response", id: query.id, flags: flags | extraFlags, questions: [question], answers });

  const offered = query.additionals?.find((record) => record.type === "OPT")?.udpPayloadSize ?? 0;
  const limit = transport === "tcp" ? TCP_BYTES : Math.max(Math.min(offered, 4096), PLAIN_UDP_BYTES);
  let bytes = reply();
  while (bytes.length > limit && answers.length > 0) {
    answers = answers.slice(0, Math.floor((answers.length * limit) / bytes.length));
    bytes = reply(TRUNCATED_RESPONSE);
  }
  return bytes;
}
