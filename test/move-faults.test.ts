import { execFileSync } from "node:child_process";
import { readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Claims, DisruptionBudgets, Pods, Quotas, StatefulSets, Volumes } from "../src/kube/kinds.js";
import { StatusError } from "../src/kube/status.js";
import { setFromGit } from "./support/applying.js";
import { clinic } from "./support/clinic.js";
import { deployed, expectTidy, inPod, newClass, snapshotClass, writer } from "./support/moves.js";

/** A Deployment under a writer, and the words that move its claim to another class. */
async function scene(onTestFinished, by = "copy") {
  const place = await clinic(onTestFinished, { inProcess: true });
  const { at, embedded } = place;
  await snapshotClass(at);
  const { records, old } = await deployed(at);
  onTestFinished(records.stop);
  const target = await newClass(at, "new");
  const expectOn = async (storageClassName) => {
    await records.verify();
    const volume = await at.volumeOf("data");
    expect(volume.spec.storageClassName).toBe(storageClassName);
    expect(volume.metadata.name === old.metadata.name).toBe(storageClassName === at.name);
    await expectTidy(at);
    await embedded.settle();
    expect(await at.cluster.list(Volumes)).toHaveLength(storageClassName === at.name ? 1 : 2);
  };
  return {
    ...place,
    old,
    words: ["move", "pvc/data", "--class", target, "--by", by],
    expectMoved: () => expectOn(target),
    expectUnmoved: () => expectOn(at.name),
  };
}

/** Wraps one method of each copier. */
const around = (method, wrap) => ({
  meddle: (copier, job, die) =>
    Object.assign(Object.create(copier), { [method]: () => wrap(() => copier[method](), { job, die }) }),
});

describe.concurrent("a move that is killed", () => {
  test.for(["copy", "clone", "snapshot"])("after every step resumes, by %s", async (by, { onTestFinished }) => {
    const { repair, words, expectMoved } = await scene(onTestFinished, by);
    let steps = 1;
    while ((await repair(words, { diesAfter: steps })) === "crashed") steps++;
    expect(steps).toBeGreaterThan(4);
    await expectMoved();
  });

  test("in its last pass resumes, and is found by doctor meanwhile", async ({ onTestFinished }) => {
    const { repair, words, expectMoved, stowage } = await scene(onTestFinished);
    expect(
      await repair(
        words,
        around("finish", async (_, { die }) => die()),
      ),
    ).toBe("crashed");
    const { findings } = JSON.parse((await stowage.attempt("doctor", "-o", "json")).stdout);
    expect(findings.map(({ code }) => code)).toContain("repair-unfinished");
    expect(JSON.stringify(findings)).not.toMatch(/fix rescue|fix prune/);
    expect(await repair(words)).toContain("Done.");
    await expectMoved();
  });

  test.for([
    ["in its last pass", around("finish", async (_, { die }) => die())],
    ["once the copy is proven", { diesAfter: 2 }],
  ])("%s, and abandoned, leaves the workload on its old disk", async ([, death], { onTestFinished }) => {
    const { at, repair, words, old, embedded } = await scene(onTestFinished);
    expect(await repair(words, death)).toBe("crashed");
    expect(await repair([...words, "--abandon"])).toContain("Abandoned.");
    expect((await at.volumeOf("data")).metadata.name).toBe(old.metadata.name);
    expect(await inPod(at, await at.running("db"), "head -1 /data/log")).toBe("record 1");
    await embedded.settle();
    await expectTidy(at);
  });
});

describe.concurrent("the workload stays on its old disk", () => {
  test("when the data does not fit, and is never stopped", async ({ onTestFinished }) => {
    const { at, repair, expectUnmoved } = await scene(onTestFinished);
    const pod = await at.running("db");
    await inPod(at, pod, "head -c 3000000 /dev/urandom >/data/large");
    await expect(repair(["move", "pvc/data", "--size", "2Mi"])).rejects.toThrow(/holds 2.9 MiB.*room for 2 MiB/);
    expect((await at.running("db")).metadata.uid).toBe(pod.metadata.uid);
    await expectUnmoved();
  });

  test("when the data outgrows the new disk during the copy", async ({ onTestFinished }) => {
    const { at, repair, expectUnmoved } = await scene(onTestFinished);
    const growing = around("copyWhileRunning", async (copy) => {
      await copy();
      await inPod(at, await at.running("db"), "head -c 3000000 /dev/urandom >/data/large");
    });
    await expect(repair(["move", "pvc/data", "--size", "2Mi"], growing)).rejects.toThrow("room for 2 MiB");
    await expectUnmoved();
  });

  test("when quota allows no second disk", async ({ onTestFinished }) => {
    const { at, repair, words, expectUnmoved, embedded } = await scene(onTestFinished);
    await at.create(Quotas, "storage", { spec: { hard: { "requests.storage": "40Mi" } } });
    await embedded.settle();
    await expect(repair(words)).rejects.toThrow(/exceeded quota.*Nothing was changed/s);
    await expectUnmoved();
  });

  test("when the copier dies in the last pass, until the move is run again", async ({ onTestFinished }) => {
    const { at, repair, words, old, expectMoved } = await scene(onTestFinished);
    const failing = around("finish", async (finish, { job }) => {
      await at.remove(Pods, job.from.metadata.name);
      await at.gone(Pods, job.from.metadata.name);
      await finish();
    });
    await expect(repair(words, failing)).rejects.toThrow("still has its old disk");
    await at.running("db");
    expect((await at.volumeOf("data")).metadata.name).toBe(old.metadata.name);
    await repair(words);
    await expectMoved();
  });

  test("while a disruption budget forbids the eviction", async ({ onTestFinished }) => {
    const { at, repair, embedded } = await clinic(onTestFinished, { inProcess: true });
    await at.set({ replicas: 1 });
    const records = await writer(at, "db-0");
    onTestFinished(records.stop);
    const { uid } = (await at.running("db-0")).metadata;
    await at.create(DisruptionBudgets, "db", { spec: { minAvailable: 1, selector: { matchLabels: { app: "db" } } } });
    await embedded.settle();
    await expect(repair(["move", "sts/db", "--class", await newClass(at, "new")])).rejects.toThrow(/disruption budget/);
    expect((await at.running("db-0")).metadata.uid).toBe(uid);
    await records.verify();
  });
});

