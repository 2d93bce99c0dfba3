{{- $rules := .Files.Get "rules.yaml" | fromYaml }}
{{- $here := .Release.Namespace }}
{{- range $account := compact (list "controller" "node" (ternary "" "cluster" (empty .Values.clusterControllers))) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $.Release.Name }}-{{ $account }}
  namespace: {{ $here | quote }}
  labels: {{- include "stowage.labels" $ | nindent 4 }}
  {{- if eq $account "node" }}
  {{- include "stowage.keep" $ | nindent 2 }}
  {{- end }}
{{- end }}

{{- include "stowage.grant" (dict "root" $ "account" "controller" "rules" (concat $rules.controller (ternary $rules.secrets list .Values.secrets.allNamespaces))) }}
{{- include "stowage.grant" (dict "root" $ "account" "controller" "rules" $rules.leases "namespace" $here) }}
{{- $secretNamespaces := append .Values.secrets.namespaces $here }}
{{- include "stowage.grant" (dict "root" $ "account" "node" "rules" $rules.node "keep" true) }}

{{- /* The Secrets that the config file names are granted one by one. */}}
{{- $granted := dict }}
{{- range $cluster := .Values.clusters }}
{{- range $section := compact (list $cluster.rbd $cluster.cephFS $cluster.cephfs) }}
{{- range $field, $ref := $section }}
{{- if and (hasSuffix "SecretRef" $field) $ref (or $ref.name $ref.secretName) }}
{{- $account := ternary "node" "controller" (eq $field "nodeStageSecretRef") }}
{{- $key := printf "%s/%s" $account (or $ref.namespace $ref.secretNamespace) }}
{{- $_ := set $granted $key (append (get $granted $key | default list) (or $ref.name $ref.secretName) | uniq) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- range $key, $names := $granted }}
{{- $rule := merge (dict "resourceNames" $names) (first $rules.secrets) }}
{{- include "stowage.grant" (dict "root" $ "account" (dir $key) "suffix" "-config" "rules" (list $rule) "namespace" (base $key) "keep" (eq (dir $key) "node")) }}
{{- end }}
{{- range uniq $secretNamespaces }}
{{- include "stowage.grant" (dict "root" $ "account" "controller" "suffix" "-secrets" "rules" $rules.secrets "namespace" .) }}
{{- end }}

{{- with .Values.clusterControllers }}
{{- $wanted := $rules.events }}
{{- range . }}
{{- $wanted = concat $wanted (required (printf "clusterControllers: %q is not one of %s" . (keys $rules.cluster | sortAlpha | join ", ")) (get $rules.cluster .)) }}
{{- end }}
{{- include "stowage.grant" (dict "root" $ "account" "cluster" "rules" (uniq $wanted)) }}
{{- include "stowage.grant" (dict "root" $ "account" "cluster" "rules" $rules.leases "namespace" $here) }}
{{- end }}
