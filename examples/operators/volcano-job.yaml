# A server and three workers, of which two are enough to start.
# Run: tutti simulate examples/operators/volcano-job.yaml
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
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: { name: train }
spec:
  tasks:
    - name: server
      replicas: 1
      template:
        spec:
          containers:
            - { name: main, image: app, resources: { requests: { cpu: 2 } } }
    - name: worker
      replicas: 3
      minAvailable: 2
      template:
        spec:
          containers:
            - { name: main, image: app, resources: { limits: { nvidia.com/gpu: 4 } } }
