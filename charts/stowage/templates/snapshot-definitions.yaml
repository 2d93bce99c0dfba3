{{- /* Most clusters have these already, and Helm 4 refuses to install a definition in crds/ over another's. */}}
{{- if not (.Capabilities.APIVersions.Has "snapshot.storage.k8s.io/v1/VolumeSnapshot") }}
{{ .Files.Get "snapshot-definitions.yaml" }}
{{- end }}
