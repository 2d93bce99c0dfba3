import { Resolver } from "node:dns/promises";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claim, clusterWith, object, pod, statefulSet } from "./support/manifests.js";
import { clientFor, run, scratchFolder } from "./support/processes.js";

const mounting = (volumeMounts, extra = {}) => ({
  containers: [{ name: "main", image: "app:1", volumeMounts, ...extra }],
});
const headless = (name, spec = {}) =>
  object("v1", "Service", name, {
    spec: { clusterIP: "None", selector: { app: "db" }, ports: [{ name: "sql", port: 5432 }], ...spec },
  });

async function shellIn(manifests, podName = "app") {
  const cluster = await clusterWith(manifests);
  const kubectl = clientFor("kubectl", cluster.kubeconfig);
  return { cluster, kubectl, sh: (script) => kubectl("exec", podName, "--", "sh", "-c", script) };
}

test("subPath, a mount inside the host's /usr, and kubectl cp all reach the volume", async () => {
  const mounts = [
    { name: "data", mountPath: "/usr/share/site/html", subPath: "www" },
    { name: "data", mountPath: "/all", readOnly: true },
  ];
  const { cluster, kubectl, sh } = await shellIn([claim("data"), pod("app", "data", mounting(mounts))]);
  const folder = await scratchFolder();
  await writeFile(join(folder, "in"), "hello");
  await kubectl("cp", join(folder, "in"), "app:/usr/share/site/html/index.html");
  await kubectl("cp", "app:/all/www/index.html", join(folder, "out"));
  expect(await readFile(join(folder, "out"), "utf8")).toBe("hello");
  expect(await readdir(join(await cluster.volumePath("pvc/data"), "www"))).toEqual(["index.html"]);
  await expect(sh("touch /usr/share/x")).rejects.toThrow("Read-only file system");
  expect(await sh("head -c 1048576 /dev/zero > /usr/share/site/html/big; df -m /all/www | tail -n 1")).toMatch(
    /^stowage +1024 +2 +1023 +1% \/all$/,
  );
});

test("a link left in a volume leads no mount out of it", async () => {
  const outside = await scratchFolder();
  const { cluster, kubectl, sh } = await shellIn([claim("data"), pod("app", "data")]);
  await sh(`ln -s ${outside} /data/exit`);
  const { nodeName } = (await cluster.get("pod/app")).spec;
  await cluster.apply([
    pod("source", "data", { nodeName, ...mounting([{ name: "data", mountPath: "/data", subPath: "exit/new" }]) }),
    pod("target", "data", {
      nodeName,
      ...mounting([
        { name: "data", mountPath: "/data" },
        { name: "data", mountPath: "/data/exit/new", subPath: "sub" },
      ]),
    }),
  ]);
  for (const name of ["source", "target"])
    await expect(kubectl("exec", name, "--", "true")).rejects.toThrow("leads through a link");
  expect(await readdir(outside)).toEqual([]);
});

test("a pod sees its ConfigMaps, Secrets and environment, and its other files go with it", async () => {
  const volumes = [
    { name: "settings", configMap: { name: "settings" } },
    { name: "key", secret: { secretName: "key" } },
    { name: "scratch", emptyDir: {} },
  ];
  const mounts = [
    { name: "settings", mountPath: "/etc/app.conf", subPath: "app.conf" },
    { name: "key", mountPath: "/key" },
    { name: "scratch", mountPath: "/scratch" },
  ];
  const env = [
    { name: "TOKEN", valueFrom: { secretKeyRef: { name: "key", key: "token" } } },
    { name: "BOTH", value: "$(TOKEN)!" },
  ];
  const app = pod("app", "", { volumes, ...mounting(mounts, { env }) });
  const { cluster, sh } = await shellIn([
    object("v1", "ConfigMap", "settings", { data: { "app.conf": "on " } }),
    object("v1", "Secret", "key", { stringData: { token: "s3" } }),
    app,
  ]);
  expect(await sh('cat /etc/app.conf /key/token; echo " $BOTH $(hostname)"; touch /scratch/a /tmp/b')).toBe(
    "on s3 s3! app",
  );
  expect(await sh("find /scratch /tmp -type f")).toBe("/scratch/a\n/tmp/b");
  await cluster.delete("pod/app");
  await cluster.apply(app);
  expect(await sh("find /scratch /tmp -type f")).toBe("");
});

test("a Block volume is a file of its size at the device's path", async () => {
  const containers = [{ name: "main", image: "app:1", volumeDevices: [{ name: "data", devicePath: "/dev/xvda" }] }];
  const { sh } = await shellIn([claim("data", { volumeMode: "Block" }), pod("app", "data", { containers })]);
  expect(
    await sh("printf boot | dd of=/dev/xvda conv=notrunc 2>/dev/null; head -c 4 /dev/xvda; stat -c ' %s' /dev/xvda"),
  ).toBe("boot 1073741824");
});

test("exec -it has a terminal of the user's size, and its words are not read by a shell", async () => {
  const { cluster } = await shellIn([claim("data"), pod("app", "data")]);
  const typed = `stty rows 33 cols 99; kubectl exec -it app -- sh -c 'tty; stty size; echo "$0"; exit 5' '$(id) ;'`;
  const { status, stdout } = await run("script", ["-qec", typed, "/dev/null"], {
    env: { KUBECONFIG: cluster.kubeconfig },
  });
  expect(stdout).toMatch(/\/dev\/pts\/0\s+33 99\s+\$\(id\) ;/);
  expect(status).toBe(5);
});

test("DNS follows readiness, inside a pod and out, and forwards nothing", async () => {
  const { cluster, sh } = await shellIn(
    [statefulSet("db", 2), headless("db"), headless("all", { publishNotReadyAddresses: true })],
    "db-0",
  );
  const dns = new Resolver({ tries: 2 });
  dns.setServers([`127.0.0.1:${cluster.dnsPort}`]);
  const [first, second] = (await cluster.list("pods")).map(({ status }) => status.podIP);
  expect(await dns.resolve4("db-1.db.default.svc.cluster.local")).toEqual([second]);
  expect(
    (await dns.resolveSrv("_sql._tcp.db.default.svc.cluster.local")).map(({ name, port }) => `${name}:${port}`),
  ).toEqual(["db-0.db.default.svc.cluster.local:5432", "db-1.db.default.svc.cluster.local:5432"]);
  expect(await sh("getent hosts db-1.db; hostname -f")).toMatch(
    new RegExp(`^${second} +db-1.db.default.svc.cluster.local\ndb-0.db.default.svc.cluster.local$`),
  );

  await cluster.patch("pod/db-1", { metadata: { annotations: { "stowage/state": "unready" } } });
  expect(await dns.resolve4("db.default.svc.cluster.local")).toEqual([first]);
  expect(await dns.resolve4("all.default.svc.cluster.local")).toEqual([first, second]);
  await expect(dns.resolve4("db-1.db.default.svc.cluster.local")).rejects.toMatchObject({ code: "ENOTFOUND" });
  await expect(dns.resolve4("example.com")).rejects.toMatchObject({ code: "EREFUSED" });
});

test("an answer too long for UDP comes whole over TCP", async () => {
  const cluster = await clusterWith([statefulSet("db", 120, { podManagementPolicy: "Parallel" }), headless("db")]);
  const dns = new Resolver();
  dns.setServers([`127.0.0.1:${cluster.dnsPort}`]);
  expect(new Set(await dns.resolve4("db.default.svc.cluster.local")).size).toBe(120);
});
