# Each worker needs 500Gi of local scratch. The disk of node-a is too small, so they go to node-b and node-c.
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
apiVersion: v1
kind: Node
metadata:
  name: node-c
  labels: { kubernetes.io/hostname: node-c }
status:
  allocatable: { cpu: '32', memory: 256Gi, pods: '110' }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: local }
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: disk-a }
spec:
  storageClassName: local
  capacity: { storage: 100Gi }
  accessModes: [ReadWriteOnce]
  local: { path: /mnt/scratch }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{ key: kubernetes.io/hostname, operator: In, values: [node-a] }]
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: disk-b }
spec:
  storageClassName: local
  capacity: { storage: 1Ti }
  accessModes: [ReadWriteOnce]
  local: { path: /mnt/scratch }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{ key: kubernetes.io/hostname, operator: In, values: [node-b] }]
---
apiVersion: v1
kind: PersistentVolume
metadata: { name: disk-c }
spec:
  storageClassName: local
  capacity: { storage: 1Ti }
  accessModes: [ReadWriteOnce]
  local: { path: /mnt/scratch }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{ key: kubernetes.io/hostname, operator: In, values: [node-c] }]
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: { name: shuffle }
spec: { minMember: 2 }
---
apiVersion: batch/v1
kind: Job
metadata: { name: shuffle }
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      labels: { scheduling.x-k8s.io/pod-group: shuffle }
    spec:
      restartPolicy: Never
      volumes:
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec:
                storageClassName: local
                accessModes: [ReadWriteOnce]
                resources: { requests: { storage: 500Gi } }
      containers:
        - name: main
          image: trainer
          volumeMounts: [{ name: scratch, mountPath: /scratch }]
