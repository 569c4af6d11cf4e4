// Consumable capacity: how much of a device one request takes.
import { formatQuantity, parseNanos } from '../quantity.js';
import { fields, type Fields, list } from '../raw.js';
import type { DeviceOption } from './device-claim.js';
import type { Device } from './devices.js';

/** Billionths, by the name of a capacity or a counter. */
export type DeviceAmounts = ReadonlyMap<string, bigint>;

/** Reads `{name: {value}}`. An amount that cannot be read is `otherwise`. */
export const parseValues = (written: unknown, otherwise: bigint): [string, bigint][] =>
  Object.entries(fields(written)).map(([name, one]) => [name, parseNanos(fields(one).value) ?? otherwise]);

/** The amount after rounding, or undefined if the policy allows none that is enough. */
function byPolicy(asked: bigint, { validRange, validValues }: Fields): bigint | undefined {
  if (list(validValues).length > 0) {
    const enough = list(validValues)
      .flatMap((one) => parseNanos(one) ?? [])
      .filter((one) => one >= asked);
    return enough.length > 0 ? enough.reduce((a, b) => (a < b ? a : b)) : undefined;
  }
  const [min = 0n, max, step] = ['min', 'max', 'step'].map((bound) => parseNanos(fields(validRange)[bound]));
  const above = asked > min ? asked - min : 0n;
  const amount = min + (step ? ((above + step - 1n) / step) * step : above);
  return max !== undefined && amount > max ? undefined : amount;
}

/** What a request takes of each of a device's capacities. Undefined if the device could not serve it even when idle. */
export function consumption(
  { capacity, driver, isShareable }: Device,
  requests: DeviceOption['capacity'],
): DeviceAmounts | undefined {
  const bare = (name: string): string => (name.startsWith(`${driver}/`) ? name.slice(driver.length + 1) : name);
  const unmet = new Map(requests.map(([name, amount]) => [bare(name), BigInt(amount)]));
  const amounts = new Map<string, bigint>();
  for (const [name, value] of parseValues(capacity, 0n)) {
    const policy = isShareable ? fields(fields(capacity[name]).requestPolicy) : {};
    const asked = unmet.get(bare(name));
    unmet.delete(bare(name));
    const amount = asked === undefined ? (parseNanos(policy.default) ?? value) : byPolicy(asked, policy);
    if (amount === undefined || amount > value) return undefined;
    amounts.set(name, amount);
  }
  return unmet.size === 0 ? amounts : undefined;
}

export const formatNanos = (nanos: bigint): string =>
  nanos % 1_000_000_000n === 0n ? formatQuantity('memory', nanos / 1_000_000_000n) : `${nanos}n`;
