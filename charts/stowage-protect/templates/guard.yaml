{{- if .Values.guard.enabled }}
{{- $name := printf "%s-guard" .Release.Name }}
{{- $here := .Release.Namespace }}
{{- $guard := .Values.guard }}
{{- $selector := include "protect.selector" (list . "guard") }}
{{- $rules := .Files.Get "guard-rules.yaml" | fromYaml }}
{{- $groups := concat $rules.toolGroups $guard.extraGroups }}
{{- $grants := list $rules.events (merge $rules.webhook (dict "resourceNames" (list $name))) }}
{{- range append $rules.read (dict "apiGroups" $groups "resources" (list "*")) }}
{{- $grants = append $grants (merge . (dict "verbs" (list "get" "list" "watch"))) }}
{{- end }}
{{- $users := $rules.systemUsers }}
{{- range $rules.systemAccounts }}
{{- $users = append $users (printf "system:serviceaccount:kube-system:%s" .) }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $here | quote }}
  labels: {{- include "protect.labels" . | nindent 4 }}
{{- include "protect.grant" (dict "root" . "account" $name "rules" $grants) }}
{{- if $guard.descriptions }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ $here | quote }}
  labels: {{- include "protect.labels" . | nindent 4 }}
data: {{ toJson $guard.descriptions }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $here | quote }}
  labels: {{- include "protect.labels" . | nindent 4 }}
spec:
  # Two requests that are harmless apart must come before the same process. An upgrade keeps the old one until the new is ready.
  replicas: 1
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
      annotations: {checksum/descriptions: {{ toJson $guard.descriptions | sha256sum | quote }}}
    spec:
      {{- include "protect.pod" (list . $name) | nindent 6 }}
      containers:
        - name: guard
          {{- include "protect.container" . | nindent 10 }}
          args:
            - guard
            - --mode={{ $guard.mode }}
            - --way-back-within={{ $guard.wayBackWithin }}
            - --webhook-configuration={{ $name }}
            - --own-namespace={{ $here }}
            {{- range $guard.skipUsers }}
            - {{ printf "--skip-user=%s" . | quote }}
            {{- end }}
            {{- range $file, $_ := $guard.descriptions }}
            - {{ printf "--describe=/descriptions/%s" $file | quote }}
            {{- end }}
            - --http-endpoint=:8080
            - --log-level={{ .Values.logLevel }}
          env: [{name: NODE_OPTIONS, value: "--max-old-space-size={{ int $guard.heapMegabytes }}"}]
          # Reading a large cluster keeps it busy, and that is no reason to restart it.
          livenessProbe: {httpGet: {path: /healthz, port: health}, initialDelaySeconds: 10, timeoutSeconds: 10, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: health}, periodSeconds: 5, timeoutSeconds: 5}
          resources: {{ toJson $guard.resources }}
      {{- if $guard.descriptions }}
          volumeMounts: [{name: descriptions, mountPath: /descriptions}]
      volumes: [{name: descriptions, configMap: {name: {{ $name }}}}]
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ $here | quote }}
  labels: {{- include "protect.labels" . | nindent 4 }}
spec:
  selector: {{- $selector | nindent 4 }}
  ports: [{name: webhook, port: 443, targetPort: webhook}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "protect.labels" . | nindent 4 }}
webhooks:
  {{- range $webhook := list "data" "repairs" }}
  - name: {{ $webhook }}.guard.stowage
    admissionReviewVersions: [v1]
    # It records events, though not for a dry run.
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: {{ $guard.timeoutSeconds }}
    # The pod adds its own certificate to the caBundle.
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ $here | quote }}, path: /validate}
    {{- if eq $webhook "repairs" }}
    # The saves of a repair's journal, in whichever namespace, tell the guard who is running one.
    objectSelector:
      matchExpressions: [{key: fix.stowage/journal, operator: Exists}]
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE]}
    {{- else }}
    objectSelector:
      matchExpressions: [{key: fix.stowage/journal, operator: DoesNotExist}]
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ prepend $guard.skipNamespaces $here | toJson }}}
    rules:
      # Anything can own a claim.
      - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [DELETE]}
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [persistentvolumes, persistentvolumeclaims, pods, pods/eviction, replicationcontrollers, replicationcontrollers/scale]
        operations: [CREATE, UPDATE]
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces, nodes, services, configmaps, secrets], operations: [UPDATE]}
      - {apiGroups: [apiextensions.k8s.io], apiVersions: [v1], resources: [customresourcedefinitions], operations: [UPDATE]}
      - apiGroups: {{ concat (list "apps" "batch" "autoscaling" "snapshot.storage.k8s.io") $groups | toJson }}
        apiVersions: ["*"]
        resources: ["*", "*/scale"]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: not-kubernetes
        expression: >-
          !(request.userInfo.username in {{ toJson $users }}) &&
          !(has(request.userInfo.groups) && "system:nodes" in request.userInfo.groups) &&
          !request.userInfo.username.startsWith("system:serviceaccount:{{ $here }}:")
      - name: may-bear-on-data
        expression: >-
          !(request.resource.resource in ["events", "leases", "endpoints", "endpointslices"]) &&
          (request.resource.resource != "secrets" ||
          {{ $guard.secrets }} && !(has(oldObject.type) && oldObject.type == "helm.sh/release.v1"))
    {{- end }}
  {{- end }}
{{- end }}
