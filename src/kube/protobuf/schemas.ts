// The fields that the model reads, by their numbers in k8s.io/api's generated.proto.
// A field that the model starts to read must be added here, or it will be missing on a real cluster.
// test/kube/schema-coverage.test.ts fails until it is.
import { schema } from './message.js';

const OWNER = schema({ 1: 'kind', 3: 'name', 4: 'uid', 5: 'apiVersion', 6: ['controller', 'exactBoolean'] });

const METADATA = schema({
  1: 'name',
  3: 'namespace',
  5: 'uid',
  6: 'resourceVersion',
  7: ['generation', 'integer'],
  8: ['creationTimestamp', 'time'],
  9: ['deletionTimestamp', 'time'],
  11: ['labels', 'stringMap'],
  12: ['annotations', 'stringMap'],
  13: ['ownerReferences', 'messages', OWNER],
});

const REQUIREMENT = schema({ 1: 'key', 2: 'operator', 3: ['values', 'strings'] });
const SELECTOR = schema({ 1: ['matchLabels', 'stringMap'], 2: ['matchExpressions', 'messages', REQUIREMENT] });
const NODE_TERM = schema({
  1: ['matchExpressions', 'messages', REQUIREMENT],
  2: ['matchFields', 'messages', REQUIREMENT],
});
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

const NODE_AFFINITY = schema({
  1: [REQUIRED, 'message', schema({ 1: ['nodeSelectorTerms', 'messages', NODE_TERM] })],
  2: [PREFERRED, 'messages', schema({ 1: ['weight', 'exactInteger'], 2: ['preference', 'message', NODE_TERM] })],
});

const POD_TERM = schema({
  1: ['labelSelector', 'message', SELECTOR],
  2: ['namespaces', 'strings'],
  3: 'topologyKey',
  4: ['namespaceSelector', 'message', SELECTOR],
  5: ['matchLabelKeys', 'strings'],
  6: ['mismatchLabelKeys', 'strings'],
});

const POD_AFFINITY = schema({
  1: [REQUIRED, 'messages', POD_TERM],
  2: [PREFERRED, 'messages', schema({ 1: ['weight', 'exactInteger'], 2: ['podAffinityTerm', 'message', POD_TERM] })],
});

const AFFINITY = schema({
  1: ['nodeAffinity', 'message', NODE_AFFINITY],
  2: ['podAffinity', 'message', POD_AFFINITY],
  3: ['podAntiAffinity', 'message', POD_AFFINITY],
});

const SPREAD = schema({
  1: ['maxSkew', 'exactInteger'],
  2: 'topologyKey',
  3: 'whenUnsatisfiable',
  4: ['labelSelector', 'message', SELECTOR],
  5: ['minDomains', 'exactInteger'],
  6: 'nodeAffinityPolicy',
  7: 'nodeTaintsPolicy',
  8: ['matchLabelKeys', 'strings'],
});

const RESOURCES = schema({ 1: ['limits', 'quantityMap'], 2: ['requests', 'quantityMap'] });
const PORT = schema({ 2: ['hostPort', 'integer'], 3: ['containerPort', 'exactInteger'], 4: 'protocol', 5: 'hostIP' });

const CONTAINER = schema({
  1: 'name',
  2: 'image',
  6: ['ports', 'messages', PORT],
  8: ['resources', 'message', RESOURCES],
  9: ['volumeMounts', 'messages', schema({ 8: ['bindMountOptions', 'strings'] })],
  24: 'restartPolicy',
  25: ['restartPolicyRules', 'messages', schema({ 1: 'action' })],
});

const VOLUME_SOURCE = schema({
  3: ['gcePersistentDisk', 'message', schema({ 1: 'pdName', 4: ['readOnly', 'boolean'] })],
  4: ['awsElasticBlockStore', 'message', schema({ 1: 'volumeID', 4: ['readOnly', 'boolean'] })],
  8: [
    'iscsi',
    'message',
    schema({ 1: 'targetPortal', 2: 'iqn', 3: ['lun', 'exactInteger'], 6: ['readOnly', 'boolean'] }),
  ],
  10: ['persistentVolumeClaim', 'message', schema({ 1: 'claimName', 2: ['readOnly', 'boolean'] })],
  11: ['rbd', 'message', schema({ 1: ['monitors', 'strings'], 2: 'image', 4: 'pool', 8: ['readOnly', 'boolean'] })],
  29: ['ephemeral', 'message', schema({})],
});

