# Gang a runs only with gang b, and c only with d. Each pair needs 20 of the 32 GPUs.
# Taken in this order, one pod at a time, a and c would fill the cluster and wait for their partners for ever.
# tutti starts a and b together, while c and d wait and hold nothing.
apiVersion: batch/v1
kind: Job
metadata: { name: a, namespace: linked }
spec:
  parallelism: 2
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: a
        gang.scheduling.koordinator.sh/min-available: '2'
        gang.scheduling.koordinator.sh/groups: '["linked/a", "linked/b"]'
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer:1
          resources:
            limits: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8' }
---
apiVersion: batch/v1
kind: Job
metadata: { name: c, namespace: linked }
spec:
  parallelism: 2
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: c
        gang.scheduling.koordinator.sh/min-available: '2'
        gang.scheduling.koordinator.sh/groups: '["linked/c", "linked/d"]'
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer:1
          resources:
            limits: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8' }
---
apiVersion: batch/v1
kind: Job
metadata: { name: b, namespace: linked }
spec:
  parallelism: 2
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: b
        gang.scheduling.koordinator.sh/min-available: '2'
        gang.scheduling.koordinator.sh/groups: '["linked/a", "linked/b"]'
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer:1
          resources:
            limits: { cpu: '16', memory: 128Gi, nvidia.com/gpu: '2' }
---
apiVersion: batch/v1
kind: Job
metadata: { name: d, namespace: linked }
spec:
  parallelism: 2
  template:
    metadata:
      annotations:
        gang.scheduling.koordinator.sh/name: d
        gang.scheduling.koordinator.sh/min-available: '2'
        gang.scheduling.koordinator.sh/groups: '["linked/c", "linked/d"]'
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer:1
          resources:
            limits: { cpu: '16', memory: 128Gi, nvidia.com/gpu: '2' }
