import { isIPv4 } from "node:net";
import type { Answer } from "dns-packet";
import { Namespaces, Services } from "../../kube/kinds.js";
import { keyFor, keyOf } from "../../kube/metadata.js";
import type { EndpointPort, Service } from "../../kube/objects.js";
import { slicesByService } from "../../runtime/indexes.js";
import type { View } from "../../runtime/view.js";

export const CLUSTER_DOMAIN = "cluster.local";
const ttl = 5;

interface Host {
  label: string;
  address: string;
  ports: EndpointPort[];
}

function readyHostsOf(service: Service, view: View): Host[] {
  return view
    .find(slicesByService, keyOf(service))
    .flatMap(({ endpoints, ports }) =>
      (endpoints ?? [])
        .filter(({ conditions }) => conditions?.ready !== false)
        .flatMap(({ addresses, hostname }) =>
          addresses
            .filter((address) => isIPv4(address))
            .map((address) => ({ label: hostname ?? address.replaceAll(".", "-"), address, ports: ports ?? [] })),
        ),
    );
}

function addressRecord(name: string, data: string): Answer {
  return { type: "A", name, ttl, data };
}

function serviceRecords(name: string, service: Service, below: string[], view: View): Answer[] {
  const { clusterIP, externalName, type, ports = [] } = service.spec;
  if (type === "ExternalName")
    return below.length === 0 && externalName ? [{ type: "CNAME", name, ttl, data: externalName }] : [];
  const domain = `${service.metadata.name}.${service.metadata.namespace}.svc.${CLUSTER_DOMAIN}`;
  const hosts = readyHostsOf(service, view);
  if (below.length === 1)
    return hosts.filter(({ label }) => label === below[0]).map(({ address }) => addressRecord(name, address));

  const targets =
    clusterIP && clusterIP !== "None"
      ? [{ target: domain, address: clusterIP, ports }]
      : hosts.map((host) => ({ ...host, target: `${host.label}.${domain}` }));
  const asked = (port: EndpointPort): boolean =>
    below.length === 0 || below.join(".") === `_${port.name}._${port.protocol ?? "TCP"}`.toLowerCase();
  const weight = Math.max(Math.floor(100 / targets.length), 1);
  return targets.flatMap(({ target, address, ports: offered }): Answer[] => [
    ...(below.length === 0 ? [addressRecord(name, address)] : []),
    ...offered
      .filter(asked)
      .map(({ port }): Answer => ({ type: "SRV", name, ttl, data: { priority: 0, weight, port, target } })),
  ]);
}

/** Every record of a name, "unknown" for a name that does not exist, and "foreign" for one outside the cluster. */
export function recordsOf(name: string, view: View): Answer[] | "unknown" | "foreign" {
  const lowered = `.${name.toLowerCase()}`;
  if (!lowered.endsWith(`.${CLUSTER_DOMAIN}`)) return "foreign";
  const labels = lowered
    .slice(1, -CLUSTER_DOMAIN.length - 1)
    .split(".")
    .filter(Boolean);
  const [zone, namespace, subject] = [labels.pop(), labels.pop(), labels.pop()];
  if (zone !== undefined && zone !== "svc" && zone !== "pod") return "unknown";
  if (namespace !== undefined && !view.get(Namespaces, namespace)) return "unknown";
  if (subject === undefined) return [];
  if (zone === "pod") {
    const address = subject.replaceAll("-", ".");
    return labels.length === 0 && isIPv4(address) ? [addressRecord(name, address)] : "unknown";
  }
  const service = view.get(Services, keyFor(namespace, subject));
  const records = service ? serviceRecords(name, service, labels, view) : [];
  return records.length > 0 ? records : "unknown";
}
