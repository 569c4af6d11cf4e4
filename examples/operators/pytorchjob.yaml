# A master and three workers start together.
# Run: tutti simulate examples/operators/pytorchjob.yaml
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
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: { name: train }
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
            - { name: main, image: app, resources: { limits: { nvidia.com/gpu: 4 } } }
    Worker:
      replicas: 3
      template:
        spec:
          containers:
            - { name: main, image: app, resources: { limits: { nvidia.com/gpu: 4 } } }
