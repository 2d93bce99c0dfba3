import type { FenceRequest, FenceService } from "../kube/fence.js";
import { encodeCidrs, required, type WireRequest } from "./messages.js";
import type { Plugin } from "./plugin-services.js";
import type { Services } from "./server.js";

function decodeFence(request: WireRequest): FenceRequest & { cidrs: string[] } {
  const { parameters, secrets } = request;
  return { parameters, secrets, cidrs: required(request, "cidrs").map(({ cidr }) => cidr) };
}

/** The services of CSI-Addons for a plugin that can fence. */
export function addonsServices({ name, version, controller, node }: Plugin, fences: FenceService): Services {
  const capabilities = [
    ...(controller ? [{ service: { type: "CONTROLLER_SERVICE" } }, { networkFence: { type: "NETWORK_FENCE" } }] : []),
    ...(node ? [{ service: { type: "NODE_SERVICE" } }, { networkFence: { type: "GET_CLIENTS_TO_FENCE" } }] : []),
  ];
  return {
    "identity.Identity": {
      GetIdentity: async () => ({ name, vendorVersion: version }),
      GetCapabilities: async () => ({ capabilities }),
      Probe: async () => ({ ready: { value: true } }),
    },
    "fence.FenceController": {
      FenceClusterNetwork: (request) => fences.fenceClusterNetwork(decodeFence(request)),
      UnfenceClusterNetwork: (request) => fences.unfenceClusterNetwork(decodeFence(request)),
      ListClusterFence: async (request) => ({ cidrs: encodeCidrs(await fences.listClusterFence(request)) }),
      async GetFenceClients(request) {
        const { id, cidrs } = await fences.getFenceClients(request);
        return { clients: [{ id, addresses: encodeCidrs(cidrs) }] };
      },
    },
  };
}
