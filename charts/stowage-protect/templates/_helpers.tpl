{{- define "protect.labels" -}}
app.kubernetes.io/name: stowage-protect
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "protect.selector" -}}
{{ include "protect.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* A role and its binding. Takes a dict of root, account, rules, and optionally namespace and suffix. */}}
{{- define "protect.grant" }}
{{- $kind := ternary "Role" "ClusterRole" (hasKey . "namespace") }}
{{- $name := printf "%s%s" .account (.suffix | default "") }}
{{- range $object := list $kind (printf "%sBinding" $kind) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  name: {{ $name }}
  {{- with $.namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels: {{- include "protect.labels" $.root | nindent 4 }}
{{- if eq $object $kind }}
rules: {{- toYaml $.rules | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $.account }}, namespace: {{ $.root.Release.Namespace | quote }}}]
{{- end }}
{{- end }}
{{- end }}

{{/* What the pods have in common. Takes (list $ ACCOUNT). */}}
{{- define "protect.pod" -}}
{{- $values := (first .).Values -}}
serviceAccountName: {{ last . }}
priorityClassName: {{ $values.priorityClassName | quote }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
{{- end }}

{{- define "protect.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
ports: [{name: health, containerPort: 8080}, {name: webhook, containerPort: 8443}]
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}
