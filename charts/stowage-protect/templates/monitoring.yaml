{{- if .Values.prometheusOperator.enabled }}
{{- $labels := merge (include "protect.labels" . | fromYaml) .Values.prometheusOperator.labels }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {{- include "protect.labels" . | nindent 6 }}
  # The label "namespace" must stay the claim's, and not become that of the pod which reports it.
  podMetricsEndpoints: [{port: health, honorLabels: true}]
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $labels }}
spec:
  {{- $groups := (.Files.Get "monitoring/alerts.yaml" | fromYaml).groups }}
  {{- if .Values.guard.enabled }}
  {{- $groups = concat $groups (.Files.Get "monitoring/guard-alerts.yaml" | fromYaml).groups }}
  {{- end }}
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
