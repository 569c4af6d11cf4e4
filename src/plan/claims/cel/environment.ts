// The functions that Kubernetes adds to CEL. Names with an underscore are the ones that rewrite.ts calls.
import { isDeepStrictEqual } from 'node:util';
import type { Environment } from '@marcbachmann/cel-js';
import type { RE2JS } from 're2js';
import { Memo } from '../../../model/intern.js';
import { load } from './load.js';
import type { Meter } from './meter.js';
import { parseQuantity, parseSemver, Quantity, required, Semver } from './values.js';

const NANOS = 1_000_000_000n;
/** The rewritten source is deeper than what was written. */
const MAX_DEPTH = 1000;

type Ordered = bigint | number | string;
const compare = (a: Ordered, b: Ordered): number => (a < b ? -1 : a > b ? 1 : 0);

function addComparisons<T>(env: Environment, type: string, order: (a: T, b: T) => number): void {
  env
    .registerOperator(`${type} == ${type}`, (a: T, b: T) => order(a, b) === 0)
    .registerFunction(`${type}.compareTo(${type}): int`, (a: T, b: T) => BigInt(order(a, b)))
    .registerFunction(`${type}.isGreaterThan(${type}): bool`, (a: T, b: T) => order(a, b) > 0)
    .registerFunction(`${type}.isLessThan(${type}): bool`, (a: T, b: T) => order(a, b) < 0);
}

function addQuantities(env: Environment): void {
  const whole = ({ nanos }: Quantity): bigint | undefined =>
    nanos % NANOS === 0n && BigInt.asIntN(64, nanos / NANOS) === nanos / NANOS ? nanos / NANOS : undefined;
  const sign = ({ nanos }: Quantity): bigint => BigInt(compare(nanos, 0n));
  env
    .registerType('Quantity', { ctor: Quantity, fields: {} })
    .registerFunction('quantity(string): Quantity', (text: string) => required(parseQuantity(text), text, 'quantity'))
    .registerFunction('isQuantity(string): bool', (text: string) => parseQuantity(text) !== undefined)
    .registerFunction('sign(Quantity): int', sign)
    .registerFunction('Quantity.sign(): int', sign)
    .registerFunction('Quantity.isInteger(): bool', (one: Quantity) => whole(one) !== undefined)
    .registerFunction('Quantity.asInteger(): int', (one: Quantity) =>
      required(whole(one), Number(one.nanos) / 1e9, '64-bit integer'),
    )
    .registerFunction('Quantity.asApproximateFloat(): double', ({ nanos }: Quantity) => Number(nanos) / 1e9);
  for (const [name, by] of [
    ['add', 1n],
    ['sub', -1n],
  ] as const) {
    env
      .registerFunction(
        `Quantity.${name}(Quantity): Quantity`,
        (a: Quantity, b: Quantity) => new Quantity(a.nanos + by * b.nanos),
      )
      .registerFunction(
        `Quantity.${name}(int): Quantity`,
        (a: Quantity, b: bigint) => new Quantity(a.nanos + by * b * NANOS),
      );
  }
  addComparisons<Quantity>(env, 'Quantity', (a, b) => compare(a.nanos, b.nanos));
}

function addVersions(env: Environment): void {
  env.registerType('Semver', { ctor: Semver, fields: {} });
  for (const parameters of ['string', 'string, bool']) {
    env
      .registerFunction(`semver(${parameters}): Semver`, (text: string, normalize?: boolean) =>
        required(parseSemver(text, normalize), text, 'semantic version'),
      )
      .registerFunction(
        `isSemver(${parameters}): bool`,
        (text: string, normalize?: boolean) => parseSemver(text, normalize) !== undefined,
      );
  }
  for (const part of ['major', 'minor', 'patch'] as const)
    env.registerFunction(`Semver.${part}(): int`, ({ version }: Semver) => BigInt(version[part]));
  addComparisons<Semver>(env, 'Semver', (a, b) => a.version.compare(b.version));
}

function addStrings(env: Environment, meter: Meter): void {
  const patterns = new Memo<RE2JS>();
  const matcher = (text: string, pattern: string): ReturnType<RE2JS['matcher']> => {
    meter.spend(pattern.length * (1 + text.length / 10));
    return (patterns.get(pattern) ?? patterns.add(pattern, load.re2().RE2JS.compile(pattern))).matcher(text);
  };
  const findAll = (text: string, pattern: string, most = -1n): string[] => {
    const found = [];
    for (const search = matcher(text, pattern); found.length !== Number(most) && search.find();)
      found.push(search.group() ?? '');
    return found;
  };
  const replace = (text: string, old: string, fresh: string, most = -1n): string => {
    meter.spend((text.length * fresh.length) / 10);
    let left = Number(most);
    return text.replaceAll(old, () => (left === 0 ? old : (left--, fresh)));
  };
  env
    .registerFunction('_matches(string, string): bool', (text: string, pattern: string) =>
      matcher(text, pattern).find(),
    )
    .registerFunction(
      'string.find(string): string',
      (text: string, pattern: string) => findAll(text, pattern, 1n)[0] ?? '',
    )
    .registerFunction('string.findAll(string): list<string>', findAll)
    .registerFunction('string.findAll(string, int): list<string>', findAll)
    .registerFunction('string.replace(string, string): string', replace)
    .registerFunction('string.replace(string, string, int): string', replace)
    .registerFunction('string.charAt(int): string', (text: string, index: bigint) =>
      required([...text, ''][Number(index)], Number(index), 'position in the string'),
    );
}

function addLists(env: Environment, meter: Meter): void {
  const holds =
    (list: unknown[]) =>
    (item: unknown): boolean => {
      meter.spendOn(list, 1);
      return list.some((other) => isDeepStrictEqual(other, item));
    };
  env
    .registerFunction('_sets_contains(list, list): bool', (a: unknown[], b: unknown[]) => b.every(holds(a)))
    .registerFunction('_sets_intersects(list, list): bool', (a: unknown[], b: unknown[]) => b.some(holds(a)))
    .registerFunction(
      '_sets_equivalent(list, list): bool',
      (a: unknown[], b: unknown[]) => b.every(holds(a)) && a.every(holds(b)),
    )
    .registerFunction('list.min(): dyn', (list: Ordered[]) => list.reduce((a, b) => (b < a ? b : a)))
    .registerFunction('list.max(): dyn', (list: Ordered[]) => list.reduce((a, b) => (b > a ? b : a)))
    .registerFunction('list.sum(): dyn', (list: number[]) => (list.length > 0 ? list.reduce((a, b) => a + b) : 0n));
}

export function createEnvironment(meter: Meter): Environment {
  const env = new (load.cel().Environment)({
    enableOptionalTypes: true,
    homogeneousAggregateLiterals: false,
    limits: { maxDepth: MAX_DEPTH },
  })
    .registerVariable('device', 'map')
    .registerFunction('_spend(dyn, int): dyn', (value: unknown, weight: bigint) => {
      meter.spendOn(value, Number(weight));
      return value;
    })
    // An unknown domain reads as an empty map, yet it is not among the keys.
    .registerFunction('_keys(dyn): dyn', (value: unknown) =>
      value instanceof Map ? [...(value as Map<unknown, unknown>).keys()] : value,
    )
    .registerFunction('_has(map, string): bool', (map: Map<string, unknown> | object, field: string) =>
      map instanceof Map ? map.has(field) : Object.hasOwn(map, field),
    );
  addQuantities(env);
  addVersions(env);
  addStrings(env, meter);
  addLists(env, meter);
  return env;
}
