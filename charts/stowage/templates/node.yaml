{{- range $kind, $driver := .Values.drivers }}
{{- if $driver.enabled }}
{{- $kubelet := $.Values.kubeletDir }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $.Release.Name }}-{{ $kind }}-node
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "stowage.labels" $ | nindent 4 }}
  {{- include "stowage.keep" $ | nindent 2 }}
spec:
  # The new pod takes over first. It is not ready while the old one still serves a mount, so that one stays.
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  minReadySeconds: 10
  selector:
    matchLabels:
      {{- include "stowage.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $kind }}-node
  template:
    metadata:
      labels:
        {{- include "stowage.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $kind }}-node
    spec:
      serviceAccountName: {{ $.Release.Name }}-node
      # Ceph must see the node's address, and not one that a later pod could be given.
      hostNetwork: true
      # The mounts' clients outlive the pod, and ceph-fuse looks up the groups of each process that calls it.
      hostPID: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- include "stowage.placement" (list $ $.Values.node) | nindent 6 }}
      containers:
        - name: driver
          {{- include "stowage.image" $ | nindent 10 }}
          args:
            - csi
            - --driver={{ $kind }}
            - --drivername={{ $driver.name }}
            - --services=node
            - --nodeid=$(NODE_NAME)
            - --endpoint=unix://{{ $kubelet }}/plugins/{{ $driver.name }}/csi.sock
            - --registration-dir={{ $kubelet }}/plugins_registry
            - --node-cgroups=/node-cgroups
            - --take-over=/tmp/ready
            - --log-level={{ $.Values.logLevel }}
            {{- if not $.Values.fencing }}
            - --no-fencing
            {{- end }}
          env: [{name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          readinessProbe: {exec: {command: [test, -e, /tmp/ready]}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 1}
          securityContext: {privileged: true, runAsUser: 0}
          resources: {{ toJson $.Values.node.resources }}
          volumeMounts:
            - {name: plugins, mountPath: {{ $kubelet }}/plugins, mountPropagation: Bidirectional}
            - {name: pods, mountPath: {{ $kubelet }}/pods, mountPropagation: Bidirectional}
            - {name: registry, mountPath: {{ $kubelet }}/plugins_registry}
            - {name: state, mountPath: /run/stowage, mountPropagation: Bidirectional}
            - {name: dev, mountPath: /dev}
            - {name: cgroups, mountPath: /node-cgroups}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
            - {name: config, mountPath: /etc/ceph-csi-config, readOnly: true}
      volumes:
        - {name: plugins, hostPath: {path: {{ $kubelet }}/plugins, type: DirectoryOrCreate}}
        - {name: pods, hostPath: {path: {{ $kubelet }}/pods, type: DirectoryOrCreate}}
        - {name: registry, hostPath: {path: {{ $kubelet }}/plugins_registry, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /run/stowage, type: DirectoryOrCreate}}
        - {name: dev, hostPath: {path: /dev}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
        - {name: modules, hostPath: {path: /lib/modules}}
        - {name: config, configMap: {name: {{ $.Release.Name }}-config}}
{{- end }}
{{- end }}
