import { readFile } from "node:fs/promises";
import type { Credential } from "../kube/certificate.js";
import { messageOf, UserError } from "../kube/errors.js";
import { sameJson } from "../kube/json.js";
import type { Log } from "../kube/log.js";

const CHECK_EVERY_MS = 10_000;

/** Uses a certificate that someone else renews. While the two files do not fit each other, the last good pair stays. */
export async function followCertificateFiles(
  files: Credential,
  use: (credential: Credential) => void,
  log: Log,
): Promise<void> {
  let used: Credential | undefined;
  const load = async (): Promise<void> => {
    const credential = { cert: await readFile(files.cert, "utf8"), key: await readFile(files.key, "utf8") };
    if (credential.cert === "" || credential.key === "") throw new Error("a file is empty");
    if (!sameJson(credential, used)) use(credential);
    used = credential;
  };
  await load().catch((error) => {
    throw new UserError(
      `cannot use ${files.cert} and ${files.key} as a PEM certificate and its key: ${messageOf(error)}`,
    );
  });
  const reload = (): Promise<void> =>
    load().catch((error) => log.warn({ error: messageOf(error) }, "cannot use the renewed certificate"));
  setInterval(reload, CHECK_EVERY_MS).unref();
}
