import { execFile } from "node:child_process";
import { mkdtemp, readdir, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { removeTree } from "../../files/trees.js";
import { UserError } from "../../kube/errors.js";
import { fieldOf, textOf } from "../../kube/json.js";
import type { RemoteChart } from "../../tools/deploying/deployer.js";
import { requireProgram } from "../sandbox/mounts.js";
import { complaintIn } from "./complaint.js";

/* Charts from outside the repository. A pull request chooses none but from the places that the user has named. */

const PULL_TIMEOUT_MS = 120_000;
const PASSED_ON = /^(https?_proxy|no_proxy|ssl_cert_(file|dir))$/i;
const PLAIN_ADDRESS = /^(https?|oci):\/\/[\w.-]+(:\d+)?(\/(?!\.\.?(\/|$))[\w.~+-]+)*\/?$/;

export function requireAddresses(allowed: string[]): void {
  const wrong = allowed.find((address) => !PLAIN_ADDRESS.test(address));
  if (wrong !== undefined)
    throw new UserError(
      "--charts-from takes an address such as https://charts.example.com or oci://registry.example.com/charts, with no user in it",
    );
}

/** Helm runs with an empty home, so it has no login and no plugin. It only downloads here: rendering is for the sandbox. */
export async function pull(
  { repository, name, version }: RemoteChart,
  allowed: string[],
): Promise<Record<string, Buffer>> {
  const home = repository.replace(/\/+$/, "");
  const address = name ? `${home}/${name}` : home;
  if (!PLAIN_ADDRESS.test(address))
    throw new UserError(`the address of its chart${name ? ` ${name}` : ""} is not a plain one`);
  const reach = home.startsWith("oci:") ? address : home;
  if (!allowed.some((each) => `${reach}/`.startsWith(`${each.replace(/\/$/, "")}/`)))
    throw new UserError(`its chart is outside the repository; --charts-from ${home} allows it to be pulled`);
  const scratch = await mkdtemp(join(tmpdir(), "stowage-chart-"));
  try {
    const into = join(scratch, "pulled");
    const words = ["pull", "--untar", `--untardir=${into}`, ...(version ? [`--version=${version}`] : [])];
    const chart = home.startsWith("oci:") ? ["--", address] : [`--repo=${home}`, "--", name ?? ""];
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([key]) => PASSED_ON.test(key))),
      HOME: scratch,
    };
    await promisify(execFile)(requireProgram("helm"), [...words, ...chart], {
      env,
      cwd: scratch,
      timeout: PULL_TIMEOUT_MS,
    }).catch((error) => {
      throw new UserError(`${address} could not be pulled: ${complaintIn(textOf(fieldOf(error, "stderr")))}`);
    });
    const found = (await readdir(into, { recursive: true, withFileTypes: true })).filter((each) => each.isFile());
    const files = found.map(async ({ parentPath, name: file }) => {
      const path = join(parentPath, file);
      return [relative(into, path).replace(/^[^/]+\//, ""), await readFile(path)];
    });
    return Object.fromEntries(await Promise.all(files));
  } finally {
    await removeTree(scratch);
  }
}
