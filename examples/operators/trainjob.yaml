# The runtime makes it a gang, and the job gives its size.
# Run: tutti simulate examples/operators/trainjob.yaml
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
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: { name: torch }
spec:
  mlPolicy: { numNodes: 1 }
  podGroupPolicy: { coscheduling: {} }
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            spec:
              template:
                spec:
                  containers: [{ name: node, image: app }]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: { name: train }
spec:
  runtimeRef: { name: torch }
  trainer:
    numNodes: 2
    resourcesPerNode: { limits: { nvidia.com/gpu: 8 } }
