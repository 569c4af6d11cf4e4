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
# Merged over the KubeSchedulerConfiguration. A list of `profiles` here replaces the two values above.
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
