# Two linked gangs, declared by annotations alone. All four pods start together.
# Run: tutti simulate examples/gangs/koordinator.yaml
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
  name: learners
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: learners
        gang.scheduling.koordinator.sh/min-available: '2'
        gang.scheduling.koordinator.sh/groups: '["default/learners", "default/actors"]'
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: { nvidia.com/gpu: '8' }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: actors
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: actors
        gang.scheduling.koordinator.sh/min-available: '2'
        gang.scheduling.koordinator.sh/groups: '["default/learners", "default/actors"]'
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            requests: { cpu: '4' }
