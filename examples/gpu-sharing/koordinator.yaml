# Two pods take 40% of a card each, and the third waits.
# Run: tutti simulate examples/gpu-sharing/koordinator.yaml
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  allocatable: { cpu: 16, memory: 64Gi, pods: 110, nvidia.com/gpu: 1, koordinator.sh/gpu: 100 }
---
apiVersion: scheduling.koordinator.sh/v1alpha1
kind: Device
metadata: { name: gpu-1 }
spec:
  devices:
    - type: gpu
      id: GPU-0
      minor: 0
      health: true
      resources: { koordinator.sh/gpu-core: 100, koordinator.sh/gpu-memory: 40Gi, koordinator.sh/gpu-memory-ratio: 100 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: notebook }
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: app
          resources:
            limits: { koordinator.sh/gpu: 40 }
