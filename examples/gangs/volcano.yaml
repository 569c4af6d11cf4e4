# A server and two workers start together, each role at its minimum.
# Run: tutti simulate examples/gangs/volcano.yaml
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
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: train
spec:
  minMember: 3
  minTaskMember: { server: 1, worker: 2 }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: server
spec:
  parallelism: 1
  completions: 1
  template:
    metadata:
      annotations:
        scheduling.k8s.io/group-name: train
        volcano.sh/task-spec: server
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
      annotations:
        scheduling.k8s.io/group-name: train
        volcano.sh/task-spec: worker
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: { nvidia.com/gpu: '8' }
