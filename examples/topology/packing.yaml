# Four members with two GPUs each fill one node, and leave the other two whole.
# Run: tutti simulate examples/topology/packing.yaml
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-2
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-3
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      labels:
        kueue.x-k8s.io/pod-group-name: train
      annotations:
        kueue.x-k8s.io/pod-group-total-count: '4'
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: { nvidia.com/gpu: '2' }
