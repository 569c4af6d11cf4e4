apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tutti.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tutti.labels" . | nindent 4 }}
data:
  config.yaml: |
    {{- include "tutti.config" . | nindent 4 }}
