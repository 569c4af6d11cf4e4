# The cluster starts whole, with room kept for the submitter.
# Run: tutti simulate examples/operators/rayjob.yaml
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
apiVersion: ray.io/v1
kind: RayJob
metadata: { name: tune }
spec:
  entrypoint: python tune.py
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers:
            - { name: main, image: app, resources: { requests: { cpu: 2 } } }
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 1
        maxReplicas: 4
        template:
          spec:
            containers:
              - { name: main, image: app, resources: { limits: { nvidia.com/gpu: 4 } } }
