import { Agent, type ClientRequest, type OutgoingHttpHeaders, request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { checkServerIdentity, connect as connectTls, createSecureContext, type SecureContext } from "node:tls";
import { messageOf } from "../kube/errors.js";
import type { ClusterEntry } from "./kubeconfig-file.js";
import { type Endpoint, endpointOf, proxyFor, proxyHeaders } from "./proxy.js";
import { readPem, trustAnchors } from "./trust.js";

/** A client certificate and its key, in PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

interface Outgoing {
  method: string;
  headers: OutgoingHttpHeaders;
  /** How long the server may stay silent, in milliseconds. */
  timeout: number;
  signal?: AbortSignal;
}

function secureContextOf(cluster: ClusterEntry, keyPair?: KeyPair): SecureContext {
  const ca = cluster["insecure-skip-tls-verify"]
    ? []
    : trustAnchors(readPem(cluster["certificate-authority-data"], cluster["certificate-authority"]));
  try {
    // Go takes any certificate that it is given as an anchor, and OpenSSL by default only a self-signed one.
    return createSecureContext({ ca, ...keyPair, allowPartialTrustChain: true });
  } catch (error) {
    throw new Error(`the client certificate and its key cannot be used: ${messageOf(error)}`);
  }
}

/** Connections to one server, direct or through a proxy, that are kept open. Throws if the settings are unusable. */
export class Transport {
  private readonly agent = new Agent({ keepAlive: true });
  private readonly proxy?: URL;
  private readonly secureContext?: SecureContext;

  constructor(
    private readonly server: URL,
    private readonly cluster: ClusterEntry,
    readonly keyPair?: KeyPair,
  ) {
    this.proxy = proxyFor(server, cluster["proxy-url"]);
    if (server.protocol === "https:" || this.proxy?.protocol === "https:") {
      this.secureContext = secureContextOf(cluster, keyPair);
    }
    // The agent only pools. What it is handed already speaks TLS, if it has to.
    Object.assign(this.agent, {
      createConnection: (_: unknown, done: (error: unknown, socket?: Socket) => void): Socket | undefined => {
        if (!this.proxy || this.relay()) return this.dial(this.proxy ?? server);
        this.tunnel(this.proxy).then((socket) => done(null, socket), done);
        return undefined;
      },
    });
  }

  /** Starts a request to a URL of this server. The caller ends it. */
  request(url: URL, { headers, ...options }: Outgoing): ClientRequest {
    const relay = this.relay();
    return request({
      ...options,
      agent: this.agent,
      path: (relay ? url.origin : "") + url.pathname + url.search,
      headers: { host: url.host, ...headers, ...(relay && proxyHeaders(relay)) },
    });
  }

  /** A connection to the server that is not pooled. */
  async connect(): Promise<Socket> {
    return this.proxy ? this.tunnel(this.proxy) : this.dial(this.server);
  }

  /** Lets the requests under way finish, and keeps no connection after them. */
  retire(): void {
    this.agent.maxFreeSockets = 0;
    this.closeIdle();
  }

  closeIdle(): void {
    for (const socket of Object.values(this.agent.freeSockets).flat()) socket?.destroy();
  }

  close(): void {
    this.agent.destroy();
  }

  /** The proxy, if it is handed whole requests: that is how plain HTTP goes, since few will tunnel to its port. */
  private relay(): URL | undefined {
    return this.server.protocol === "http:" && this.proxy?.protocol.startsWith("http") ? this.proxy : undefined;
  }

  private async tunnel(proxy: URL): Promise<Socket> {
    const { server } = this;
    const { connectTunnel, socksTunnel } = await import("./tunnel.js");
    const endpoint = endpointOf(server);
    const opening = proxy.protocol.startsWith("socks")
      ? socksTunnel(proxy, endpoint)
      : connectTunnel(proxy, this.dial(proxy), endpoint);
    const tunnel = await opening.catch((error: unknown) => {
      // With no cause, since the SOCKS library's errors carry the proxy's password.
      throw new Error(`through the proxy at ${proxy.host}: ${messageOf(error)}`);
    });
    return server.protocol === "https:" ? this.secure(endpoint, tunnel) : tunnel;
  }

  private dial(url: URL): Socket {
    return (url.protocol === "https:" ? this.secure(endpointOf(url)) : connect(endpointOf(url))).setNoDelay();
  }

  /** As in kubectl, an HTTPS proxy is held to the same settings as the server. */
  private secure(endpoint: Endpoint, socket?: Socket): Socket {
    const name = this.cluster["tls-server-name"] || endpoint.host;
    return connectTls({
      ...endpoint,
      socket,
      secureContext: this.secureContext,
      servername: isIP(name) ? undefined : name,
      rejectUnauthorized: !this.cluster["insecure-skip-tls-verify"],
      checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
    });
  }
}
