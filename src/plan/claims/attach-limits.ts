// NodeVolumeLimits: how many distinct volumes of a CSI driver a node can have attached.
import type { Mounts } from '../../cache/claims/mounts.js';
import type { VolumeStore } from '../../cache/claims/volume-store.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { Attachable } from '../../model/claims/storage.js';
import type { Pod } from '../../model/types.js';

/** A claim with no volume yet counts against the provisioner of its class. */
export function attachablesOf(store: VolumeStore, { namespace, volumes }: Pod): Attachable[] {
  return volumes.flatMap((mount): Attachable | Attachable[] => {
    if (mount.type === 'disk') return mount.csiDriver ? { driver: mount.csiDriver, id: mount.id } : [];
    const claim = store.claims.items.get(`${namespace}/${mount.claimName}`);
    if (!claim) return [];
    const volume = claim.volumeName === undefined ? undefined : store.volumes.items.get(claim.volumeName);
    if (volume) return volume.attachable ?? [];
    const driver = store.classes.items.get(claim.className)?.driver;
    return driver ? { driver, id: `claim/${claim.key}` } : [];
  });
}

export function exceedsLimit(
  store: VolumeStore,
  mounts: Mounts,
  wanted: readonly Attachable[],
  nodeInfo: NodeInfo,
): boolean {
  const limits = store.attachLimits.items.get(nodeInfo.name);
  if (!limits) return false;
  const attachments = store.attachedTo.get(nodeInfo.name);
  const atMost = wanted.length + (mounts.onNode.get(nodeInfo) ?? 0) + (attachments?.size ?? 0);
  if (wanted.every(({ driver }) => atMost <= (limits.get(driver) ?? Infinity))) return false;

  const present = [
    ...nodeInfo.podInfos.flatMap(({ pod }) => attachablesOf(store, pod)),
    ...[...(attachments ?? [])].flatMap(({ volumeName = '' }) => store.volumes.items.get(volumeName)?.attachable ?? []),
  ];
  const count = (all: readonly Attachable[], of: string): number =>
    new Set(all.filter(({ driver }) => driver === of).map(({ id }) => id)).size;
  return [...limits].some(([driver, limit]) => {
    const after = count([...present, ...wanted], driver);
    return after > limit && after > count(present, driver);
  });
}
