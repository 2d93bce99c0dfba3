import { existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { isProgram, isSystemPath, requireProgram } from "../sandbox/mounts.js";
import type { Sandbox } from "../sandbox.js";
import type { Script } from "./read.js";
import { OUR_FOLDER, shellFiles } from "./shell.js";
import { contains, workingCopy } from "./working-copy.js";

/* Lays out what a script finds around it: the user's programs, files and variables, less their credentials. */

/** Stands for the value of a variable that looks like a credential. */
export const WITHHELD = "withheld-from-the-preview";
const CREDENTIAL = /(TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|_KEY|APIKEY|_PWD|CREDENTIALS?|_AUTH)$/i;
const PASSWORD_IN_URL = /(?<=:\/\/[^/:@\s]*:)[^/@\s]+(?=@)/g;
/** These name places that the sandbox lacks, or change how the shell starts. */
const DROPPED =
  /^(TMPDIR|XDG_\w+|(HTTPS?|ALL|NO)_PROXY|HELM_\w+_(HOME|CACHE|CONFIG)|KUBERNETES_\w+|BASH\w*|SHELLOPTS|ENV_FILE|LD_\w+|NODE_\w*(FD|OPTIONS|CERTS)|STOWAGE_\w+)$/i;
/** Their status is an answer, or that of a program which they run, so it is no sign of the sandbox. */
const UNWATCHED = new Set(
  "[ awk bash cmp dash diff egrep env expr false fgrep grep jq nohup pgrep sh test time timeout which xargs yes yq".split(
    " ",
  ),
);

export interface Staging {
  scratch: string;
  port: number;
  controlPort: number;
  credentials: { token: string; cert: string };
  context: { name: string; namespace: string };
  /** The files that name the previewed cluster, which lead to the fork in the sandbox. */
  kubeconfigs: string[];
}

function variablesFor(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !DROPPED.test(name));
  return Object.fromEntries(
    kept.map(([name, value]) => [
      name,
      value && (CREDENTIAL.test(name) ? WITHHELD : value.replace(PASSWORD_IN_URL, WITHHELD)),
    ]),
  );
}

/** By name, the file of each program on the PATH. */
function programsOnPath(): Map<string, string> {
  const folders = (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && existsSync(folder));
  const programs = new Map<string, string>();
  for (const folder of new Set(folders.map((each) => realpathSync(each)))) {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (!programs.has(entry.name) && isProgram(path))
        programs.set(entry.name, entry.isSymbolicLink() ? realpathSync(path) : path);
    }
  }
  return programs;
}

/** A program outside the system's folders may need the libraries beside its own. */
function homesOf(files: Iterable<string>, home: string): string[] {
  const paths = [...files]
    .filter((file) => !isSystemPath(file))
    .flatMap((file) => {
      const folder = dirname(file);
      if (contains(folder, home)) return [file];
      return basename(folder) === "bin" ? [folder, join(folder, "../lib")] : [folder];
    });
  return [...new Set(paths)];
}

function kubeconfigOf({ port, credentials, context }: Staging): string {
  const cluster = { server: `https://127.0.0.1:${port}`, "certificate-authority-data": btoa(credentials.cert) };
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1",
    command: `${OUR_FOLDER}/credential`,
    interactiveMode: "Never",
  };
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "stowage", cluster }],
    users: [{ name: "stowage", user: { exec } }],
    contexts: [{ name: context.name, context: { cluster: "stowage", user: "stowage", namespace: context.namespace } }],
    "current-context": context.name,
  });
}

function helmPlugins({ HELM_PLUGINS, HELM_DATA_HOME, XDG_DATA_HOME }: NodeJS.ProcessEnv, home: string): string {
  return HELM_PLUGINS || join(HELM_DATA_HOME || join(XDG_DATA_HOME || join(home, ".local/share"), "helm"), "plugins");
}

export async function stage(script: Script, staging: Staging): Promise<Sandbox> {
  const { scratch, port, controlPort, credentials } = staging;
  const [cwd, home] = [process.cwd(), existsSync(homedir()) ? realpathSync(homedir()) : homedir()];
  const ours = join(scratch, "ours");
  for (const folder of ["shims", "real", "home"]) mkdirSync(join(ours, folder), { recursive: true });
  const bash = realpathSync(requireProgram("bash"));
  const files = shellFiles({ bash, script: script.path, controlPort, token: credentials.token });
  for (const [name, text] of Object.entries({ ...files, script: script.text }))
    writeFileSync(join(ours, name), text, { mode: 0o700 });
  writeFileSync(join(ours, "kubeconfig"), kubeconfigOf(staging), { mode: 0o600 });
  const programs = programsOnPath();
  for (const [name, file] of programs) {
    symlinkSync(file, join(ours, "real", name));
    if (!UNWATCHED.has(name)) symlinkSync("../shim", join(ours, "shims", name));
  }
  const copy = await workingCopy({ cwd, script: script.path, home }, join(scratch, "work"));
  const plugins = helmPlugins(process.env, home);
  const hasOwnHome = home !== "/" && !isSystemPath(home);
  const kubeconfigs = staging.kubeconfigs.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isFile());
  return {
    purpose: "to run a script",
    readable: [...copy.readable, ...homesOf(programs.values(), home).filter((path) => path !== cwd), plugins],
    scratch: [
      ...(hasOwnHome ? [{ folder: join(ours, "home"), at: home }] : []),
      ...copy.scratch,
      { folder: ours, at: OUR_FOLDER },
      { folder: join(ours, "script"), at: script.path },
      ...kubeconfigs.map((path) => ({ folder: join(ours, "kubeconfig"), at: realpathSync(path) })),
    ],
    cwd,
    env: {
      ...variablesFor(process.env),
      HOME: hasOwnHome ? home : `${OUR_FOLDER}/home`,
      PATH: `${OUR_FOLDER}/shims:${OUR_FOLDER}/real`,
      BASH_ENV: `${OUR_FOLDER}/prelude`,
      KUBECONFIG: `${OUR_FOLDER}/kubeconfig`,
      KUBECACHEDIR: `${OUR_FOLDER}/cache`,
      HELM_PLUGINS: plugins,
    },
    ports: [port, controlPort],
  };
}
