# Each worker claims two large GPUs on one NUMA node. Only node-b has such pairs, so both workers go there.
apiVersion: v1
kind: Node
metadata:
  name: node-a
  labels: { kubernetes.io/hostname: node-a }
status:
  allocatable: { cpu: '32', memory: 256Gi, pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: node-b
  labels: { kubernetes.io/hostname: node-b }
status:
  allocatable: { cpu: '32', memory: 256Gi, pods: '110' }
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: { name: gpu }
spec:
  selectors:
    - cel: { expression: device.driver == "gpu.example.com" }
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: { name: node-a }
spec:
  driver: gpu.example.com
  nodeName: node-a
  pool: { name: node-a, generation: 1, resourceSliceCount: 1 }
  devices:
    - { name: gpu-0, attributes: { numa: { int: 0 } }, capacity: { memory: { value: 80Gi } } }
    - { name: gpu-1, attributes: { numa: { int: 0 } }, capacity: { memory: { value: 40Gi } } }
    - { name: gpu-2, attributes: { numa: { int: 1 } }, capacity: { memory: { value: 80Gi } } }
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: { name: node-b }
spec:
  driver: gpu.example.com
  nodeName: node-b
  pool: { name: node-b, generation: 1, resourceSliceCount: 1 }
  devices:
    - { name: gpu-0, attributes: { numa: { int: 0 } }, capacity: { memory: { value: 80Gi } } }
    - { name: gpu-1, attributes: { numa: { int: 0 } }, capacity: { memory: { value: 80Gi } } }
    - { name: gpu-2, attributes: { numa: { int: 1 } }, capacity: { memory: { value: 80Gi } } }
    - { name: gpu-3, attributes: { numa: { int: 1 } }, capacity: { memory: { value: 80Gi } } }
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: { name: pair }
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu
            count: 2
            selectors:
              - cel:
                  expression: device.capacity["gpu.example.com"].memory.isGreaterThan(quantity("64Gi"))
      constraints:
        - matchAttribute: gpu.example.com/numa
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: { name: train }
spec: { minMember: 2 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: train }
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      labels: { scheduling.x-k8s.io/pod-group: train }
    spec:
      restartPolicy: Never
      resourceClaims:
        - { name: gpus, resourceClaimTemplateName: pair }
      containers:
        - name: main
          image: trainer
          resources:
            claims: [{ name: gpus }]
