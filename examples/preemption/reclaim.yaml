# vision borrowed the whole node while speech was idle. speech takes back the 4 GPUs that it deserves.
apiVersion: v1
kind: Node
metadata: { name: gpu-1 }
status:
  allocatable: { cpu: 64, memory: 256Gi, pods: 110, nvidia.com/gpu: 8 }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: { name: vision }
spec: { deserved: { nvidia.com/gpu: 4 } }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: { name: speech }
spec: { deserved: { nvidia.com/gpu: 4 } }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: borrower }
spec: { queue: vision, minMember: 1 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: borrower }
spec:
  parallelism: 8
  template:
    metadata:
      annotations: { scheduling.k8s.io/group-name: borrower }
    spec:
      nodeName: gpu-1
      restartPolicy: Never
      containers:
        - { name: main, image: trainer, resources: { limits: { nvidia.com/gpu: 1 } } }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: owner }
spec: { queue: speech, minMember: 4 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: owner }
spec:
  parallelism: 4
  template:
    metadata:
      annotations: { scheduling.k8s.io/group-name: owner }
    spec:
      restartPolicy: Never
      containers:
        - { name: main, image: trainer, resources: { limits: { nvidia.com/gpu: 1 } } }
