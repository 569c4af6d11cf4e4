apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tutti.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tutti.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if not (include "tutti.config" . | fromYaml).leaderElection.leaderElect }}
  # With no Lease, the old pod must end before the new one starts.
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels: {{- include "tutti.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tutti.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ include "tutti.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "tutti.name" . }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "tutti.selector" . | nindent 20 }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: tutti
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config=/etc/tutti/config.yaml
            - --secure-port={{ .Values.port }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: https
              containerPort: {{ .Values.port }}
          startupProbe:
            httpGet: { path: /livez, port: https, scheme: HTTPS }
            periodSeconds: 2
            timeoutSeconds: 15
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /livez, port: https, scheme: HTTPS }
            timeoutSeconds: 15
            failureThreshold: 8
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            timeoutSeconds: 15
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/tutti
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: {{ include "tutti.name" . }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "tutti.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tutti.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "tutti.selector" . | nindent 6 }}
{{- end }}
