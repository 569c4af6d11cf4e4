import type { DeviceAmounts } from '../../model/claims/capacity.js';
import type { Device } from '../../model/claims/devices.js';
import { parseNanos } from '../../model/quantity.js';
import { fields, NONE } from '../../model/raw.js';

/** Something that several devices of a pool draw on, as the partitions of a card do on its memory. */
export interface Counter {
  free: bigint;
  /** The nodes of those devices. Undefined stands for a device of no one node. */
  readonly nodes: Set<string | undefined>;
}

/** One device's account. It outlives the device's slice for as long as something holds it. */
export interface DeviceState {
  readonly id: string;
  device: Device | undefined;
  /** Allocations that list it, written or planned. */
  holders: number;
  /** How many of those have only a share of it. */
  sharers: number;
  /** What the shares add up to, by capacity. */
  consumed: Map<string, bigint> | undefined;
  /** What it takes of its pool's counters while it has a holder. */
  draws: readonly (readonly [Counter, bigint])[];
  /** False while its pool lacks a slice. */
  poolIsWhole: boolean;
}

/** Whether it is free exactly when nothing holds it. */
export const isPlain = ({ device, draws }: DeviceState): boolean => draws.length === 0 && !device!.isShareable;

export function hold(item: DeviceState, share: DeviceAmounts | undefined, sign: 1 | -1): void {
  const wasHeld = item.holders > 0;
  item.holders += sign;
  if (wasHeld !== item.holders > 0) for (const [counter, amount] of item.draws) counter.free -= BigInt(sign) * amount;
  if (!share) return;
  item.sharers += sign;
  const consumed = (item.consumed ??= new Map<string, bigint>());
  for (const [name, amount] of share) consumed.set(name, (consumed.get(name) ?? 0n) + BigInt(sign) * amount);
}

/** Whether its holders have more than there is. */
export function isOverdrawn({ device, holders, sharers, consumed, draws }: DeviceState): boolean {
  if (holders > 1 && (sharers < holders || !device!.isShareable)) return true;
  if (draws.some(([{ free }]) => free < 0n)) return true;
  for (const [name, amount] of consumed ?? NONE)
    if (amount > (parseNanos(fields(device!.capacity[name]).value) ?? 0n)) return true;
  return false;
}
