# urgent needs two whole nodes. One is idle, and elastic can spare the members on another, so rigid is left alone.
apiVersion: v1
kind: Node
metadata: { name: gpu-1 }
status:
  allocatable: { cpu: 64, memory: 256Gi, pods: 110, nvidia.com/gpu: 8 }
---
apiVersion: v1
kind: Node
metadata: { name: gpu-2 }
status:
  allocatable: { cpu: 64, memory: 256Gi, pods: 110, nvidia.com/gpu: 8 }
---
apiVersion: v1
kind: Node
metadata: { name: gpu-3 }
status:
  allocatable: { cpu: 64, memory: 256Gi, pods: 110, nvidia.com/gpu: 8 }
---
apiVersion: v1
kind: Node
metadata: { name: gpu-4 }
status:
  allocatable: { cpu: 64, memory: 256Gi, pods: 110, nvidia.com/gpu: 8 }
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: { name: high }
value: 1000
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: rigid }
spec: { minMember: 2 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: rigid }
spec:
  parallelism: 2
  template:
    metadata:
      annotations: { scheduling.k8s.io/group-name: rigid }
    spec:
      nodeName: gpu-1
      restartPolicy: Never
      containers:
        - { name: main, image: trainer, resources: { limits: { nvidia.com/gpu: 4 } } }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: elastic }
spec: { minMember: 1 }
---
apiVersion: v1
kind: Pod
metadata:
  name: elastic-0
  annotations: { scheduling.k8s.io/group-name: elastic }
spec:
  nodeName: gpu-2
  containers:
    - { name: main, image: trainer, resources: { limits: { nvidia.com/gpu: 8 } } }
---
apiVersion: v1
kind: Pod
metadata:
  name: elastic-1
  annotations: { scheduling.k8s.io/group-name: elastic }
spec:
  nodeName: gpu-3
  containers:
    - { name: main, image: trainer, resources: { limits: { nvidia.com/gpu: 8 } } }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: urgent }
spec: { minMember: 2 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: urgent }
spec:
  parallelism: 2
  template:
    metadata:
      annotations: { scheduling.k8s.io/group-name: urgent }
    spec:
      priorityClassName: high
      restartPolicy: Never
      containers:
        - { name: main, image: trainer, resources: { limits: { nvidia.com/gpu: 8 } } }
