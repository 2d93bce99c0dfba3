import { groupKindOf, resourceOf } from "../../kube/kinds.js";
import type { Behaviour, Resource, ScalePaths } from "../resource.js";
import { RESOURCE_FACTS, type ResourceFacts, shapeNamed } from "../schema/facts.js";
import type { ObjectShape } from "../schema/shape.js";
import { autoscalerV1Behaviour, autoscalerV2Behaviour } from "./autoscaler.js";
import { claimBehaviour } from "./claim.js";
import { configMapBehaviour, secretBehaviour } from "./configuration.js";
import { attachmentBehaviour, attributesClassBehaviour, csiDriverBehaviour, csiNodeBehaviour } from "./csi.js";
import { definitionBehaviour } from "./definition.js";
import { eventBehaviour, NEWER_EVENTS, newerEventBehaviour } from "./event.js";
import { cronJobBehaviour, jobBehaviour } from "./job.js";
import { namespaceBehaviour } from "./namespace.js";
import { leaseBehaviour, nodeBehaviour } from "./node.js";
import { podBehaviour } from "./pod.js";
import { budgetBehaviour, limitRangeBehaviour, quotaBehaviour } from "./policy.js";
import * as replicated from "./replicated.js";
import { endpointSliceBehaviour, endpointsBehaviour, serviceBehaviour } from "./service.js";
import { statefulSetBehaviour } from "./stateful-set.js";
import { storageClassBehaviour } from "./storage-class.js";
import * as storedOnly from "./stored-only.js";
import { volumeBehaviour } from "./volume.js";

/** By kind, or by apiVersion and kind where versions differ. A kind that is not here is stored as it comes. */
const BEHAVIOURS: Record<string, object> = {
  PersistentVolumeClaim: claimBehaviour,
  PersistentVolume: volumeBehaviour,
  StorageClass: storageClassBehaviour,
  VolumeAttachment: attachmentBehaviour,
  VolumeAttributesClass: attributesClassBehaviour,
  CSIDriver: csiDriverBehaviour,
  CSINode: csiNodeBehaviour,
  CSIStorageCapacity: storedOnly.capacityBehaviour,
  Pod: podBehaviour,
  PodTemplate: storedOnly.podTemplateBehaviour,
  StatefulSet: statefulSetBehaviour,
  Deployment: replicated.deploymentBehaviour,
  ReplicaSet: replicated.replicaSetBehaviour,
  ReplicationController: replicated.replicationControllerBehaviour,
  DaemonSet: replicated.daemonSetBehaviour,
  ControllerRevision: replicated.revisionBehaviour,
  Job: jobBehaviour,
  CronJob: cronJobBehaviour,
  "autoscaling/v1 HorizontalPodAutoscaler": autoscalerV1Behaviour,
  HorizontalPodAutoscaler: autoscalerV2Behaviour,
  PodDisruptionBudget: budgetBehaviour,
  ResourceQuota: quotaBehaviour,
  LimitRange: limitRangeBehaviour,
  Service: serviceBehaviour,
  Endpoints: endpointsBehaviour,
  EndpointSlice: endpointSliceBehaviour,
  Ingress: storedOnly.ingressBehaviour,
  IngressClass: storedOnly.ingressClassBehaviour,
  NetworkPolicy: storedOnly.networkPolicyBehaviour,
  IPAddress: storedOnly.ipAddressBehaviour,
  ConfigMap: configMapBehaviour,
  Secret: secretBehaviour,
  Namespace: namespaceBehaviour,
  Node: nodeBehaviour,
  Lease: leaseBehaviour,
  Event: eventBehaviour,
  [`${NEWER_EVENTS} Event`]: newerEventBehaviour,
  CustomResourceDefinition: definitionBehaviour,
  ServiceAccount: storedOnly.serviceAccountBehaviour,
  Role: storedOnly.roleBehaviour,
  ClusterRole: storedOnly.roleBehaviour,
  RoleBinding: storedOnly.roleBindingBehaviour,
  ClusterRoleBinding: storedOnly.roleBindingBehaviour,
  PriorityClass: storedOnly.priorityClassBehaviour,
  RuntimeClass: storedOnly.runtimeClassBehaviour,
  MutatingWebhookConfiguration: storedOnly.webhooksBehaviour,
  ValidatingWebhookConfiguration: storedOnly.webhooksBehaviour,
  ValidatingAdmissionPolicy: storedOnly.admissionPolicyBehaviour,
  APIService: storedOnly.apiServiceBehaviour,
};

const REPLICAS: ScalePaths = {
  specReplicas: ["spec", "replicas"],
  statusReplicas: ["status", "replicas"],
  selector: ["spec", "selector"],
};

function resourceFrom(facts: ResourceFacts): Resource {
  const { apiVersion, kind, type, verbs, subresources } = facts;
  return {
    ...facts,
    collection: groupKindOf(facts) === "Event.events.k8s.io" ? "events" : resourceOf(facts),
    singular: kind.toLowerCase(),
    listKind: `${kind}List`,
    verbs: verbs.split(" "),
    scale: subresources.includes("scale") ? REPLICAS : undefined,
    get shape(): ObjectShape {
      return shapeNamed(type);
    },
    behaviour: (BEHAVIOURS[`${apiVersion} ${kind}`] ?? BEHAVIOURS[kind] ?? {}) as Behaviour,
    isCustom: false,
    deprecation:
      kind === "Endpoints" ? "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice" : undefined,
  };
}

export const BUILT_IN_RESOURCES: Resource[] = RESOURCE_FACTS.map(resourceFrom);
