import { randomUUID } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { parseReference } from "../../src/doctor/references.js";
import { startCluster } from "../../src/embedded/start-cluster.js";
import { openInventory } from "../../src/inventory/open.js";
import { RemoteCluster } from "../../src/remote/remote-cluster.js";
import * as catalog from "../../src/repair/catalog.js";
import { Journal } from "../../src/repair/journal.js";
import { JournalFile } from "../../src/repair/journal-file.js";
import { thisProcess } from "../../src/repair/process.js";
import { rehearse } from "../../src/repair/rehearsal.js";
import { abandon, runRepair } from "../../src/repair/run.js";
import { clientFor, scratchFolder } from "./processes.js";
import { fileThrough, site } from "./site.js";

const [TEXT, SWITCH] = [{ type: "string" }, { type: "boolean" }] as const;
const FLAGS = {
  to: TEXT,
  handle: TEXT,
  size: TEXT,
  class: TEXT,
  zone: TEXT,
  by: TEXT,
  image: TEXT,
  namespace: { ...TEXT, short: "n" },
  name: TEXT,
  snapshot: TEXT,
  "access-mode": TEXT,
  stop: SWITCH,
  destroy: SWITCH,
  "powered-off": SWITCH,
  yes: SWITCH,
  abandon: SWITCH,
};
const REPAIRS = { ...catalog };
const DEAD = new Set();

/**
 * Runs a repair without starting a process. With `diesAfter` it takes that many steps, and dies before it has recorded the last.
 * With `diesBefore`, a verb and a kind, it dies in place of its first such request. `meddle` may wrap each copier, and is handed a
 * way to die.
 */
async function repairInProcess({ kubeconfig, cluster, folder }, words, circumstances) {
  const {
    diesAfter,
    diesBefore = [],
    confirm = async () => {},
    timeoutMs = 60_000,
    meddle = (copier) => copier,
  } = circumstances;
  const { positionals, values } = parseArgs({ args: words, options: FLAGS, allowPositionals: true });
  const [name, named] = positionals;
  const {
    yes: _,
    namespace: __,
    abandon: givesUp,
    "powered-off": poweredOff,
    "access-mode": accessMode,
    ...options
  } = values;
  const id = `test ${randomUUID()}`;
  const mortal = new Proxy(cluster, {
    get(_, verb) {
      if (typeof cluster[verb] !== "function") return cluster[verb];
      return (kind, ...rest) => {
        if (verb === diesBefore[0] && kind.kind === diesBefore[1].kind) DEAD.add(id);
        return DEAD.has(id) ? Promise.reject(new Error("died")) : cluster[verb](kind, ...rest);
      };
    },
  });
  const real = thisProcess(mortal);
  const copierIn = (job) => meddle(real.copierIn(job), job, () => DEAD.add(id));
  const runner = { ...real, id, isKnownDead: (other) => DEAD.has(other), copierIn };
  const journal = new Journal(runner, "kube-system", name, [named]);
  const write = journal.write.bind(journal);
  journal.write = (holder) => {
    if (journal.progress.next >= diesAfter) DEAD.add(id);
    return write(holder);
  };
  const said = [];
  const setting = {
    runner,
    journal,
    file: new JournalFile(folder, name, [named]),
    command: `stowage ${words.join(" ")}`,
    timeoutMs,
    dryRun: false,
    rehearse,
    say: (...lines) => said.push(...lines),
    confirm,
  };
  const request = {
    reference: parseReference(named, "shop"),
    options: { ...options, poweredOff, accessMode },
    namespace: { given: "shop", fallback: "shop" },
  };
  const inventory = await openInventory({ kubeconfig });
  try {
    await (givesUp ? abandon(setting) : runRepair(REPAIRS[name], request, inventory, setting));
    return said.join("\n");
  } catch (error) {
    if (!DEAD.has(id)) throw error;
    return "crashed";
  } finally {
    inventory.close();
  }
}

function fileOnDisk(embedded) {
  const pathIn = async ({ metadata: { namespace }, spec }) =>
    join(await embedded.volumePath(`pvc/${spec.volumes[0].persistentVolumeClaim.claimName}`, { namespace }), "file");
  return {
    write: async (pod, text) => writeFile(await pathIn(pod), text),
    read: async (pod) => readFile(await pathIn(pod), "utf8"),
  };
}

/** An embedded cluster with a namespace "shop" to have mishaps in. `inProcess` does without kubectl and the command line. */
export async function clinic(onTestFinished, { inProcess = false, ...options } = {}) {
  const embedded = await startCluster(options);
  const { kubeconfig } = embedded;
  const cluster = RemoteCluster.fromKubeconfig({ kubeconfig });
  const close = () => {
    cluster.close();
    return embedded.close();
  };
  onTestFinished(close);
  const journal = join(await scratchFolder(onTestFinished), "journal");
  const [kubectl, client] = ["kubectl", "stowage"].map((program) => clientFor(program, kubeconfig));
  const complete = (words) =>
    ["fix", "undo"].includes(words[0]) && words[1] !== "list" ? [...words, "-n", "shop", "--journal", journal] : words;
  const stowage = Object.assign((...words) => client(...complete(words)), {
    attempt: (...words) => client.attempt(complete(words)),
  });
  const repair = (words, options = {}) => repairInProcess({ kubeconfig, cluster, folder: journal }, words, options);
  const ways = inProcess
    ? { file: fileOnDisk(embedded), stowage: (...words) => repair(words[0] === "fix" ? words.slice(1) : words) }
    : { file: fileThrough(kubectl), stowage };
  const at = await site({
    ...ways,
    cluster,
    name: "shop",
    provisioner: "local.csi.stowage",
    parameters: { zonal: "false" },
  });
  const power = {
    stop: (node) => embedded.nodes.stop(node).then(() => embedded.clock.advance("1m")),
    start: (node) => embedded.nodes.start(node),
  };
  return { embedded, at, power, stowage, kubectl, journal, complete, repair, close };
}
