# Both members start together in rack b, the only rack that holds them.
# Run: tutti simulate examples/gangs/kueue.yaml
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels: { rack: a }
status:
  allocatable: { cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
  labels: { rack: b }
status:
  allocatable: { cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-3
  labels: { rack: b }
status:
  allocatable: { cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      labels:
        kueue.x-k8s.io/pod-group-name: train
      annotations:
        kueue.x-k8s.io/pod-group-total-count: '2'
        kueue.x-k8s.io/podset-required-topology: rack
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: { nvidia.com/gpu: '8' }
