# The driver starts once there is room for its three executors too.
# Run: tutti simulate examples/operators/sparkapplication.yaml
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
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata: { name: etl }
spec:
  type: Python
  batchScheduler: volcano
  driver: { cores: 1, memory: 512m }
  executor:
    instances: 3
    cores: 4
    memory: 10g
    gpu: { name: nvidia.com/gpu, quantity: 1 }
