# There is room for only one of these two gangs.
# zebra came first, so it starts, although aardvark sorts ahead of it by name.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: { name: aardvark, namespace: order }
spec: { minMember: 2 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: aardvark, namespace: order }
spec:
  parallelism: 2
  template:
    metadata:
      labels: { scheduling.x-k8s.io/pod-group: aardvark }
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer:1
          resources:
            limits: { cpu: '32', memory: 256Gi, nvidia.com/gpu: '4' }
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: { name: zebra, namespace: order, creationTimestamp: '2025-01-01T09:00:00Z' }
spec: { minMember: 2 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: zebra, namespace: order }
spec:
  parallelism: 2
  template:
    metadata:
      labels: { scheduling.x-k8s.io/pod-group: zebra }
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer:1
          resources:
            limits: { cpu: '32', memory: 256Gi, nvidia.com/gpu: '4' }
