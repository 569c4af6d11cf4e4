// Lists and maps. Every map is a Map, because the library's own literals turn their keys into strings.
import type { Environment } from '@marcbachmann/cel-js';
import { equal, numberOf, order } from './comparisons.js';
import { inRange } from './conversions.js';
import type { Meter } from './meter.js';

type AnyMap = Map<unknown, unknown>;

function keysOf(range: unknown): unknown[] {
  if (range instanceof Map) return [...(range as AnyMap).keys()];
  if (Array.isArray(range)) return range;
  throw new Error('a list or a map is needed');
}

/** From keys and values in turn. */
function mapOf(parts: readonly unknown[]): AnyMap {
  const map: AnyMap = new Map();
  for (let at = 0; at < parts.length; at += 2) {
    if (!['string', 'bigint', 'boolean'].includes(typeof parts[at]))
      throw new Error('the key of a map must be a string, an int or a bool');
    if (map.has(parts[at])) throw new Error('a map has the same key twice');
    map.set(parts[at], parts[at + 1]);
  }
  return map;
}

/** A whole number of any type finds the int that it equals. */
function keyOf(value: unknown): unknown {
  const number = numberOf(value);
  return number !== undefined && Number.isInteger(Number(number)) ? BigInt(number) : value;
}

function sum(list: readonly unknown[]): unknown {
  if (list.every((item) => typeof item === 'bigint')) return list.reduce((a, b) => inRange(a + b) as bigint, 0n);
  if (list.every((item) => typeof item === 'number')) return list.reduce((a, b) => a + b);
  throw new Error('sum() needs a list of ints or a list of doubles');
}

function extreme(sign: 1 | -1): (list: readonly unknown[]) => unknown {
  return (list) => {
    if (list.length === 0) throw new Error('an empty list has no min() or max()');
    return list.reduce((best, item) => (sign * order(item, best) > 0 ? item : best), list[0]);
  };
}

export function addCollections(env: Environment, meter: Meter): void {
  const holds =
    (list: unknown[]) =>
    (item: unknown): boolean => {
      meter.spendOn(list, 1);
      return list.some((other) => equal(item, other));
    };
  env
    .registerFunction('_map(dyn): map', mapOf)
    .registerFunction('_key(dyn): dyn', keyOf)
    .registerFunction('_keys(dyn): list', keysOf)
    .registerFunction('_pairs(dyn): list', (range: unknown) =>
      keysOf(range).map((key, index) =>
        range instanceof Map ? [key, (range as AnyMap).get(key)] : [BigInt(index), key],
      ),
    )
    // An unknown domain is not among the keys, yet has() finds it, as an empty map.
    .registerFunction('_in(dyn, dyn): bool', (item: unknown, range: unknown) =>
      keysOf(range).some((key) => equal(item, key)),
    )
    .registerFunction(
      '_has(map, string): bool',
      (map: AnyMap, field: string) => map.has(field) || map.get(field) !== undefined,
    )
    .registerFunction('_sets_contains(list, list): bool', (a: unknown[], b: unknown[]) => b.every(holds(a)))
    .registerFunction('_sets_intersects(list, list): bool', (a: unknown[], b: unknown[]) => b.some(holds(a)))
    .registerFunction(
      '_sets_equivalent(list, list): bool',
      (a: unknown[], b: unknown[]) => b.every(holds(a)) && a.every(holds(b)),
    )
    .registerFunction('list._indexOf(dyn): int', (list: unknown[], item: unknown) =>
      BigInt(list.findIndex((other) => equal(other, item))),
    )
    .registerFunction('list._lastIndexOf(dyn): int', (list: unknown[], item: unknown) =>
      BigInt(list.findLastIndex((other) => equal(other, item))),
    )
    .registerFunction('list.isSorted(): bool', (list: unknown[]) =>
      list.every((item, index) => order(list[Math.max(0, index - 1)], item) <= 0),
    )
    .registerFunction('list.min(): dyn', extreme(-1))
    .registerFunction('list.max(): dyn', extreme(1))
    .registerFunction('list.sum(): dyn', sum);
}
