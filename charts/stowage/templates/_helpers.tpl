{{- define "stowage.labels" -}}
app.kubernetes.io/name: stowage
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* What mounted volumes depend on stays when the release is removed, or a driver is disabled. */}}
{{- define "stowage.keep" -}}
annotations:
  helm.sh/resource-policy: keep
{{- end }}

{{- define "stowage.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end }}

{{- define "stowage.unprivileged" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "stowage.probes" -}}
ports: [{name: health, containerPort: 8080}]
startupProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 100}
livenessProbe: {httpGet: {path: /healthz, port: health}, timeoutSeconds: 5}
readinessProbe: {httpGet: {path: /readyz, port: health}, timeoutSeconds: 5}
{{- end }}

{{/* Takes (list $ VALUES). */}}
{{- define "stowage.placement" -}}
{{- $values := index . 1 -}}
priorityClassName: {{ $values.priorityClassName | quote }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
imagePullSecrets: {{ toJson (first .).Values.imagePullSecrets }}
{{- end }}

{{/* Takes (list $ COMPONENT). A standby is of use only on another node than the one that dies. */}}
{{- define "stowage.spread" -}}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels:
              {{- include "stowage.labels" (first .) | nindent 14 }}
              app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* A role and its binding. Takes a dict of root, account, rules, and optionally namespace, suffix and keep. */}}
{{- define "stowage.grant" }}
{{- $release := .root.Release }}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
{{- $name := printf "%s-%s%s" $release.Name .account (.suffix | default "") }}
{{- range $object := list $kind (printf "%sBinding" $kind) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  name: {{ $name }}
  {{- with $.namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "stowage.labels" $.root | nindent 4 }}
  {{- if $.keep }}
  {{- include "stowage.keep" $.root | nindent 2 }}
  {{- end }}
{{- if eq $object $kind }}
rules: {{- toYaml $.rules | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $release.Name }}-{{ $.account }}, namespace: {{ $release.Namespace | quote }}}]
{{- end }}
{{- end }}
{{- end }}
