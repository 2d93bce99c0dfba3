apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fences.csi.stowage
spec:
  group: csi.stowage
  scope: Cluster
  names: {kind: Fence, plural: fences, singular: fence}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Node, type: string, jsonPath: .spec.node}
        - {name: Network, type: string, jsonPath: .spec.cidr}
        - {name: In force, type: boolean, jsonPath: .spec.inForce}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          description: An entry that Stowage made in Ceph's blocklist. Deleting the record leaves the entry; use `stowage fence lift`.
          required: [spec]
          properties:
            spec:
              type: object
              # Helm never upgrades a definition, so later versions need room for their fields.
              x-kubernetes-preserve-unknown-fields: true
              required: [driver, clusterID, fsid, cidr, list]
              properties:
                driver: {type: string}
                clusterID: {type: string}
                fsid: {type: string}
                cidr: {type: string}
                node: {type: string, description: Absent for a fence that was asked for through CSI-Addons.}
                bootIDs: {type: array, items: {type: string}, description: The boots whose clients are shut out.}
                secretRef: {type: object, properties: {name: {type: string}, namespace: {type: string}}}
                list: {type: string, enum: [address, range]}
                until: {type: string, description: The entry's expiry as Ceph gave it back.}
                inForce: {type: boolean, description: Every OSD that was up knows of the entry.}
                forceLift: {type: boolean, description: An administrator vouches that the fenced clients are gone.}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                liftingUntil: {type: string, format: date-time}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cephclients.csi.stowage
spec:
  group: csi.stowage
  scope: Cluster
  names: {kind: CephClient, plural: cephclients, singular: cephclient}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Addresses, type: string, jsonPath: .spec.addresses}
        - {name: Boot, type: string, jsonPath: .spec.bootID}
      schema:
        openAPIV3Schema:
          type: object
          description: Where Ceph sees a node, as its plugin last reported.
          required: [spec]
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required: [driver, node, bootID, addresses]
              properties:
                driver: {type: string}
                node: {type: string}
                bootID: {type: string}
                addresses: {type: object, additionalProperties: {type: string}, description: By cluster ID.}
                otherAddresses: {type: object, additionalProperties: {type: array, items: {type: string}}}
