# Old revisions of a Deployment have left empty PodGroups behind. Counted as demand, they would shut out the new one.
# tutti counts live pods only, so the new revision gets the last 4 GPUs.
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: serve-v1, namespace: rollout }
spec: { minMember: 4, minResources: { nvidia.com/gpu: '4' } }
status: { phase: Inqueue }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: serve-v2, namespace: rollout }
spec: { minMember: 4, minResources: { nvidia.com/gpu: '4' } }
status: { phase: Inqueue }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: serve-v3, namespace: rollout }
spec: { minMember: 4, minResources: { nvidia.com/gpu: '4' } }
status: { phase: Inqueue }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: { name: serve-v4, namespace: rollout }
spec: { minMember: 4, minResources: { nvidia.com/gpu: '4' } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: serve, namespace: rollout }
spec:
  replicas: 4
  selector:
    matchLabels: { app: serve }
  template:
    metadata:
      labels: { app: serve }
      annotations: { scheduling.k8s.io/group-name: serve-v4 }
    spec:
      containers:
        - name: main
          image: server:4
          resources:
            limits: { cpu: '4', memory: 32Gi, nvidia.com/gpu: '1' }
