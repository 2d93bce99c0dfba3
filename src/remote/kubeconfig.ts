import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { UserError } from "../kube/errors.js";
import { type ClusterEntry, readKubeconfig, type UserEntry, type UserOrigin } from "./kubeconfig-file.js";

/** One context of a kubeconfig, with its entries as the file spells them, the flags applied and every path absolute. */
export interface Target {
  context: string;
  server: string;
  namespace: string;
  cluster: ClusterEntry;
  user: UserEntry;
  userOrigin?: UserOrigin;
}

/** Each of these overrides the kubeconfig, as kubectl's flag of that name does. */
export interface TargetOptions {
  /** One file, in place of `$KUBECONFIG` and `~/.kube/config`. */
  kubeconfig?: string;
  context?: string;
  as?: string;
  asGroup?: string[];
  asUid?: string;
  server?: string;
  token?: string;
  certificateAuthority?: string;
  tlsServerName?: string;
  insecureSkipTlsVerify?: boolean;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

type Chosen = Omit<Target, "server"> & {
  /** Why the context's user has no entry, which matters only if credentials are needed. */
  missingUser?: UserError;
};

function inCluster(options: TargetOptions, env: NodeJS.ProcessEnv): Chosen | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const tokenFile = join(SERVICE_ACCOUNT, "token");
  if (!host || !port || !existsSync(tokenFile)) return undefined;
  const namespaceFile = join(SERVICE_ACCOUNT, "namespace");
  return {
    context: "in-cluster",
    namespace:
      env.POD_NAMESPACE || (existsSync(namespaceFile) && readFileSync(namespaceFile, "utf8").trim()) || "default",
    cluster: {
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
      "certificate-authority": join(SERVICE_ACCOUNT, "ca.crt"),
    },
    user: options.token ? {} : { tokenFile },
  };
}

function candidatesIn(env: NodeJS.ProcessEnv): string[] {
  return (env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter);
}

export function kubeconfigPaths(options: TargetOptions, env = process.env): string[] {
  return options.kubeconfig ? [options.kubeconfig] : candidatesIn(env).filter((path) => existsSync(path));
}

function choose(options: TargetOptions, env: NodeJS.ProcessEnv): Chosen {
  const [candidates, paths] = [candidatesIn(env), kubeconfigPaths(options, env)];
  const files = paths.map((path) => ({ path: resolve(path), ...readKubeconfig(path) }));
  const where = paths.join(", ");
  const absent = (what: string, wanted: string, entries: { name: string }[]): UserError =>
    new UserError(
      `${what} "${wanted}" is not in ${where} (it has: ${entries.map(({ name }) => name).join(", ") || "none"})`,
    );

  const name = options.context || files.map((file) => file["current-context"]).find(Boolean);
  if (!name) {
    if (options.server) return { context: "", namespace: "default", cluster: {}, user: {} };
    const own = inCluster(options, env);
    if (own) return own;
  }
  if (paths.length === 0) {
    throw new UserError(`there is no kubeconfig at ${candidates.join(" or ")}; set KUBECONFIG to your cluster's`);
  }
  if (!name) throw new UserError(`${where} has no current context; choose one with --context`);

  const contexts = files.flatMap((file) => file.contexts ?? []);
  const clusters = files.flatMap((file) => file.clusters ?? []);
  const users = files.flatMap(({ path, users }) => (users ?? []).map((entry) => ({ ...entry, path })));
  const entry = contexts.find((candidate) => candidate.name === name);
  if (!entry) throw absent("context", name, contexts);
  const context = entry.context ?? {};
  const cluster = clusters.find((candidate) => candidate.name === (context.cluster ?? ""));
  if (!cluster && !options.server) throw absent("cluster", context.cluster ?? "", clusters);
  const user = users.find((candidate) => candidate.name === context.user);
  return {
    context: name,
    namespace: context.namespace || "default",
    cluster: cluster?.cluster ?? {},
    user: user?.user ?? {},
    userOrigin: user && { path: user.path, name: user.name },
    missingUser: context.user && !user ? absent("user", context.user, users) : undefined,
  };
}

