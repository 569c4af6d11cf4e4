# Two pods share a card of 40,960 MiB, and the third waits.
# Run: tutti simulate examples/gpu-sharing/volcano.yaml
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  annotations:
    volcano.sh/node-vgpu-register: 'GPU-0,10,40960,NVIDIA-A100,true,hami-core:'
status:
  allocatable:
    {
      cpu: 16,
      memory: 64Gi,
      pods: 110,
      volcano.sh/vgpu-number: 10,
      volcano.sh/vgpu-memory: 40960,
      volcano.sh/vgpu-cores: 100,
    }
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
            limits: { volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 16000 }
