# Three of five pods are enough to start.
# Run: tutti simulate examples/operators/tfjob.yaml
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
kind: TFJob
metadata: { name: train }
spec:
  runPolicy:
    schedulingPolicy: { minAvailable: 3 }
  tfReplicaSpecs:
    PS:
      replicas: 1
      template:
        spec:
          containers:
            - { name: main, image: app, resources: { requests: { cpu: 2 } } }
    Worker:
      replicas: 4
      template:
        spec:
          containers:
            - { name: main, image: app, resources: { limits: { nvidia.com/gpu: 2 } } }
