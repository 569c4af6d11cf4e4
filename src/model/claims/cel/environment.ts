// The functions that Kubernetes adds to CEL. Names with an underscore are the ones that rewrite.ts calls.
import type { Environment } from '@marcbachmann/cel-js';
import { addCollections } from './collections.js';
import { compare, equal, mustEqual, order } from './comparisons.js';
import { convertible, inRange } from './conversions.js';
import { load } from './load.js';
import type { Meter } from './meter.js';
import { addStrings } from './strings.js';
import { parseQuantity, parseSemver, Quantity, required, Semver } from './values.js';

const NANOS = 1_000_000_000n;
/** The rewritten source is deeper than what was written. */
const MAX_DEPTH = 1000;

function addComparisons<T>(env: Environment, type: string, rank: (a: T, b: T) => number): void {
  env
    .registerFunction(`${type}.compareTo(${type}): int`, (a: T, b: T) => BigInt(rank(a, b)))
    .registerFunction(`${type}.isGreaterThan(${type}): bool`, (a: T, b: T) => rank(a, b) > 0)
    .registerFunction(`${type}.isLessThan(${type}): bool`, (a: T, b: T) => rank(a, b) < 0);
}

function addQuantities(env: Environment): void {
  const whole = ({ nanos, isPlain }: Quantity): bigint | undefined => {
    if (nanos % NANOS !== 0n || BigInt.asIntN(64, nanos / NANOS) !== nanos / NANOS) return undefined;
    if (isPlain) return nanos / NANOS;
    throw new Error(`Kubernetes may not take ${nanos / NANOS} for an integer as it is written; use compareTo`);
  };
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
    .registerFunction('Quantity.asApproximateFloat(): double', ({ nanos }: Quantity) => Number(`${nanos}e-9`));
  for (const [name, by] of [
    ['add', 1n],
    ['sub', -1n],
  ] as const) {
    env
      .registerFunction(
        `Quantity.${name}(Quantity): Quantity`,
        (a: Quantity, b: Quantity) => new Quantity(a.nanos + by * b.nanos, a.isPlain && b.isPlain),
      )
      .registerFunction(
        `Quantity.${name}(int): Quantity`,
        (a: Quantity, b: bigint) => new Quantity(a.nanos + by * b * NANOS, a.isPlain),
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
    .registerFunction('_equal(dyn, dyn): bool', mustEqual)
    .registerFunction('_unequal(dyn, dyn): bool', (a: unknown, b: unknown) => !equal(a, b))
    .registerFunction('_order(dyn, dyn): int', (a: unknown, b: unknown) => BigInt(order(a, b)))
    .registerFunction('_convertible(dyn, string): dyn', convertible)
    .registerFunction('_inRange(dyn): dyn', inRange);
  addQuantities(env);
  addVersions(env);
  addStrings(env, meter);
  addCollections(env, meter);
  return env;
}
