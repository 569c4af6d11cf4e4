{{- $lease := (include "tutti.config" . | fromYaml).leaderElection -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "tutti.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tutti.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tutti.clusterName" . }}
  labels: {{- include "tutti.labels" . | nindent 4 }}
rules:
  # What tutti watches.
  - apiGroups: ['']
    resources: [pods, nodes, namespaces, services, replicationcontrollers, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims, devicetaintrules]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses, podgroups]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.sigs.k8s.io, scheduling.x-k8s.io]
    resources: [podgroups, elasticquotas]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups, queues]
    verbs: [get, list, watch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io, kai.scheduler]
    resources: [topologies]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.koordinator.sh]
    resources: [clusternetworktopologies, devices]
    verbs: [get, list, watch]

  # Binding, preemption and rollback, and patches that lift Volcano's gate or set HAMi's label.
  - apiGroups: ['']
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: ['']
    resources: [pods]
    verbs: [delete, patch]
  {{- if dig "nodeLock" true (.Values.hami | default dict) }}

  # HAMi's lock is an annotation on the node.
  - apiGroups: ['']
    resources: [nodes]
    verbs: [patch]
  {{- end }}

  # Volumes and devices.
  - apiGroups: ['']
    resources: [persistentvolumes, persistentvolumeclaims]
    verbs: [update]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaims/status]
    verbs: [update]
  # From Kubernetes 1.36, a status write that allocates or reserves a claim is checked against this too.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/binding]
    verbs: [update, patch]
  # The claim of a pod whose extended resources a DeviceClass serves.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create, delete]

  # Reports. Some PodGroup definitions have no status subresource.
  - apiGroups: ['']
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [scheduling.k8s.io, scheduling.sigs.k8s.io, scheduling.x-k8s.io, scheduling.volcano.sh, scheduling.run.ai]
    resources: [podgroups, podgroups/status]
    verbs: [patch]

  # Volcano's `root` and `default` queues.
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [create]
  # Their `status.allocated`.
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues/status]
    verbs: [patch]

  # Checking who reads /metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "tutti.clusterName" . }}
  labels: {{- include "tutti.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "tutti.clusterName" . }}
{{ include "tutti.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "tutti.clusterName" . }}:lease
  namespace: {{ $lease.resourceNamespace | quote }}
  labels: {{- include "tutti.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $lease.resourceName | quote }}]
    verbs: [get, update]
  # The queues' past use, under `usageHalfLife`.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [{{ printf "%s-usage" $lease.resourceName | quote }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "tutti.clusterName" . }}:lease
  namespace: {{ $lease.resourceNamespace | quote }}
  labels: {{- include "tutti.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "tutti.clusterName" . }}:lease
{{ include "tutti.subjects" . }}
---
# The cluster's authority for client certificates.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "tutti.clusterName" . }}:authentication
  namespace: kube-system
  labels: {{- include "tutti.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
{{ include "tutti.subjects" . }}
