import { launchKubernetes, until } from "../../bench/contenders.js";
import { Connection } from "../../src/remote/connection.js";
import { loadTarget } from "../../src/remote/kubeconfig.js";
import { Client } from "./client.js";
import { CONTROLLERS } from "./controllers.js";
import { feed, Mirror } from "./mirror.js";

export interface Kubernetes {
  /** A client for a namespace that nobody has had. */
  admit(): Client;
  dismiss(client: Client): void;
  stop(): Promise<void>;
}

/** One real control plane, which many sequences share. */
export async function startKubernetes(): Promise<Kubernetes> {
  const real = await launchKubernetes({
    extraFlags: ["--enable-priority-and-fairness=false"],
    controllerFlags: [
      `--controllers=${Object.values(CONTROLLERS)}`,
      // Each sequence asks for its own resyncs. Periodic ones would use up an object's allowance of events.
      "--pvclaimbinder-sync-period=24h",
    ],
  });
  const connection = new Connection(loadTarget({ kubeconfig: real.kubeconfig }));
  const mirrors = new Map<string, Mirror>();
  await feed(real.client, (own) => mirrors.get(own));
  let admitted = 0;
  const admit = (): Client => {
    const mirror = new Mirror(`seq${++admitted}x`);
    mirrors.set(mirror.own, mirror);
    return new Client(connection, mirror);
  };
  await awaitCollector(admit());
  return {
    admit,
    dismiss: ({ mirror }) => void mirrors.delete(mirror.own),
    async stop() {
      connection.close();
      await real.stop();
    },
  };
}

/** The garbage collector is the last controller to start work. */
async function awaitCollector(client: Client): Promise<void> {
  await client.moveIn();
  const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "absent", uid: "absent" }];
  const [kind, name] = ["configmap", "probe"] as const;
  await client.send({ verb: "create", kind, name, body: { metadata: { name, ownerReferences } } });
  const unborn = client.mirror.uidOf("configmap/absent");
  await until(
    "kube-controller-manager",
    () => client.mirror.uidOf("configmap/probe") !== unborn && !client.mirror.snapshot()["configmap/probe"],
  );
}
