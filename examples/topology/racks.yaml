# eval requires a rack and takes b, the tightest that holds it. train prefers one, and spans a and c.
# Run: tutti simulate examples/topology/racks.yaml
apiVersion: v1
kind: Node
metadata:
  name: a1
  labels: { rack: a }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: a2
  labels: { rack: a }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: a3
  labels: { rack: a }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels: { rack: b }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: b2
  labels: { rack: b }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: c1
  labels: { rack: c }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: eval
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      labels:
        kueue.x-k8s.io/pod-group-name: eval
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
        kueue.x-k8s.io/podset-preferred-topology: rack
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: { nvidia.com/gpu: '8' }
