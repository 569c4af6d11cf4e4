import type { ApiObject } from '../model/kinds.js';
import { parseNanos } from '../model/quantity.js';
import type { Fields } from '../model/raw.js';
import type { EmbeddedCluster } from './cluster.js';
import { claimMetadata, reconcile } from './controller.js';
import { addressOf, fieldsAt, fieldsList } from './objects.js';

const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';
const SELECTED_NODE = 'volume.kubernetes.io/selected-node';

/** Stands in for the PersistentVolume binder, every provisioner and the ephemeral volume controller. Returns a stop. */
export function runVolumeController(cluster: EmbeddedCluster): () => void {
  const stops = [
    reconcile(
      cluster,
      'pod',
      (pod) => ephemeralVolumes(pod).length > 0,
      (pod) => createEphemeralClaims(cluster, pod),
    ),
    reconcile(
      cluster,
      'volume',
      (volume) => 'claimRef' in fieldsAt(volume, 'spec'),
      (volume) => honourReference(cluster, volume),
    ),
    reconcile(cluster, 'volumeClaim', isUnbound, (claim) => findVolume(cluster, claim)),
  ];
  return () => stops.forEach((stop) => stop());
}

function ephemeralVolumes(pod: ApiObject): Fields[] {
  const { nodeName, volumes } = fieldsAt(pod, 'spec');
  return nodeName ? [] : fieldsList(volumes).filter(({ ephemeral }) => ephemeral);
}

function createEphemeralClaims(cluster: EmbeddedCluster, pod: ApiObject): void {
  for (const volume of ephemeralVolumes(pod)) {
    const metadata = claimMetadata(pod, String(volume.name));
    if (cluster.get({ kind: 'volumeClaim', ...metadata })) continue;
    const spec = fieldsAt(volume, 'ephemeral', 'volumeClaimTemplate', 'spec');
    cluster.apply({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec });
  }
}

function isUnbound(claim: ApiObject): boolean {
  return !claim.metadata.annotations?.[BIND_COMPLETED];
}

function honourReference(cluster: EmbeddedCluster, volume: ApiObject): void {
  const { namespace, name, uid } = fieldsAt(volume, 'spec', 'claimRef');
  const claim = cluster.get({ kind: 'volumeClaim', namespace: String(namespace), name: String(name) });
  if (claim && isUnbound(claim) && (!uid || uid === claim.metadata.uid)) bind(cluster, claim, volume);
}

function findVolume(cluster: EmbeddedCluster, claim: ApiObject): void {
  const { volumeName, storageClassName = '' } = fieldsAt(claim, 'spec');
  const storageClass = cluster.get({ kind: 'storageClass', name: String(storageClassName) });
  const node = claim.metadata.annotations?.[SELECTED_NODE];
  let volume: ApiObject | undefined;
  if (volumeName) {
    volume = cluster.get({ kind: 'volume', name: String(volumeName) });
    if (volume && (fieldsAt(volume, 'spec', 'claimRef').uid ?? claim.metadata.uid) !== claim.metadata.uid) return;
  } else if (storageClass?.volumeBindingMode !== 'WaitForFirstConsumer') {
    volume = smallestFree(cluster, claim) ?? provision(cluster, claim, storageClass, undefined);
  } else if (node) {
    volume = provision(cluster, claim, storageClass, node);
  }
  if (volume) bind(cluster, claim, volume);
}

function smallestFree(cluster: EmbeddedCluster, claim: ApiObject): ApiObject | undefined {
  const wanted = fieldsAt(claim, 'spec');
  const size = (amounts: Fields): number => Number(parseNanos(amounts.storage));
  const sizeOf = (volume: ApiObject): number => size(fieldsAt(volume, 'spec', 'capacity'));
  const suits = (volume: ApiObject): boolean => {
    const offered = fieldsAt(volume, 'spec');
    return (
      !offered.claimRef &&
      (offered.storageClassName ?? '') === (wanted.storageClassName ?? '') &&
      (offered.volumeMode ?? 'Filesystem') === (wanted.volumeMode ?? 'Filesystem') &&
      [wanted.accessModes ?? []].flat().every((mode) => [offered.accessModes].flat().includes(mode)) &&
      Object.entries(fieldsAt(wanted, 'selector', 'matchLabels')).every(
        ([key, value]) => volume.metadata.labels?.[key] === value,
      ) &&
      sizeOf(volume) >= size(fieldsAt(wanted, 'resources', 'requests'))
    );
  };
  return cluster
    .objects('volume')
    .filter(suits)
    .sort((a, b) => sizeOf(a) - sizeOf(b))[0];
}

function provision(
  cluster: EmbeddedCluster,
  claim: ApiObject,
  storageClass: ApiObject | undefined,
  node: string | undefined,
): ApiObject | undefined {
  if (!storageClass || storageClass.provisioner === 'kubernetes.io/no-provisioner') return undefined;
  const name = `pvc-${claim.metadata.uid}`;
  const { accessModes, volumeMode, storageClassName, resources } = fieldsAt(claim, 'spec');
  // Like a cloud disk, the volume can be reached from the selected node's zone.
  const key = 'topology.kubernetes.io/zone';
  const zone = node && cluster.get({ kind: 'node', name: node })?.metadata.labels?.[key];
  const nodeSelectorTerms = [{ matchExpressions: [{ key, operator: 'In', values: [zone] }] }];
  const spec = {
    accessModes,
    volumeMode,
    storageClassName,
    capacity: fieldsAt(resources, 'requests'),
    csi: { driver: storageClass.provisioner, volumeHandle: name },
    claimRef: referenceTo(claim),
    ...(zone && { nodeAffinity: { required: { nodeSelectorTerms } } }),
  };
  return cluster.apply({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec });
}

function bind(cluster: EmbeddedCluster, claim: ApiObject, volume: ApiObject): void {
  const status = { phase: 'Bound' };
  cluster.patch(addressOf('volume', volume), { spec: { claimRef: referenceTo(claim) }, status });
  cluster.patch(addressOf('volumeClaim', claim), {
    metadata: { annotations: { [BIND_COMPLETED]: 'yes' } },
    spec: { volumeName: volume.metadata.name },
    status,
  });
}

function referenceTo({ metadata: { namespace, name, uid } }: ApiObject): Fields {
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name, uid };
}
