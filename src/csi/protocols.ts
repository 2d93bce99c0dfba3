import type { ServiceDefinition } from "@grpc/grpc-js";
import { fromJSON } from "@grpc/proto-loader";
import protobuf from "protobufjs";
import addonsFence from "./proto/addons-fence.proto.js";
import addonsIdentity from "./proto/addons-identity.proto.js";
import csi from "./proto/csi.proto.js";
import registration from "./proto/registration.proto.js";

export type ServiceName =
  | "csi.v1.Identity"
  | "csi.v1.Controller"
  | "csi.v1.Node"
  | "pluginregistration.Registration"
  | "identity.Identity"
  | "fence.FenceController";

const root = new protobuf.Root();
for (const source of [csi, registration, addonsIdentity, addonsFence]) protobuf.parse(source, root);
const definitions = fromJSON(root.toJSON() as Parameters<typeof fromJSON>[0], {
  longs: String,
  enums: String,
  defaults: true,
});

/** Decoded messages have every field: an absent scalar is its zero, and an absent message is null. */
export function serviceDefinition(name: ServiceName): ServiceDefinition {
  return definitions[name] as ServiceDefinition;
}
