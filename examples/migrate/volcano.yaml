# A small Volcano installation. Run: tutti migrate examples/migrate/volcano.yaml
apiVersion: v1
kind: ConfigMap
metadata: { name: volcano-scheduler-configmap, namespace: volcano-system }
data:
  volcano-scheduler.conf: |
    actions: enqueue, allocate, preempt, backfill
    tiers:
      - plugins: [{ name: priority }, { name: gang }, { name: conformance }]
      - plugins:
          - name: drf
          - name: predicates
          - name: proportion
          - name: nodeorder
          - name: binpack
            arguments: { binpack.weight: 10, binpack.resources: nvidia.com/gpu, binpack.resources.nvidia.com/gpu: 5 }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: { name: research }
spec: { weight: 2 }
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  namespace: default
  annotations: { volcano.sh/cooldown-time: 10m }
spec:
  schedulerName: volcano
  containers:
    - { name: main, image: app, resources: { limits: { nvidia.com/gpu: 1 } } }
