import { randomBytes } from "node:crypto";

export interface Credentials {
  token: string;
  key: string;
  cert: string;
}

const DAY_MS = 86_400_000;
let keyPair: Promise<Omit<Credentials, "token">> | undefined;

async function newKeyPair(): Promise<Omit<Credentials, "token">> {
  const { default: selfsigned } = await import("selfsigned");
  const { private: key, cert } = await selfsigned.generate([{ name: "commonName", value: "stowage" }], {
    keyType: "ec",
    algorithm: "sha256",
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + 20 * 365 * DAY_MS),
    extensions: [
      { name: "basicConstraints", cA: true },
      {
        name: "subjectAltName",
        altNames: [
          { type: 7, ip: "127.0.0.1" },
          { type: 2, value: "localhost" },
        ],
      },
    ],
  });
  return { key, cert };
}

/** Clusters in one process share a certificate, which is slow to make, and each has a token of its own. */
export async function newCredentials(): Promise<Credentials> {
  keyPair ??= newKeyPair();
  return { ...(await keyPair), token: randomBytes(32).toString("base64url") };
}

export function kubeconfigFor(
  server: string,
  { token, cert }: Credentials,
  context = { name: "stowage", namespace: "default" },
): string {
  return `apiVersion: v1
kind: Config
clusters:
- name: stowage
  cluster:
    server: ${server}
    certificate-authority-data: ${Buffer.from(cert).toString("base64")}
users:
- name: stowage
  user:
    token: "${token}"
contexts:
- name: ${JSON.stringify(context.name)}
  context:
    cluster: stowage
    user: stowage
    namespace: ${JSON.stringify(context.namespace)}
current-context: ${JSON.stringify(context.name)}
`;
}
