import { readFile } from "node:fs/promises";
import type { Agent, OutgoingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
import { BlockList, isIP } from "node:net";
import { getProxyForUrl } from "proxy-from-env";
import { messageOf, UserError } from "../kube/errors.js";
import type { Target } from "./kubeconfig.js";

export interface Credentials {
  agent: Agent;
  headers: OutgoingHttpHeaders;
  /** The client certificate, which an agent's open connections go on presenting. */
  certificate: string;
}

/** Like kubectl, this never proxies loopback, and reads the address ranges in NO_PROXY. */
function proxyFromEnvironment(server: string): string | undefined {
  const host = new URL(server).hostname.replace(/^\[|\]$/g, "");
  const family = (address: string): "ipv4" | "ipv6" => (isIP(address) === 6 ? "ipv6" : "ipv4");
  const direct = new BlockList();
  for (const range of `127.0.0.0/8,::1/128,${process.env.NO_PROXY ?? process.env.no_proxy ?? ""}`.split(",")) {
    const [address = "", bits] = range.trim().split("/");
    if (bits && isIP(address)) direct.addSubnet(address, Number(bits), family(address));
  }
  if (host === "localhost" || (isIP(host) && direct.check(host, family(host)))) return undefined;
  return getProxyForUrl(server) || undefined;
}

/** The user's exec plugin, with the variable through which kubectl tells a plugin what is wanted. */
function informedPlugin({ user: { exec }, cluster }: Target): object | undefined {
  if (!exec) return undefined;
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? cluster : undefined };
  const value = JSON.stringify({ kind: "ExecCredential", apiVersion: exec.apiVersion, spec });
  return { ...exec, env: [...(exec.env ?? []), { name: "KUBERNETES_EXEC_INFO", value }] };
}

/** Gives a function that reads the target's credentials afresh, running its plugin if their time is up. */
export async function credentialSource(target: Target): Promise<() => Promise<Credentials>> {
  const { KubeConfig } = await import("@kubernetes/client-node/dist/config.js");
  const { server, user, context } = target;
  const cluster = {
    ...target.cluster,
    server,
    "proxy-url": target.cluster["proxy-url"] || proxyFromEnvironment(server),
    // The library wants this for plain HTTP, such as `kubectl proxy` serves.
    ...(server.startsWith("http:") && { "insecure-skip-tls-verify": true }),
  };
  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      "current-context": "chosen",
      contexts: [{ name: "chosen", context: { cluster: "chosen", user: "chosen" } }],
      clusters: [{ name: "chosen", cluster }],
      users: [{ name: "chosen", user: { ...user, exec: informedPlugin(target) } }],
    }),
  );
  return async () => {
    const headers: OutgoingHttpHeaders = {};
    const options: RequestOptions = { headers };
    try {
      await config.applyToHTTPSOptions(options);
      if (user.tokenFile) headers.Authorization = `Bearer ${(await readFile(user.tokenFile, "utf8")).trim()}`;
    } catch (error) {
      throw new UserError(`cannot get the credentials of context "${context}": ${messageOf(error).trim()}`);
    }
    if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString("base64")}`;
    if (user["as-groups"]?.length) headers["Impersonate-Group"] = user["as-groups"];
    const agent = Object.assign(options.agent as Agent, { keepAlive: true });
    return { agent, headers, certificate: String(options.cert ?? "") };
  };
}
