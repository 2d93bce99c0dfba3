import { join } from "node:path";
import type { Log } from "../kube/log.js";
import { socketPathOf } from "./endpoint.js";
import { type Listener, serve } from "./server.js";

export interface RegistrationOptions {
  driverName: string;
  /** The plugin's socket, at the path under which the kubelet sees it. */
  endpoint: string;
  /** The folder that the kubelet watches, `plugins_registry` under its root. */
  directory: string;
  log: Log;
}

/** Offers the plugin to the kubelet, which calls back when it sees the socket and again after any failure. */
export function registerWithKubelet(
  { driverName, endpoint, directory, log }: RegistrationOptions,
  listen = serve,
): Promise<Listener> {
  const info = { type: "CSIPlugin", name: driverName, endpoint: socketPathOf(endpoint), supportedVersions: ["1.0.0"] };
  return listen(
    join(directory, `${driverName}-reg.sock`),
    {
      "pluginregistration.Registration": {
        GetInfo: async () => info,
        async NotifyRegistrationStatus({ pluginRegistered, error }) {
          if (pluginRegistered) log.info({}, "registered with the kubelet");
          else log.error({ error }, "the kubelet refused the registration");
        },
      },
    },
    log,
  );
}
