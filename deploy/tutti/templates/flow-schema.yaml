{{- if (.Values.flowSchema).enabled }}
{{- $lease := dict "verbs" (list "get" "create" "update") "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "namespaces" (list "*") }}
{{- $rest := dict "verbs" (list "*") "apiGroups" (list "*") "resources" (list "*") "namespaces" (list "*") "clusterScope" true }}
{{- range $level, $schema := dict "leader-election" (list 200 $lease) "workload-high" (list 800 $rest) }}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $.Release.Namespace }}.{{ include "tutti.name" $ }}.{{ $level }}
  labels: {{- include "tutti.labels" $ | nindent 4 }}
spec:
  matchingPrecedence: {{ first $schema }}
  priorityLevelConfiguration:
    name: {{ $level }}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: {{ include "tutti.name" $ }}
            namespace: {{ $.Release.Namespace | quote }}
      resourceRules:
        - {{ last $schema | toJson }}
{{- end }}
{{- end }}
