image:
  # Build the Dockerfile and push it to a registry that the cluster can reach.
  repository: tutti
  # Defaults to the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# Pods choose tutti with spec.schedulerName.
schedulerName: tutti
# The args of the Tutti plugin, such as {packing: true}.
settings: {}
# The rest of the profile: its `plugins`, and the args of kube-scheduler's own.
plugins: {}
pluginConfig: []
# Merged over the KubeSchedulerConfiguration. A list of `profiles` here replaces the four values above.
config:
  clientConnection:
    qps: 500
    burst: 1000
extraArgs: []

port: 10259

hami:
  # Lets tutti patch nodes, which only HAMi's lock needs.
  nodeLock: true

serviceMonitor:
  # Needs the Prometheus operator.
  enabled: false
  interval: 30s
  labels: {}
dashboard:
  # A ConfigMap that Grafana's sidecar finds by these labels.
  enabled: false
  labels:
    grafana_dashboard: '1'

alerts:
  # A PrometheusRule. Needs the Prometheus operator.
  enabled: false
  labels: {}
  # How long a job may wait before TuttiJobWaitsLong fires.
  longWaitSeconds: 21600

flowSchema:
  # Gives tutti's calls the priority levels that kube-scheduler's have.
  enabled: false

metrics:
  # Who may read /metrics, such as [{kind: ServiceAccount, name: prometheus, namespace: monitoring}].
  readers: []

resources:
  requests:
    cpu: 500m
    memory: 512Mi
priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations: []
# By default the replicas prefer different nodes.
affinity: {}
podAnnotations: {}
