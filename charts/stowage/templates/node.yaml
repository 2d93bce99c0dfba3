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
  # The clients of the node's mounts run in this pod, so it is replaced only by hand, after a drain.
  updateStrategy: {type: OnDelete}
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
      dnsPolicy: ClusterFirstWithHostNet
      {{- include "stowage.placement" (list $ $.Values.node) | nindent 6 }}
      containers:
        - name: driver
          {{- include "stowage.image" $ | nindent 10 }}
          # The loop restarts the driver without ending the container, and the mounts with it. Hence no probe either.
          command:
            - tini
            - -g
            - --
            - sh
            - -c
            - while :; do stowage "$@"; sleep 1; done
            - sh
          args:
            - csi
            - --driver={{ $kind }}
            - --drivername={{ $driver.name }}
            - --services=node
            - --nodeid=$(NODE_NAME)
            - --endpoint=unix://{{ $kubelet }}/plugins/{{ $driver.name }}/csi.sock
            - --registration-dir={{ $kubelet }}/plugins_registry
            - --log-level={{ $.Values.logLevel }}
            {{- if not $.Values.fencing }}
            - --no-fencing
            {{- end }}
          env: [{name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          securityContext: {privileged: true, runAsUser: 0}
          resources: {{ toJson $.Values.node.resources }}
          volumeMounts:
            - {name: plugins, mountPath: {{ $kubelet }}/plugins, mountPropagation: Bidirectional}
            - {name: pods, mountPath: {{ $kubelet }}/pods, mountPropagation: Bidirectional}
            - {name: registry, mountPath: {{ $kubelet }}/plugins_registry}
            - {name: state, mountPath: /run/stowage, mountPropagation: Bidirectional}
            - {name: dev, mountPath: /dev}
            - {name: modules, mountPath: /lib/modules, readOnly: true}
            - {name: config, mountPath: /etc/ceph-csi-config, readOnly: true}
      volumes:
        - {name: plugins, hostPath: {path: {{ $kubelet }}/plugins, type: DirectoryOrCreate}}
        - {name: pods, hostPath: {path: {{ $kubelet }}/pods, type: DirectoryOrCreate}}
        - {name: registry, hostPath: {path: {{ $kubelet }}/plugins_registry, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /run/stowage, type: DirectoryOrCreate}}
        - {name: dev, hostPath: {path: /dev}}
        - {name: modules, hostPath: {path: /lib/modules}}
        - {name: config, configMap: {name: {{ $.Release.Name }}-config}}
{{- end }}
{{- end }}
