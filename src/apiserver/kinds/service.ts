import { isIP } from "node:net";
import { dns1035Label, dnsLabel, dnsSubdomain } from "../../kube/formats.js";
import type { EndpointSlice, Endpoints } from "../../kube/objects.js";
import type { Behaviour } from "../resource.js";
import { AGE, firstFew, NONE, selectorColumn, text, UNSET, wide } from "../tables/columns.js";
import { PROTOCOLS, validatePort } from "../validation/containers.js";
import type { Field } from "../validation/field.js";
import { validateLabels } from "../validation/metadata.js";
import { type Service, withAddresses } from "./service-addresses.js";

const BAD_IP = "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)";

function validatePorts({ ports = [], type }: Service["spec"], at: Field): void {
  const [names, numbers] = [new Set<string>(), new Set<string>()];
  at.each(ports, ({ name, port, protocol, targetPort, nodePort }, at) => {
    if (ports.length > 1) at.child("name").present(name);
    at.child("name").matches(name, dnsLabel);
    if (name) at.child("name").unique(name, names);
    validatePort(port, at.child("port"));
    at.child("protocol").oneOf(protocol, PROTOCOLS);
    validatePort(targetPort, at.child("targetPort"));
    if (nodePort && type === "ClusterIP") at.child("nodePort").forbidden("may not be used when `type` is 'ClusterIP'");
    at.unique(`${port}/${protocol}`, numbers);
  });
}

function validate({ spec }: Service, root: Field, old: Service | undefined): void {
  const at = root.child("spec");
  const { type, clusterIP, externalName } = spec;
  const ofIp = at.child("clusterIPs[0]");
  if (old?.spec.clusterIP && clusterIP && clusterIP !== old.spec.clusterIP)
    ofIp.invalid([clusterIP], "may not change once set");
  if (clusterIP !== "None" && type !== "ExternalName") at.child("ports").present(spec.ports);
  if (type === "ExternalName") {
    if (clusterIP) at.child("clusterIPs").forbidden("may not be set for ExternalName services");
    if (at.child("externalName").present(externalName))
      at.child("externalName").matches(externalName.replace(/\.$/, ""), dnsSubdomain);
  } else if (clusterIP === "None") {
    if (type !== "ClusterIP") ofIp.invalid(clusterIP, `may not be set to 'None' for ${type} services`);
  } else if (!isIP(clusterIP ?? "")) ofIp.invalid(clusterIP, BAD_IP);
  validatePorts(spec, at.child("ports"));
  validateLabels(spec.selector, at.child("selector"));
  at.child("sessionAffinity").oneOf(spec.sessionAffinity, ["ClientIP", "None"]);
  at.child("type").oneOf(type, ["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
}

function externalAddressOf({ spec, status }: Service): unknown {
  if (spec.type === "ExternalName") return spec.externalName;
  if (spec.type !== "LoadBalancer") return spec.externalIPs;
  const balancers = status?.loadBalancer?.ingress?.map(({ ip, hostname }) => ip ?? hostname) ?? [];
  return String([...balancers, ...(spec.externalIPs ?? [])]) || "<pending>";
}

export const serviceBehaviour: Behaviour<Service> = {
  nameFormat: dns1035Label,
  prepare: (service, old, write) => (service.spec === old?.spec ? service : withAddresses(service, old, write)),
  validate,
  createsOnUpdate: true,
  returnsDeleted: true,
  columns: [
    text("Type", "spec.type"),
    text("Cluster-IP", "spec.clusterIP", NONE),
    text("External-IP", externalAddressOf, NONE),
    text(
      "Port(s)",
      ({ spec }) =>
        spec.ports?.map(({ port, nodePort, protocol }) => `${port}${nodePort ? `:${nodePort}` : ""}/${protocol}`),
      NONE,
    ),
    AGE,
    wide(selectorColumn("Selector", "spec.selector", true)),
  ],
  selectableFields: { "spec.clusterIP": ({ spec }) => spec.clusterIP, "spec.type": ({ spec }) => spec.type },
};

function addressesOf({ subsets = [] }: Endpoints): string {
  return firstFew(
    subsets.flatMap(({ addresses = [], ports }) =>
      (ports?.map(({ port }) => `:${port}`) ?? [""]).flatMap((port) => addresses.map(({ ip }) => ip + port)),
    ),
  );
}

export const endpointsBehaviour: Behaviour<Endpoints> = {
  validate({ subsets }, at) {
    at.child("subsets").each(subsets, (subset, at) => {
      if (!subset.addresses && !subset.notReadyAddresses)
        at.required("must specify `addresses` or `notReadyAddresses`");
      for (const list of ["addresses", "notReadyAddresses"] as const) {
        at.child(list).each(subset[list], ({ ip }, at) => isIP(ip) || at.child("ip").invalid(ip, BAD_IP));
      }
    });
  },
  createsOnUpdate: true,
  columns: [text("Endpoints", (each) => addressesOf(each) || (each.subsets ? "" : NONE)), AGE],
};

export const endpointSliceBehaviour: Behaviour<EndpointSlice> = {
  validate({ addressType, endpoints }, at, old) {
    if (at.child("addressType").present(addressType))
      at.child("addressType").oneOf(addressType, ["FQDN", "IPv4", "IPv6"]);
    at.child("endpoints").each(endpoints, ({ addresses }, at) =>
      at.child("addresses").present(addresses, "must contain at least 1 address"),
    );
    if (old) at.child("addressType").unchanged(addressType, old.addressType);
  },
  countsGenerations: true,
  columns: [
    text("AddressType", "addressType"),
    text("Ports", ({ ports }) => firstFew(ports?.map(({ port, name }) => port ?? (name || "*")) ?? []), UNSET),
    text("Endpoints", ({ endpoints }) => firstFew(endpoints?.flatMap(({ addresses }) => addresses) ?? []), UNSET),
    AGE,
  ],
};
