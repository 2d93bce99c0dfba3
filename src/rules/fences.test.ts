import { expect, test } from "vitest";
import { TaintKey } from "../kube/names.js";
import { liftVerdict } from "./fences.js";

const fence = (spec = {}) => ({ spec: { node: "a", cidr: "10.0.0.1/32", bootIDs: ["old"], ...spec } });
const node = (name, bootID, tainted = false) => ({
  metadata: { name },
  spec: { taints: tainted ? [{ key: TaintKey.outOfService, effect: "NoExecute" }] : [] },
  status: { nodeInfo: { bootID } },
});
const client = (node, bootID, address = "10.0.0.1") => ({ spec: { node, bootID, addresses: { main: address } } });

test.each([
  ["the node has rebooted and is in service", true, fence(), [node("a", "new")], [client("a", "new")]],
  [
    "another machine has taken the deleted node's address",
    true,
    fence(),
    [node("b", "new")],
    [client("a", "old"), client("b", "new")],
  ],
  ["an administrator forces it", true, fence({ forceLift: true }), [node("a", "old", true)], []],
  ["the taint is still on", false, fence(), [node("a", "new", true)], [client("a", "new")]],
  ["the taint went without a reboot", false, fence(), [node("a", "old")], [client("a", "old")]],
  ["the Node is deleted", false, fence(), [], [client("a", "new")]],
  ["the Node is registered again with no boot ID", false, fence(), [node("a", "")], [client("a", "new")]],
  ["the same machine is back under another name", false, fence(), [node("b", "old")], [client("b", "old")]],
  ["the plugin has not spoken since the reboot", false, fence(), [node("a", "new")], [client("a", "old")]],
  ["the node came back at another address", false, fence(), [node("a", "new")], [client("a", "new", "10.0.0.2")]],
  [
    "the old node still runs elsewhere",
    false,
    fence(),
    [node("a", "old"), node("b", "new")],
    [client("a", "old", "10.0.0.2"), client("b", "new")],
  ],
  ["a second boot was fenced too", false, fence({ bootIDs: ["old", "new"] }), [node("a", "new")], [client("a", "new")]],
  ["the fenced boot is unknown", false, fence({ bootIDs: [""] }), [node("a", "new")], [client("a", "new")]],
  ["it was asked for by network", false, fence({ node: undefined }), [node("a", "new")], [client("a", "new")]],
])("when %s, liftable is %s", (_, liftable, record, nodes, clients) => {
  expect(liftVerdict(record, nodes, clients).liftable).toBe(liftable);
});
