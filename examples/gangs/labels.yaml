# An elastic gang: the minimum of two starts, and the third member waits for room.
# Run: tutti simulate examples/gangs/labels.yaml
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  allocatable: { cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
status:
  allocatable: { cpu: '32', memory: 256Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 3
  completions: 3
  template:
    metadata:
      labels:
        pod-group.scheduling.sigs.k8s.io/name: train
        pod-group.scheduling.sigs.k8s.io/min-available: '2'
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: { nvidia.com/gpu: '8' }