const POD_SPEC = schema({
  1: ['volumes', 'messages', schema({ 1: 'name', 2: ['volumeSource', 'inline', VOLUME_SOURCE] })],
  2: ['containers', 'messages', CONTAINER],
  3: 'restartPolicy',
  4: ['terminationGracePeriodSeconds', 'exactInteger'],
  5: ['activeDeadlineSeconds', 'exactInteger'],
  7: ['nodeSelector', 'stringMap'],
  10: 'nodeName',
  11: ['hostNetwork', 'boolean'],
  18: ['affinity', 'message', AFFINITY],
  19: 'schedulerName',
  20: ['initContainers', 'messages', CONTAINER],
  22: ['tolerations', 'messages', schema({ 1: 'key', 2: 'operator', 3: 'value', 4: 'effect' })],
  25: ['priority', 'exactInteger'],
  31: 'preemptionPolicy',
  32: ['overhead', 'quantityMap'],
  33: ['topologySpreadConstraints', 'messages', SPREAD],
  37: ['hostUsers', 'exactBoolean'],
  38: ['schedulingGates', 'messages', schema({ 1: 'name' })],
  39: ['resourceClaims', 'messages', schema({ 1: 'name', 3: 'resourceClaimName', 4: 'resourceClaimTemplateName' })],
  40: ['resources', 'message', RESOURCES],
  // Kubernetes 1.35 only. Later versions have `schedulingGroup`.
  42: ['workloadRef', 'message', schema({ 1: 'name', 2: 'podGroup', 3: 'podGroupReplicaKey' })],
  43: ['schedulingGroup', 'message', schema({ 1: 'podGroupName' })],
});

const CONTAINER_STATUS = schema({
  1: 'name',
  10: ['allocatedResources', 'quantityMap'],
  11: ['resources', 'message', RESOURCES],
});

// Kubernetes 1.36 has field 3, and later versions have 4 and 5.
const CLAIMED_RESOURCES = schema({
  2: ['containers', 'strings'],
  3: ['resources', 'quantityMap'],
  4: ['mapping', 'messages', schema({ 1: 'name', 2: ['quantity', 'quantity'] })],
  5: ['overhead', 'messages', schema({ 1: 'name', 2: ['perPod', 'quantity'], 3: ['perContainer', 'quantity'] })],
});

const POD_STATUS = schema({
  1: 'phase',
  2: ['conditions', 'messages', schema({ 1: 'type', 2: 'status', 5: 'reason', 6: 'message' })],
  7: ['startTime', 'time'],
  8: ['containerStatuses', 'messages', CONTAINER_STATUS],
  10: ['initContainerStatuses', 'messages', CONTAINER_STATUS],
  11: 'nominatedNodeName',
  15: ['resourceClaimStatuses', 'messages', schema({ 1: 'name', 2: 'resourceClaimName' })],
  19: ['allocatedResources', 'quantityMap'],
  20: ['resources', 'message', RESOURCES],
  21: ['nodeAllocatableResourceClaimStatuses', 'messages', CLAIMED_RESOURCES],
});

const NODE_SPEC = schema({
  4: ['unschedulable', 'boolean'],
  5: ['taints', 'messages', schema({ 1: 'key', 2: 'value', 3: 'effect' })],
});

const NODE_STATUS = schema({
  2: ['allocatable', 'quantityMap'],
  4: ['conditions', 'messages', schema({ 1: 'type', 2: 'status' })],
  8: ['images', 'messages', schema({ 1: ['names', 'strings'], 2: ['sizeBytes', 'integer'] })],
  14: ['declaredFeatures', 'strings'],
});

/** By the `kind` of the object. */
export const SCHEMAS = {
  Pod: schema({
    1: ['metadata', 'message', METADATA],
    2: ['spec', 'message', POD_SPEC],
    3: ['status', 'message', POD_STATUS],
  }),
  Node: schema({
    1: ['metadata', 'message', METADATA],
    2: ['spec', 'message', NODE_SPEC],
    3: ['status', 'message', NODE_STATUS],
  }),
  Status: schema({ 3: 'message', 4: 'reason', 6: ['code', 'integer'] }),
};

export const LIST_METADATA = schema({ 2: 'resourceVersion', 3: 'continue' });
export const TYPE_METADATA = schema({ 2: 'kind' });
