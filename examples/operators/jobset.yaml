# Two Jobs of two pods each. A JobSet is no gang by itself.
# Run: tutti simulate examples/operators/jobset.yaml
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
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: { name: train }
spec:
  replicatedJobs:
    - name: workers
      replicas: 2
      template:
        spec:
          parallelism: 2
          completions: 2
          template:
            spec:
              containers:
                - { name: main, image: app, resources: { limits: { nvidia.com/gpu: 4 } } }
