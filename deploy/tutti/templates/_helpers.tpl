{{- define "tutti.name" -}}
{{- ternary .Release.Name (printf "%s-tutti" .Release.Name) (contains "tutti" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* Objects outside the release's namespace carry it in their name, so that two releases never clash. */}}
{{- define "tutti.clusterName" -}}
{{ .Release.Namespace }}:{{ include "tutti.name" . }}
{{- end }}

{{- define "tutti.selector" -}}
app.kubernetes.io/name: tutti
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tutti.labels" -}}
{{ include "tutti.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "tutti.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "tutti.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- define "tutti.config" -}}
{{- $plugin := dict "name" "Tutti" "args" .Values.settings -}}
{{- $profile := dict "schedulerName" .Values.schedulerName "pluginConfig" (prepend (.Values.pluginConfig | default list) $plugin) -}}
{{- with .Values.plugins }}{{ $_ := set $profile "plugins" . }}{{ end -}}
{{- $config := dict
  "apiVersion" "kubescheduler.config.k8s.io/v1"
  "kind" "KubeSchedulerConfiguration"
  "leaderElection" (dict "leaderElect" true "resourceNamespace" .Release.Namespace "resourceName" (include "tutti.name" .))
  "profiles" (list $profile)
-}}
{{- $config = mergeOverwrite $config (deepCopy (.Values.config | default dict)) -}}
{{- if and (not $config.leaderElection.leaderElect) (gt (int .Values.replicas) 1) -}}
{{- fail "several replicas need leader election: set replicas to 1, or leave config.leaderElection.leaderElect on" -}}
{{- end -}}
{{- toYaml $config -}}
{{- end }}
