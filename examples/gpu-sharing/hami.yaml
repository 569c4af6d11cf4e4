# Two pods share a card of 40,960 MiB, and the third waits.
# Run: tutti simulate examples/gpu-sharing/hami.yaml
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  annotations:
    hami.io/node-nvidia-register: '[{"id":"GPU-0","count":10,"devmem":40960,"devcore":100,"type":"NVIDIA-A100","health":true}]'
status:
  allocatable: { cpu: 16, memory: 64Gi, pods: 110, nvidia.com/gpu: 10 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: notebook }
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: app
          resources:
            limits: { nvidia.com/gpu: 1, nvidia.com/gpumem: 16000, nvidia.com/gpucores: 30 }
