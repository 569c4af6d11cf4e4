# No leaf holds three members, so they go to the two leaves under the spine east.
# Run: tutti simulate examples/topology/hypernodes.yaml
apiVersion: v1
kind: Node
metadata:
  name: a1
  labels: { rack: a }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: a2
  labels: { rack: a }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels: { rack: b }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: b2
  labels: { rack: b }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: c1
  labels: { rack: c }
status:
  allocatable: { cpu: '64', memory: 512Gi, nvidia.com/gpu: '8', pods: '110' }
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata:
  name: leaf-a
spec:
  tier: 1
  members:
    - { type: Node, selector: { regexMatch: { pattern: '^a[0-9]+$' } } }
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata:
  name: leaf-b
spec:
  tier: 1
  members:
    - { type: Node, selector: { regexMatch: { pattern: '^b[0-9]+$' } } }
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata:
  name: leaf-c
spec:
  tier: 1
  members:
    - { type: Node, selector: { regexMatch: { pattern: '^c[0-9]+$' } } }
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNode
metadata:
  name: east
spec:
  tier: 2
  members:
    - { type: HyperNode, selector: { exactMatch: { name: leaf-b } } }
    - { type: HyperNode, selector: { exactMatch: { name: leaf-c } } }
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata:
  name: train
spec:
  minMember: 3
  networkTopology: { mode: hard, highestTierAllowed: 2 }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  parallelism: 3
  completions: 3
  template:
    metadata:
      annotations:
        scheduling.k8s.io/group-name: train
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.k8s.io/pause:3.10
          resources:
            limits: { nvidia.com/gpu: '8' }
