// Backtracking, for what a matching cannot express: shared devices, counters and `distinctAttribute`.
import { type DeviceState, hold, isOverdrawn, isPlain } from '../../cache/claims/device-state.js';
import { consumption, type DeviceAmounts } from '../../model/claims/capacity.js';
import type { DeviceOption } from '../../model/claims/device-claim.js';
import { attributeOf } from '../../model/claims/devices.js';
import type { Ask, Grant } from './grant.js';

export interface Distinct {
  readonly attribute: string;
  readonly asks: readonly Ask[];
}

/** The share that the option takes of the device, or undefined if it takes the whole. */
export const shareOf = ({ device }: DeviceState, option: DeviceOption): DeviceAmounts | undefined =>
  device!.isShareable ? consumption(device!, option.capacity) : undefined;

/** Holds devices as it goes, and lets go of them all before it returns. */
export function searchDevices(
  asks: readonly Ask[],
  distinct: readonly Distinct[],
  budget: { left: number },
): readonly Grant[] | undefined {
  const chosen = new Map(asks.map((ask) => [ask, [] as DeviceState[]]));
  const taken = new Set<DeviceState>();

  const clashes = (ask: Ask, { device }: DeviceState): boolean =>
    distinct.some(({ attribute, asks: covered }) => {
      if (!covered.includes(ask)) return false;
      const value = attributeOf(device!, attribute);
      return (
        value === undefined ||
        covered.some((one) => chosen.get(one)!.some((item) => attributeOf(item.device!, attribute) === value))
      );
    });

  function tryItem(index: number, position: number): boolean {
    const ask = asks[index]!;
    const item = ask.items[position]!;
    if (--budget.left < 0 || taken.has(item) || clashes(ask, item)) return false;
    // Whether a plain device is free was settled by the caller, who may be about to move its holder.
    const holds = !isPlain(item) && !ask.option.adminAccess;
    const share = shareOf(item, ask.option);
    if (holds) hold(item, share, 1);
    if (!share) taken.add(item);
    chosen.get(ask)!.push(item);
    const found = !(holds && isOverdrawn(item)) && fill(index, position);
    if (!found) chosen.get(ask)!.pop();
    taken.delete(item);
    if (holds) hold(item, share, -1);
    return found;
  }

  /** A request gets a shared device twice only if it cannot have another. */
  function fill(index: number, last: number): boolean {
    const ask = asks[index];
    if (!ask) return true;
    const lacking = ask.count - chosen.get(ask)!.length;
    if (lacking === 0) return fill(index + 1, -1);
    const repeats = mayRepeat(ask);
    for (let at = last + 1; at <= ask.items.length - (repeats ? 1 : lacking) && budget.left >= 0; at++)
      if (tryItem(index, at)) return true;
    return repeats && last >= 0 && tryItem(index, last);
  }

  return fill(0, -1) ? asks.map((ask) => ({ ...ask, items: chosen.get(ask)! })) : undefined;
}

export const mayRepeat = ({ option, items }: Grant): boolean =>
  option.count !== 'all' && !option.adminAccess && items.some(({ device }) => device!.isShareable);

/** Whether the option could have the device if it asked for nothing else. */
export function hasRoomFor(item: DeviceState, option: DeviceOption): boolean {
  const share = shareOf(item, option);
  hold(item, share, 1);
  const fits = !isOverdrawn(item);
  hold(item, share, -1);
  return fits;
}
