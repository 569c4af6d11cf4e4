# A master and two workers start together.
# Run: tutti simulate examples/operators/xgboostjob.yaml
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
kind: XGBoostJob
metadata: { name: train }
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
            - { name: main, image: app, resources: { requests: { cpu: 2 } } }
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - { name: main, image: app, resources: { requests: { cpu: 2 } } }
