# Two subgroups start together, each at its minimum.
# Run: tutti simulate examples/gangs/kai.yaml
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
apiVersion: scheduling.run.ai/v2alpha2
kind: PodGroup
metadata:
  name: serve
spec:
  minMember: 3
  subGroups:
    - { name: prefill, minMember: 1 }
    - { name: decode, minMember: 2 }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: prefill
spec:
  parallelism: 1
  completions: 1
  template:
    metadata:
      labels:
        kai.scheduler/subgroup-name: prefill
      annotations:
        pod-group-name: serve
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
  name: decode
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      labels:
        kai.scheduler/subgroup-name: decode
      annotations:
        pod-group-name: serve
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: { nvidia.com/gpu: '4' }
