apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "stowage.labels" . | nindent 4 }}
  {{- include "stowage.keep" . | nindent 2 }}
data:
  config.json: {{ toPrettyJson .Values.clusters | quote }}
{{- range .Values.drivers }}
{{- if .enabled }}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: {{ .name | quote }}
  labels: {{- include "stowage.labels" $ | nindent 4 }}
  {{- include "stowage.keep" $ | nindent 2 }}
spec:
  # Ceph has nothing to attach, but the fence is raised when a volume is detached.
  attachRequired: true
  fsGroupPolicy: File
  volumeLifecycleModes: [Persistent]
{{- end }}
{{- end }}