function overrideCluster(entry: ClusterEntry, options: TargetOptions): ClusterEntry {
  const { server, certificateAuthority, insecureSkipTlsVerify, tlsServerName } = options;
  return {
    ...entry,
    ...(server && { server }),
    // The file's name for the certificate belongs to the file's server.
    ...((server || tlsServerName) && { "tls-server-name": tlsServerName }),
    ...((certificateAuthority || insecureSkipTlsVerify) && {
      "certificate-authority": certificateAuthority && resolve(certificateAuthority),
      "certificate-authority-data": undefined,
      "insecure-skip-tls-verify": insecureSkipTlsVerify,
    }),
  };
}

function overrideUser(entry: UserEntry, { token, as, asGroup, asUid }: TargetOptions): UserEntry {
  return {
    ...entry,
    ...(token && { token }),
    ...(as && { as }),
    ...(asUid && { "as-uid": asUid }),
    ...(asGroup?.length && { "as-groups": asGroup }),
  };
}

/** Why kubectl would refuse these entries, where either reading of them could be the wrong one. */
function whyAmbiguous(cluster: ClusterEntry, user: UserEntry): string | undefined {
  if (!user.as && (user["as-uid"] || user["as-groups"]?.length || Object.keys(user["as-user-extra"] ?? {}).length)) {
    return "a UID, groups or extras to impersonate need a user to impersonate; name one with --as";
  }
  if (user.token && (user.username || user.password)) return "it has both a token and a username or password";
  if (user.exec && user["auth-provider"]) return "it has both an exec plugin and an auth-provider";
  const hasAuthority = cluster["certificate-authority"] || cluster["certificate-authority-data"];
  if (hasAuthority && cluster["insecure-skip-tls-verify"]) {
    return "it has both a certificate authority and insecure-skip-tls-verify";
  }
  return undefined;
}

function addressOf(cluster: ClusterEntry, user: UserEntry): URL | undefined {
  const impliesTls =
    cluster["certificate-authority"] ||
    cluster["certificate-authority-data"] ||
    cluster["insecure-skip-tls-verify"] ||
    user["client-certificate"] ||
    user["client-certificate-data"];
  const server = cluster.server ?? "";
  const address = server.includes("://") ? server : `${impliesTls ? "https" : "http"}://${server}`;
  return /^https?:/i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
}

/** What of a user's entry is sent to this address. Credentials never go in the clear, unless the address holds them. */
function userAt({ protocol, username, password }: URL, user: UserEntry): UserEntry {
  const { as, "as-uid": uid, "as-groups": groups, "as-user-extra": extra } = user;
  const sent = protocol === "https:" ? user : { as, "as-uid": uid, "as-groups": groups, "as-user-extra": extra };
  if (!username) return sent;
  const basic = { username: percentDecode(username), password: percentDecode(password) };
  return { ...sent, ...basic, token: undefined, tokenFile: undefined };
}

/** Chooses a cluster as kubectl does: of several files the first to define a name wins, and a pod needs none. */
export function loadTarget(options: TargetOptions = {}, env = process.env): Target {
  const { missingUser, ...chosen } = choose(options, env);
  const cluster = overrideCluster(chosen.cluster, options);
  const user = overrideUser(chosen.user, options);
  const subject = chosen.context ? `context "${chosen.context}"` : "the cluster that the flags describe";
  const address = addressOf(cluster, user);
  if (!address) throw new UserError(`${subject} has no valid server address`);
  if (missingUser && address.protocol === "https:" && !options.token) throw missingUser;
  const why = whyAmbiguous(address.protocol === "https:" ? cluster : {}, user);
  if (why) throw new UserError(`cannot use ${subject}: ${why}`);
  const server = address.origin + address.pathname.replace(/\/+$/, "");
  return { ...chosen, context: chosen.context || address.host, server, cluster, user: userAt(address, user) };
}
