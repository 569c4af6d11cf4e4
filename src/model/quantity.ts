// Kubernetes quantities, exactly. They are summed in billionths and rounded up once, as kube-scheduler does.
import { Memo } from './intern.js';
import { type Complain, fields, isFields, quote } from './raw.js';
import type { Resources } from './types.js';

export const GPU = 'nvidia.com/gpu';

export const NO_RESOURCES: Resources = new Map();

const QUANTITY = /^\+?(\d*)(?:\.(\d*))?(?:([KMGTPE])i|[eE]([+-]?\d+)|([numkMGTPE]))?$/;
const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const BYTES = /^(memory$|hugepages-)|storage$/;
const BINARY_PREFIXES = 'KMGTPE';
// Without these, `1e999999999` would stall the scheduler on one multiplication.
const LONGEST_QUANTITY = 64;
const LARGEST_EXPONENT = 64;

const known = new Memo<bigint>();

/** Billionths of a unit, or undefined for anything but a quantity of zero or more. */
export function parseNanos(value: unknown): bigint | undefined {
  const written = typeof value === 'number' ? String(value) : value;
  if (typeof written !== 'string' || written.length > LONGEST_QUANTITY) return undefined;
  const cached = known.get(written);
  if (cached !== undefined) return cached;

  const [, whole = '', fraction = '', binary, power, decimal] = QUANTITY.exec(written) ?? [];
  const exponent = decimal ? DECIMAL_EXPONENTS[decimal]! : Number(power ?? 0);
  if (whole + fraction === '' || Math.abs(exponent) > LARGEST_EXPONENT) return undefined;
  const digits = BigInt(whole + fraction) << BigInt(binary ? 10 * (BINARY_PREFIXES.indexOf(binary) + 1) : 0);
  const shift = BigInt(9 + exponent - fraction.length);
  return known.add(written, shift >= 0n ? digits * 10n ** shift : divideUp(digits, 10n ** -shift));
}

function divideUp(amount: bigint, divisor: bigint): bigint {
  return (amount + divisor - 1n) / divisor;
}

/** The amount that stands for 1. Cores and GPUs are counted in thousandths, since pods share them. */
export const unitOf = (name: string): bigint => (name === 'cpu' || name === GPU ? 1000n : 1n);

/** For people and metrics: cores, GPUs, bytes. It may not be exact. */
export const inUnits = (name: string, amount: bigint | number): number => Number(amount) / Number(unitOf(name));

/** From billionths to the resource's own amounts. */
export function roundUp(name: string, nanos: bigint): bigint {
  return divideUp(nanos, 1_000_000_000n / unitOf(name));
}

/** A resource list in billionths, without its bad values. `path` is where a complaint says the list is. */
export function parseNanoList(value: unknown, path: string, complain?: Complain): Map<string, bigint> {
  if (value != null && !isFields(value)) complain?.(`${path} is ${quote(value)}, which is not a list of resources`);
  const amounts = new Map<string, bigint>();
  for (const [name, written] of Object.entries(fields(value))) {
    const nanos = parseNanos(written);
    if (nanos !== undefined) amounts.set(name, nanos);
    else complain?.(`${quote(name)} in ${path} is ${quote(written)}, which is not a quantity of zero or more`);
  }
  return amounts;
}

/** Keeps zero amounts, since a cap of zero is not the same as no cap. */
export function parseResources(value: unknown, path = 'resources', complain?: Complain): Resources {
  const amounts = parseNanoList(value, path, complain);
  for (const [name, nanos] of amounts) amounts.set(name, roundUp(name, nanos));
  return amounts.size === 0 ? NO_RESOURCES : amounts;
}

/** The amount as a user would write it, with nothing rounded. */
export function formatQuantity(name: string, amount: bigint): string {
  if (unitOf(name) > 1n) return amount % 1000n === 0n ? `${amount / 1000n}` : `${amount}m`;
  if (amount === 0n || !BYTES.test(name)) return `${amount}`;
  const spellings = [spell(amount, 1024n, ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei']), spell(amount, 1000n, [...'kMGTPE'])];
  return spellings.reduce((best, other) => (other.length < best.length - 1 ? other : best));
}

/** As `formatQuantity`, but an odd number of bytes, such as a sum or a share, is rounded down to a tenth of a Gi. */
export function formatRoughly(name: string, amount: bigint): string {
  const exact = formatQuantity(name, amount);
  const isOdd = BYTES.test(name) && amount >= 2n ** 30n && /^\d{5}/.test(exact);
  return isOdd ? `${Number((10n * amount) >> 30n) / 10}Gi` : exact;
}

function spell(amount: bigint, base: bigint, suffixes: readonly string[]): string {
  let steps = 0;
  for (; steps < suffixes.length && amount % base === 0n; steps++) amount /= base;
  return `${amount}${suffixes[steps - 1] ?? ''}`;
}

const CARD_RESOURCE =
  /^(nvidia\.com\/gpu(mem|mem-percentage|cores)|volcano\.sh\/vgpu-(number|memory|memory-percentage|cores)|koordinator\.sh\/gpu(-core|-memory|-memory-ratio|\.shared)?)$/;

/** Whether it describes a share of a GPU card. Such a resource is fitted card by card, and not against the node. */
export const isCardResource = (name: string): boolean =>
  name !== GPU && name.includes('gpu') && CARD_RESOURCE.test(name);

/** Any other extended resource counts, because nothing marks one as a GPU. */
export const isAccelerator = (name: string): boolean =>
  name === GPU || (name.includes('/') && !name.includes('kubernetes.io/') && !isCardResource(name));
