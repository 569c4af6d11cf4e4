{{- /* An upgrade with --reuse-values may lack these keys, so their defaults are here too. */ -}}
{{- if (.Values.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tutti.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tutti.labels" . | nindent 4 }}
    {{- with .Values.dashboard.labels | default (dict "grafana_dashboard" "1") }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  tutti.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- if (.Values.alerts).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "tutti.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tutti.labels" . | nindent 4 }}
    {{- with .Values.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $wait := .Values.alerts.longWaitSeconds | default 21600 | int64 | toString }}
  {{- .Files.Get "files/alerts.yaml" | replace "> 21600" (print "> " $wait) | nindent 2 }}
{{- end }}
