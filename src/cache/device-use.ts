// GPU cards and DRA's devices in one form, for people to read.
import { useOf } from '../model/cards/card.js';
import { parseValues } from '../model/claims/capacity.js';
import { plannedUid } from '../model/claims/extended-claim.js';
import type { Pod } from '../model/types.js';
import type { Cache } from './cache.js';
import type { DeviceState } from './claims/device-state.js';
import { groupClaimFor } from './claims/group-claims.js';
import type { NodeInfo } from './nodes.js';

export interface DeviceUse {
  readonly id: string;
  /** Null for a device that belongs to no one node. */
  readonly node: string | null;
  /** A card's model, or a device's driver. */
  readonly type: string;
  /** The pods or claims that hold it. */
  readonly holders: number;
  /** Of its memory, or of the capacity or counter that has least left. Rounded up. */
  readonly percent: number;
}

const percentOf = (used: number, whole: number): number =>
  used > 0 ? Math.min(100, Math.ceil((100 * used) / whole)) : 0;

function cardUse({ name, node, podInfos }: NodeInfo): DeviceUse[] {
  const uses = podInfos.flatMap(({ pod }) => (pod.shares ? [...useOf(pod.shape.cards!, pod.shares)] : []));
  return (node?.cards?.cards ?? []).map(({ id, key, model, memory }) => {
    const own = uses.filter(([card]) => card === key);
    const used = own.reduce((sum, [, use]) => sum + use.memory, 0);
    return { id, node: name, type: model || 'GPU', holders: own.length, percent: percentOf(used, memory) };
  });
}

function claimedUse({ id, device, holders, sharers, consumed, draws }: DeviceState): DeviceUse {
  const parts = parseValues(device!.capacity, 0n).map(([name, value]) =>
    percentOf(Number(consumed?.get(name) ?? 0), Number(value)),
  );
  const isBlocked = holders === 0 && draws.some(([{ free }, amount]) => free < amount);
  const percent = holders > sharers || isBlocked ? 100 : Math.max(0, ...parts);
  return { id, node: device!.nodeName ?? null, type: device!.driver, holders, percent };
}

/** With no node, the devices that belong to none. */
export function deviceUseOn({ devices: { inventory } }: Cache, nodeInfo?: NodeInfo): DeviceUse[] {
  inventory.settle();
  if (!nodeInfo) return inventory.shared.items.map(claimedUse);
  return [
    ...(nodeInfo.node?.cards ? cardUse(nodeInfo) : []),
    ...(inventory.local.get(nodeInfo.name)?.items.map(claimedUse) ?? []),
  ];
}

/** The ids of the cards and devices that a pod has on this node. */
export function devicesOf(cache: Cache, pod: Pod, nodeInfo: NodeInfo | undefined): string[] {
  const { devices } = cache;
  const cards = nodeInfo?.node?.cards?.cards.filter(({ key }) => pod.shares?.some(({ card }) => card === key)) ?? [];
  const named = pod.deviceClaims.flatMap(
    (entry) =>
      devices.claimNamed(pod.namespace, (groupClaimFor(cache, pod, entry)?.entry ?? entry).claimName ?? '') ?? [],
  );
  const allocations = [...named, ...(devices.extended.claims.get(pod.uid) ?? [])].map((claim) =>
    devices.allocationOf(claim),
  );
  const held = [...allocations, devices.picks.get(plannedUid(pod.uid))].flatMap(
    (allocation) => allocation?.devices ?? [],
  );
  return [...new Set([...cards, ...held].map(({ id }) => id))];
}
