# Two claims consume 16Gi of a device each, and the third waits.
# Run: tutti simulate examples/gpu-sharing/dra.yaml
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
status:
  allocatable: { cpu: 16, memory: 64Gi, pods: 110 }
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: { name: gpu.example.com }
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: { name: gpu-1 }
spec:
  driver: gpu.example.com
  nodeName: gpu-1
  pool: { name: gpu-1, generation: 1, resourceSliceCount: 1 }
  devices:
    - { name: gpu-0, allowMultipleAllocations: true, capacity: { memory: { value: 40Gi } } }
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: { name: part }
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly: { deviceClassName: gpu.example.com, capacity: { requests: { memory: 16Gi } } }
---
apiVersion: batch/v1
kind: Job
metadata: { name: notebook }
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      resourceClaims: [{ name: gpu, resourceClaimTemplateName: part }]
      containers:
        - name: main
          image: app
          resources:
            claims: [{ name: gpu }]
