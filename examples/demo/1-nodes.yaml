# Four nodes with 8 GPUs each.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-1, labels: { kubernetes.io/hostname: gpu-1 } }
    status:
      capacity: { cpu: '192', memory: 1536Gi, nvidia.com/gpu: '8', pods: '110' }
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-2, labels: { kubernetes.io/hostname: gpu-2 } }
    status:
      capacity: { cpu: '192', memory: 1536Gi, nvidia.com/gpu: '8', pods: '110' }
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-3, labels: { kubernetes.io/hostname: gpu-3 } }
    status:
      capacity: { cpu: '192', memory: 1536Gi, nvidia.com/gpu: '8', pods: '110' }
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-4, labels: { kubernetes.io/hostname: gpu-4 } }
    status:
      capacity: { cpu: '192', memory: 1536Gi, nvidia.com/gpu: '8', pods: '110' }
