// Equality and order as Kubernetes has them. The library's differ on optionals, mixed numbers and nested values.
import { load } from './load.js';
import { Quantity, Semver } from './values.js';

type Ordered = bigint | number | string;

export const compare = (a: Ordered, b: Ordered): number => (a < b ? -1 : a > b ? 1 : 0);

/** The value of a number, or the milliseconds of a time. The library does not export its classes for those. */
export function numberOf(value: unknown): bigint | number | undefined {
  const inner: unknown = typeof value === 'object' ? value?.valueOf() : value;
  return typeof inner === 'bigint' || typeof inner === 'number' ? inner : undefined;
}

/** Undefined if `a` is a quantity or a version and `b` is not: that is an error to `==`, and unequal to the rest. */
export function equal(a: unknown, b: unknown): boolean | undefined {
  if (a === null || b === null) return a === b;
  if (a instanceof Quantity) return b instanceof Quantity ? a.nanos === b.nanos : undefined;
  if (a instanceof Semver) return b instanceof Semver ? a.version.compare(b.version) === 0 : undefined;
  const [x, y] = [numberOf(a), numberOf(b)];
  if (x !== undefined && y !== undefined) return typeof x === typeof y ? x === y : Number(x) === Number(y);
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => mustEqual(item, b[index]));
  if (a instanceof Map && b instanceof Map)
    return a.size === b.size && [...a.keys()].every((key) => b.has(key) && mustEqual(a.get(key), b.get(key)));
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b) === 0;
  const { Optional } = load.cel();
  if (a instanceof Optional && b instanceof Optional)
    return a.hasValue() && b.hasValue() ? equal(a.value(), b.value()) : a.hasValue() === b.hasValue();
  return a === b;
}

export function mustEqual(a: unknown, b: unknown): boolean {
  const same = equal(a, b);
  if (same === undefined) throw new Error('a quantity or a version can be compared only with another');
  return same;
}

export function order(a: unknown, b: unknown): number {
  const [x, y] = [numberOf(a), numberOf(b)];
  if (Number.isNaN(x) || Number.isNaN(y)) throw new Error('NaN has no order');
  if (x !== undefined && y !== undefined) return typeof x === typeof y ? compare(x, y) : compare(Number(x), Number(y));
  if (typeof a === 'boolean' && typeof b === 'boolean') return Number(a) - Number(b);
  if (typeof a === 'string' && typeof b === 'string') return Buffer.compare(Buffer.from(a), Buffer.from(b));
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b);
  throw new Error('only two numbers, strings, bytes or bools have an order; quantities and versions have compareTo');
}
