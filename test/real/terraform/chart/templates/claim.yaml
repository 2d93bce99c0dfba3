apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {note: {{ .Values.note | quote }}}
{{- if .Values.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}-{{ .Values.claim }}
  {{- if .Values.keep }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
spec: {storageClassName: {{ .Values.class }}, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
