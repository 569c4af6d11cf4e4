{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tutti.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tutti.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "tutti.selector" . | nindent 4 }}
  ports:
    - name: https
      port: {{ .Values.port }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "tutti.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tutti.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "tutti.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      interval: {{ .Values.serviceMonitor.interval }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      # Each replica signs its own certificate.
      tlsConfig:
        insecureSkipVerify: true
{{- end }}
{{- with .Values.metrics.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tutti.clusterName" $ }}:metrics
  labels: {{- include "tutti.labels" $ | nindent 4 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "tutti.clusterName" $ }}:metrics
  labels: {{- include "tutti.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "tutti.clusterName" $ }}:metrics
subjects: {{- toYaml . | nindent 2 }}
{{- end }}
