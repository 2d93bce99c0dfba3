# They are rendered only while the cluster lacks them. Removing one would delete every snapshot, so no tool may.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshotclasses.snapshot.storage.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, an independent definition of the published v1 API
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: snapshot.storage.k8s.io
  scope: Cluster
  names: {kind: VolumeSnapshotClass, plural: volumesnapshotclasses, singular: volumesnapshotclass, shortNames: [vsclass, vsclasses]}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Driver, type: string, jsonPath: .driver}
        - {name: DeletionPolicy, type: string, jsonPath: .deletionPolicy}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [driver, deletionPolicy]
          properties:
            driver: {type: string}
            deletionPolicy: {type: string, enum: [Delete, Retain]}
            parameters: {type: object, additionalProperties: {type: string}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshots.snapshot.storage.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, an independent definition of the published v1 API
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: snapshot.storage.k8s.io
  scope: Namespaced
  names: {kind: VolumeSnapshot, plural: volumesnapshots, singular: volumesnapshot, shortNames: [vs]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: ReadyToUse, type: boolean, jsonPath: .status.readyToUse}
        - {name: SourcePVC, type: string, jsonPath: .spec.source.persistentVolumeClaimName}
        - {name: SourceSnapshotContent, type: string, jsonPath: .spec.source.volumeSnapshotContentName}
        - {name: RestoreSize, type: string, jsonPath: .status.restoreSize}
        - {name: SnapshotClass, type: string, jsonPath: .spec.volumeSnapshotClassName}
        - {name: SnapshotContent, type: string, jsonPath: .status.boundVolumeSnapshotContentName}
        - {name: CreationTime, type: date, jsonPath: .status.creationTime}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [source]
              properties:
                source:
                  type: object
                  properties:
                    persistentVolumeClaimName: {type: string}
                    volumeSnapshotContentName: {type: string}
                  x-kubernetes-validations:
                    - rule: has(self.persistentVolumeClaimName) != has(self.volumeSnapshotContentName)
                      message: exactly one of persistentVolumeClaimName and volumeSnapshotContentName must be set
                    - {rule: self == oldSelf, message: the source is immutable}
                volumeSnapshotClassName: {type: string, minLength: 1}
            status:
              type: object
              properties:
                boundVolumeSnapshotContentName: {type: string}
                creationTime: {type: string, format: date-time}
                readyToUse: {type: boolean}
                restoreSize: {x-kubernetes-int-or-string: true}
                volumeGroupSnapshotName: {type: string}
                error: {type: object, properties: {message: {type: string}, time: {type: string, format: date-time}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: volumesnapshotcontents.snapshot.storage.k8s.io
  annotations:
    api-approved.kubernetes.io: unapproved, an independent definition of the published v1 API
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: snapshot.storage.k8s.io
  scope: Cluster
  names: {kind: VolumeSnapshotContent, plural: volumesnapshotcontents, singular: volumesnapshotcontent, shortNames: [vsc, vscs]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: ReadyToUse, type: boolean, jsonPath: .status.readyToUse}
        - {name: RestoreSize, type: integer, jsonPath: .status.restoreSize}
        - {name: DeletionPolicy, type: string, jsonPath: .spec.deletionPolicy}
        - {name: Driver, type: string, jsonPath: .spec.driver}
        - {name: VolumeSnapshotClass, type: string, jsonPath: .spec.volumeSnapshotClassName}
        - {name: VolumeSnapshot, type: string, jsonPath: .spec.volumeSnapshotRef.name}
        - {name: VolumeSnapshotNamespace, type: string, jsonPath: .spec.volumeSnapshotRef.namespace}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [driver, deletionPolicy, source, volumeSnapshotRef]
              properties:
                driver: {type: string}
                deletionPolicy: {type: string, enum: [Delete, Retain]}
                source:
                  type: object
                  properties:
                    volumeHandle: {type: string}
                    snapshotHandle: {type: string}
                  x-kubernetes-validations:
                    - rule: has(self.volumeHandle) != has(self.snapshotHandle)
                      message: exactly one of volumeHandle and snapshotHandle must be set
                    - {rule: self == oldSelf, message: the source is immutable}
                sourceVolumeMode: {type: string}
                volumeSnapshotClassName: {type: string}
                volumeSnapshotRef:
                  type: object
                  required: [name, namespace]
                  properties:
                    apiVersion: {type: string}
                    kind: {type: string}
                    namespace: {type: string}
                    name: {type: string}
                    uid: {type: string}
                    resourceVersion: {type: string}
                    fieldPath: {type: string}
            status:
              type: object
              properties:
                snapshotHandle: {type: string}
                creationTime: {type: integer, format: int64}
                readyToUse: {type: boolean}
                restoreSize: {type: integer, format: int64, minimum: 0}
                volumeGroupSnapshotHandle: {type: string}
                error: {type: object, properties: {message: {type: string}, time: {type: string, format: date-time}}}
