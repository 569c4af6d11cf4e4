# An application's two task groups start together.
# Run: tutti simulate examples/gangs/yunikorn.yaml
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
  name: head
spec:
  parallelism: 1
  completions: 1
  template:
    metadata:
      labels:
        yunikorn.apache.org/app-id: train
      annotations:
        yunikorn.apache.org/task-group-name: head
        yunikorn.apache.org/task-groups: |
          [{"name": "head", "minMember": 1, "minResource": {"cpu": "4"}},
           {"name": "worker", "minMember": 2, "minResource": {"nvidia.com/gpu": "8"}}]
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: '4' }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: worker
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      labels:
        yunikorn.apache.org/app-id: train
      annotations:
        yunikorn.apache.org/task-group-name: worker
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: { nvidia.com/gpu: '8' }
