# Three teams each want all 16 GPUs. research and product divide them 1 to 3, and within research interns are capped.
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
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: { name: research }
spec: { weight: 1 }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: { name: product }
spec: { weight: 3 }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: { name: staff }
spec: { parent: research }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: { name: interns }
spec: { parent: research, capability: { nvidia.com/gpu: 1 } }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: ranker }
spec: { queue: product, minMember: 1 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: ranker }
spec:
  parallelism: 16
  template:
    metadata:
      annotations: { scheduling.k8s.io/group-name: ranker }
    spec:
      restartPolicy: Never
      containers:
        - { name: main, image: trainer, resources: { limits: { nvidia.com/gpu: 1 } } }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: sweep }
spec: { queue: staff, minMember: 1 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: sweep }
spec:
  parallelism: 16
  template:
    metadata:
      annotations: { scheduling.k8s.io/group-name: sweep }
    spec:
      restartPolicy: Never
      containers:
        - { name: main, image: trainer, resources: { limits: { nvidia.com/gpu: 1 } } }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: tutorial }
spec: { queue: interns, minMember: 1 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: tutorial }
spec:
  parallelism: 16
  template:
    metadata:
      annotations: { scheduling.k8s.io/group-name: tutorial }
    spec:
      restartPolicy: Never
      containers:
        - { name: main, image: trainer, resources: { limits: { nvidia.com/gpu: 1 } } }
