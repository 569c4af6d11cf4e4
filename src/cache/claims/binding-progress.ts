import type { DeviceClaim } from '../../model/claims/device-claim.js';
import type { VolumeOrder } from '../../model/claims/orders.js';
import { reaches } from '../../model/claims/reach.js';
import { isMeantFor } from '../../model/claims/storage.js';
import type { DeviceStore } from './device-store.js';
import type { VolumeStore } from './volume-store.js';

/** How a claim stands once its order has been written: true if bound, false if not yet, or why it never will be. */
export function progressOf(store: VolumeStore, { claim, volume, node, consumers }: VolumeOrder): boolean | string {
  const subject = `persistentvolumeclaim "${claim.name}"`;
  const now = store.claims.items.get(claim.key);
  if (now?.uid !== claim.uid || now.deleting) return `${subject} was deleted`;
  if (now.bound) {
    // The two watches keep no order between them.
    const given = store.volumes.items.get(now.volumeName!);
    if (!given) return false;
    const stranded = consumers.find((consumer) => !reaches(given.reach, consumer.node));
    return stranded ? `${subject} was bound to a volume that node ${stranded.node.name} cannot reach` : true;
  }
  if (!volume) return now.selectedNode !== node && `provisioning failed for ${subject} on node ${node}`;
  const meant = store.volumes.items.get(volume.name);
  return !(meant && isMeantFor(meant, claim)) && `persistentvolume "${volume.name}" is no longer meant for ${subject}`;
}

/** The same for a device claim. One that the scheduler has just created may not have reached the store. */
export function attachmentWatch(
  { claims }: DeviceStore,
  { key, uid, name, servesPod }: DeviceClaim,
): () => boolean | string {
  let wasSeen = servesPod === undefined;
  return () => {
    const now = claims.items.get(key);
    if (now?.uid !== uid || !now.allocation) return wasSeen && `resourceclaim "${name}" has lost its allocation`;
    wasSeen = true;
    return typeof now.attached === 'string' ? `resourceclaim "${name}": ${now.attached}` : now.attached;
  };
}
