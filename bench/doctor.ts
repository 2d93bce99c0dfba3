import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { dump } from "js-yaml";
import { parseManifests } from "../src/manifests/read.js";
import { median, repeat, report } from "./report.js";

const CLAIMS = 10_000;
const ROOT = fileURLToPath(new URL("..", import.meta.url));
/** Seven claims in use, and three of which two are orphans. */
const SEEDS = ["healthy-shop.yaml", "orphaned-statefulset-claims.yaml"];
const SHARED_KINDS = ["Node", "CSINode", "CSIDriver", "StorageClass"];

/** A namespace of a real cluster over and over, with its pods, volumes and attachments, but without its events. */
export function largeCluster(claims = CLAIMS): object {
  const objects = SEEDS.flatMap((name) =>
    parseManifests(readFileSync(join(ROOT, "test/captures", name), "utf8"), name),
  );
  const shared = new Map(
    objects
      .filter(({ kind }) => SHARED_KINDS.includes(kind))
      .map((object) => [`${object.kind} ${object.metadata.name}`, object]),
  );
  const repeated = objects.filter(({ kind }) => !SHARED_KINDS.includes(kind) && kind !== "Event");
  const text = JSON.stringify(repeated);
  const length = claims / repeated.filter(({ kind }) => kind === "PersistentVolumeClaim").length;
  const copies = Array.from({ length }, (_, copy) =>
    JSON.parse(
      text
        .replace(/"(shop|staging)"/g, `"$1-${copy}"`)
        .replace(/-[0-9a-f]{12}"|"csi-[0-9a-f]{8}/g, (id) =>
          id.endsWith('"') ? `${id.slice(0, -5)}${String(copy).padStart(4, "0")}"` : `${id}${copy}-`,
        ),
    ),
  );
  return { apiVersion: "v1", kind: "List", items: [...shared.values(), ...copies.flat()] };
}

function secondsToRun(words: string[], expected: number): number {
  const startMs = performance.now();
  const { status, stderr } = spawnSync(process.execPath, words, { cwd: ROOT, stdio: ["ignore", "ignore", "pipe"] });
  if (status !== expected) throw new Error(`${words.join(" ")} exited with ${status}: ${stderr}`);
  return (performance.now() - startMs) / 1000;
}

/** Whole processes on both sides: the command, against Node reading the file with the bare parser. */
export async function doctorAgainstParsing(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "stowage-bench-"));
  const forms = [
    { name: "JSON", write: (list: object) => JSON.stringify(list, null, 4), parser: "JSON.parse" },
    {
      name: "YAML",
      write: (list: object) => dump(list, { noRefs: true, lineWidth: -1 }),
      parser: 'require("js-yaml").load',
    },
  ];
  try {
    const cluster = largeCluster();
    for (const { name, write, parser } of forms) {
      const file = join(folder, "cluster");
      writeFileSync(file, write(cluster));
      const pairs = await repeat(Number(process.env.ROUNDS ?? 5), async () => ({
        parse: secondsToRun(["-e", `${parser}(fs.readFileSync(process.argv[1], "utf8"))`, file], 0),
        doctor: secondsToRun(["dist/stowage.js", "doctor", "--from", file], 2),
      }));
      const [parse, doctor] = [median(pairs.map((pair) => pair.parse)), median(pairs.map((pair) => pair.doctor))];
      report(
        `doctor on ${CLAIMS} claims in ${name}`,
        `parsing ${parse.toFixed(2)} s, doctor ${doctor.toFixed(2)} s`,
        doctor / parse,
        { atMost: 2 },
      );
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
