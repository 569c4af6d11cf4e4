// The volumes and device claims of a pod that bear on where it can run.
import { type Fields, NONE, compact, fields, list, text, texts } from './raw.js';
import type { Pod, PodDeviceClaim, PodVolume } from './types.js';

export function parseVolumes(spec: Fields, podName: string): readonly PodVolume[] {
  let volumes: PodVolume[] | undefined;
  for (const written of list(spec.volumes)) {
    for (const volume of parseVolume(fields(written), podName)) (volumes ??= []).push(volume);
  }
  return volumes ?? NONE;
}

function parseVolume(volume: Fields, podName: string): readonly PodVolume[] {
  if (volume.persistentVolumeClaim) {
    return [{ type: 'claim', claimName: text(fields(volume.persistentVolumeClaim).claimName) ?? '', ephemeral: false }];
  }
  if (volume.ephemeral) return [{ type: 'claim', claimName: `${podName}-${text(volume.name)}`, ephemeral: true }];
  if (volume.awsElasticBlockStore) {
    return [disk(`ebs/${text(fields(volume.awsElasticBlockStore).volumeID)}`, false, 'ebs.csi.aws.com')];
  }
  if (volume.gcePersistentDisk) {
    const { pdName, readOnly } = fields(volume.gcePersistentDisk);
    return [disk(`gce/${text(pdName)}`, readOnly, 'pd.csi.storage.gke.io')];
  }
  if (volume.iscsi) {
    const { iqn, readOnly } = fields(volume.iscsi);
    return [disk(`iscsi/${text(iqn)}`, readOnly)];
  }
  if (volume.rbd) {
    // Two mounts are of one image if they have any monitor in common.
    const { monitors, pool, image, readOnly } = fields(volume.rbd);
    return texts(monitors).map((monitor) => disk(`rbd/${monitor}/${text(pool) ?? 'rbd'}/${text(image)}`, readOnly));
  }
  return NONE;
}

function disk(id: string, readOnly: unknown, csiDriver?: string): PodVolume {
  return { type: 'disk', id, shareable: readOnly === true, csiDriver };
}

export function parseDeviceClaims(spec: Fields, status: Fields): readonly PodDeviceClaim[] {
  if (!spec.resourceClaims) return NONE;
  const statuses = list(status.resourceClaimStatuses).map(fields);
  const made = new Map(statuses.map((one) => [text(one.name), text(one.resourceClaimName)]));
  const claims = list(spec.resourceClaims).flatMap((written): PodDeviceClaim[] => {
    const name = text(fields(written).name) ?? '';
    const named = text(fields(written).resourceClaimName);
    if (named !== undefined) return [{ name, claimName: named, template: undefined }];
    // A status with no claim in it is the controller's word that none is needed.
    if (made.has(name) && made.get(name) === undefined) return [];
    return [{ name, claimName: made.get(name), template: text(fields(written).resourceClaimTemplateName) ?? '' }];
  });
  return compact(claims);
}

export const hasClaims = (pod: Pod): boolean => pod.volumes.length + pod.deviceClaims.length > 0;