describe.concurrent("a copy", () => {
  const newDisk = ({ at, embedded }, { to }) =>
    embedded.volumePath(`pvc/${to.spec.volumes.find(({ name }) => name === "to").persistentVolumeClaim.claimName}`, {
      namespace: at.name,
    });

  test("that is corrupted behind an unchanged size and time is mended", async ({ onTestFinished }) => {
    const place = await scene(onTestFinished);
    const { at, repair, words, expectMoved } = place;
    await inPod(at, await at.running("db"), "echo right >/data/a; echo right >/data/b");
    const corrupting = around("finish", async (finish, { job }) => {
      const folder = await newDisk(place, job);
      await writeFile(join(folder, "a"), "wrong\n");
      execFileSync("touch", ["-r", join(await place.embedded.volumePath(`pv/${place.old.metadata.name}`), "a"), "a"], {
        cwd: folder,
      });
      await writeFile(join(folder, "stray"), "");
      await finish();
    });
    await repair(words, corrupting);
    expect(await inPod(at, await at.running("db"), "cd /data; cat a b; ls")).toBe("right\nright\na\nb\nlog");
    await expectMoved();
  });

  test.for([[[]], [["--zone"]]])("keeps all that a file system holds: %j", async (flags, { onTestFinished }) => {
    const { at, repair, embedded } = await clinic(onTestFinished, { inProcess: true });
    const { records } = await deployed(at, { storageClassName: await newClass(at, "zonal") });
    await records.stop();
    const run = async (script) =>
      execFileSync("sh", ["-ec", script], { cwd: await embedded.volumePath("pvc/data", { namespace: at.name }) });
    await run(`mkdir -p deep/er empty; echo s >secret; ln -s nowhere link; chmod 4750 secret; chmod 2770 deep
      echo h >hard; ln hard deep/hard; echo p >parted; ln parted parted2; mkfifo pipe; echo same >kept-time; echo g >goes
      truncate -s 20M holes; echo end >>holes; echo o >'-odd name*'; touch -d 2001-02-03T04:05:06 secret deep kept-time
      setfattr -n user.color -v blue hard`);
    const changing = around("copyWhileRunning", async (copy) => {
      await copy();
      await run(`echo SAME >kept-time; touch -d 2001-02-03T04:05:06 kept-time; rm goes parted2; echo q >parted2
        setfattr -n user.color -v red hard; chmod 700 empty; ${flags.length > 0 ? "echo n >'new\nline'" : ""}`);
    });
    const LISTING = `find . -printf '%p %y %m %U:%G %n %l %T@\\n' | sort; find . -type f -exec sha1sum {} + | sort
      getfattr -d hard; test "$(stat -c %b holes)" -lt 200`;
    const old = await embedded.volumePath("pvc/data", { namespace: at.name });
    const { nodeName } = (await at.running("db")).spec;
    const where = flags.length > 0 ? ["--zone", nodeName === "node-3" ? "zone-a" : "zone-b"] : ["--size", "30Mi"];
    expect(await repair(["move", "pvc/data", ...where, "--by", "copy"], changing)).toContain("Done.");
    expect(await embedded.volumePath("pvc/data", { namespace: at.name })).not.toBe(old);
    expect(String(await run(LISTING))).toBe(String(execFileSync("sh", ["-ec", LISTING], { cwd: old })));
    expect(await readdir(old)).toContain("secret");
  });
});

describe.concurrent("beside a GitOps loop", () => {
  test("a set moves with all its data", async ({ onTestFinished }) => {
    const { at, repair } = await clinic(onTestFinished, { inProcess: true });
    const git = await setFromGit(at);
    const storageClassName = await newClass(at, "new");
    expect(await git.whileApplying(() => repair(["move", "sts/db", "--class", storageClassName]))).toContain("Done.");
    for (const pod of ["db-0", "db-1", "db-2"]) {
      await at.readBack(pod);
      expect((await at.volumeOf(`data-${pod}`)).spec).toMatchObject({ storageClassName });
    }
    expect((await at.get(StatefulSets, "db")).spec).toMatchObject({
      replicas: 3,
      volumeClaimTemplates: [{ spec: { storageClassName } }],
    });
  });

  test("a claim that is applied all the while has its data, on one disk or the other", async ({ onTestFinished }) => {
    const { at, repair, words, embedded } = await scene(onTestFinished);
    const body = { apiVersion: "v1", kind: Claims.kind, metadata: { name: "data" }, spec: at.claimSpec };
    const records = await writer(at, "db");
    onTestFinished(records.stop);
    let isOver = false;
    const loop = (async () => {
      while (!isOver)
        await at.cluster
          .patch(Claims, "shop/data", { type: "apply", body, force: true }, { manager: "gitops" })
          .catch((error) => expect(error).toBeInstanceOf(StatusError));
    })();
    const ending = await repair(words).catch(({ message }) => message);
    isOver = true;
    await loop;
    expect(ending).toMatch(/Done\.|made claim shop\/data again first/);
    await records.verify();
    await embedded.settle();
    expect(await at.cluster.list(Volumes)).toHaveLength(2);
  });
});
