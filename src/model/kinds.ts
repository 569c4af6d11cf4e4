/** An API object as JSON. Nothing below `metadata` is trusted until a parser has read it. */
export interface ApiObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMeta;
  readonly [field: string]: unknown;
}

export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly generation?: number;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly finalizers?: readonly string[];
  readonly ownerReferences?: readonly {
    apiVersion: string;
    kind: string;
    name: string;
    uid: string;
    controller?: boolean;
  }[];
}

export interface KindInfo {
  readonly kind: string;
  readonly plural: string;
  /** The apiVersions that tutti reads, best first. */
  readonly apiVersions: readonly string[];
  readonly namespaced: boolean;
}

const namespaced = (kind: string, plural: string, ...apiVersions: string[]): KindInfo => ({
  kind,
  plural,
  apiVersions,
  namespaced: true,
});
const clusterWide = (kind: string, plural: string, ...apiVersions: string[]): KindInfo => ({
  kind,
  plural,
  apiVersions,
  namespaced: false,
});

/** Every kind of object that tutti reads or writes. */
export const KINDS = {
  pod: namespaced('Pod', 'pods', 'v1'),
  node: clusterWide('Node', 'nodes', 'v1'),
  namespace: clusterWide('Namespace', 'namespaces', 'v1'),
  service: namespaced('Service', 'services', 'v1'),
  replicationController: namespaced('ReplicationController', 'replicationcontrollers', 'v1'),
  replicaSet: namespaced('ReplicaSet', 'replicasets', 'apps/v1'),
  statefulSet: namespaced('StatefulSet', 'statefulsets', 'apps/v1'),
  disruptionBudget: namespaced('PodDisruptionBudget', 'poddisruptionbudgets', 'policy/v1'),
  priorityClass: clusterWide('PriorityClass', 'priorityclasses', 'scheduling.k8s.io/v1'),

  koordinatorGroup: namespaced('PodGroup', 'podgroups', 'scheduling.sigs.k8s.io/v1alpha1'),
  pluginsGroup: namespaced('PodGroup', 'podgroups', 'scheduling.x-k8s.io/v1alpha1'),
  volcanoGroup: namespaced('PodGroup', 'podgroups', 'scheduling.volcano.sh/v1beta1'),
  kaiGroup: namespaced('PodGroup', 'podgroups', 'scheduling.run.ai/v2alpha2'),
  nativeGroup: namespaced(
    'PodGroup',
    'podgroups',
    'scheduling.k8s.io/v1beta1',
    'scheduling.k8s.io/v1alpha3',
    'scheduling.k8s.io/v1alpha2',
  ),

  volcanoQueue: clusterWide('Queue', 'queues', 'scheduling.volcano.sh/v1beta1'),
  kaiQueue: clusterWide('Queue', 'queues', 'scheduling.run.ai/v2'),
  elasticQuota: namespaced('ElasticQuota', 'elasticquotas', 'scheduling.x-k8s.io/v1alpha1'),
  koordinatorQuota: namespaced('ElasticQuota', 'elasticquotas', 'scheduling.sigs.k8s.io/v1alpha1'),

  hyperNode: clusterWide('HyperNode', 'hypernodes', 'topology.volcano.sh/v1alpha1'),
  kueueTopology: clusterWide(
    'Topology',
    'topologies',
    'kueue.x-k8s.io/v1beta2',
    'kueue.x-k8s.io/v1beta1',
    'kueue.x-k8s.io/v1alpha1',
  ),
  kaiTopology: clusterWide('Topology', 'topologies', 'kai.scheduler/v1alpha1'),
  koordinatorTopology: clusterWide(
    'ClusterNetworkTopology',
    'clusternetworktopologies',
    'scheduling.koordinator.sh/v1alpha1',
  ),

  koordinatorDevice: clusterWide('Device', 'devices', 'scheduling.koordinator.sh/v1alpha1'),
  volume: clusterWide('PersistentVolume', 'persistentvolumes', 'v1'),
  volumeClaim: namespaced('PersistentVolumeClaim', 'persistentvolumeclaims', 'v1'),
  storageClass: clusterWide('StorageClass', 'storageclasses', 'storage.k8s.io/v1'),
  csiNode: clusterWide('CSINode', 'csinodes', 'storage.k8s.io/v1'),
  csiDriver: clusterWide('CSIDriver', 'csidrivers', 'storage.k8s.io/v1'),
  storageCapacity: namespaced('CSIStorageCapacity', 'csistoragecapacities', 'storage.k8s.io/v1'),
  volumeAttachment: clusterWide('VolumeAttachment', 'volumeattachments', 'storage.k8s.io/v1'),
  deviceClass: clusterWide('DeviceClass', 'deviceclasses', 'resource.k8s.io/v1'),
  resourceSlice: clusterWide('ResourceSlice', 'resourceslices', 'resource.k8s.io/v1'),
  deviceTaintRule: clusterWide(
    'DeviceTaintRule',
    'devicetaintrules',
    'resource.k8s.io/v1',
    'resource.k8s.io/v1beta2',
    'resource.k8s.io/v1alpha3',
  ),
  resourceClaim: namespaced('ResourceClaim', 'resourceclaims', 'resource.k8s.io/v1'),

  // Only the simulator reads these two, for its admission and its stand-in controllers.
  runtimeClass: clusterWide('RuntimeClass', 'runtimeclasses', 'node.k8s.io/v1'),
  claimTemplate: namespaced('ResourceClaimTemplate', 'resourceclaimtemplates', 'resource.k8s.io/v1'),

  // Only `tutti migrate` reads this, to say that it is not supported.
  koordinatorReservation: clusterWide('Reservation', 'reservations', 'scheduling.koordinator.sh/v1alpha1'),

  event: namespaced('Event', 'events', 'events.k8s.io/v1'),
  lease: namespaced('Lease', 'leases', 'coordination.k8s.io/v1'),
  configMap: namespaced('ConfigMap', 'configmaps', 'v1'),
  tokenReview: clusterWide('TokenReview', 'tokenreviews', 'authentication.k8s.io/v1'),
  accessReview: clusterWide('SubjectAccessReview', 'subjectaccessreviews', 'authorization.k8s.io/v1'),
} as const satisfies Record<string, KindInfo>;

export type Kind = keyof typeof KINDS;

export const GROUP_KINDS = ['koordinatorGroup', 'pluginsGroup', 'volcanoGroup', 'kaiGroup', 'nativeGroup'] as const;
export type GroupKind = (typeof GROUP_KINDS)[number];

/** The name that kubectl knows a kind by, such as `podgroups.scheduling.volcano.sh`. */
export function resourceName(kind: Kind): string {
  const { plural, apiVersions } = KINDS[kind];
  const [group, version] = apiVersions[0]!.split('/');
  return version ? `${plural}.${group}` : plural;
}
