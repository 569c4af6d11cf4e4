apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-1 }
    status: { allocatable: { cpu: 96, memory: 1Ti, pods: 110, nvidia.com/gpu: 8 } }
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-2 }
    status: { allocatable: { cpu: 96, memory: 1Ti, pods: 110, nvidia.com/gpu: 8 } }
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-3 }
    status: { allocatable: { cpu: 96, memory: 1Ti, pods: 110, nvidia.com/gpu: 8 } }
  - apiVersion: v1
    kind: Node
    metadata: { name: gpu-4 }
    status: { allocatable: { cpu: 96, memory: 1Ti, pods: 110, nvidia.com/gpu: 8 } }
