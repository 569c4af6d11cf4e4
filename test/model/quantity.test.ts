import { expect, test } from 'vitest';
import { formatQuantity, parseNanos, parseResources } from '../../src/model/quantity.js';
import { seeded } from '../support/random.js';

test.each([
  ['cpu', '1', 1000n],
  ['cpu', 0.1, 100n],
  ['cpu', '100e-3', 100n],
  ['cpu', '+.5', 500n],
  ['cpu', '2.', 2000n],
  ['cpu', '1n', 1n],
  ['cpu', '1500u', 2n],
  ['cpu', 1e-7, 1n],
  ['cpu', '0', 0n],
  ['memory', '1.5Gi', 1610612736n],
  ['memory', '129M', 129000000n],
  ['memory', '1E', 10n ** 18n],
  ['memory', '1E3', 1000n],
  ['memory', '100Ei', 100n << 60n],
  ['memory', '9007199254740993', 9007199254740993n],
  ['memory', '1001m', 2n],
])('%s %s is %s', (name, written, want) => {
  expect(parseResources({ [name]: written }).get(name)).toBe(want);
});

test.each([
  '',
  '.',
  'Gi',
  '-1',
  '1K',
  '1ki',
  '1 Gi',
  '1e',
  '0x10',
  '1\n',
  '1e999999999',
  '9'.repeat(99),
  NaN,
  null,
  {},
])('%j is refused', (written) => expect(parseNanos(written)).toBeUndefined());

test('a bad amount is reported and the others are kept', () => {
  const problems: string[] = [];
  const resources = parseResources({ cpu: 'lots', memory: '1Ki' }, 'spec.max', (problem) => problems.push(problem));
  expect(resources).toEqual(new Map([['memory', 1024n]]));
  expect(problems).toEqual(['"cpu" in spec.max is "lots", which is not a quantity of zero or more']);
});

test.each([
  ['cpu', 2000n, '2'],
  ['cpu', 2500n, '2500m'],
  ['memory', 0n, '0'],
  ['memory', 3n << 30n, '3Gi'],
  ['memory', 500n << 20n, '500Mi'],
  ['memory', 2_000_000_000n, '2G'],
  ['ephemeral-storage', 1025n, '1025'],
  ['nvidia.com/gpu', 1_024_000n, '1024'],
  ['nvidia.com/gpu', 250n, '250m'],
])('%s %s is written %s', (name, amount, want) => expect(formatQuantity(name, amount)).toBe(want));

test('formatting loses nothing', () => {
  const random = seeded(1);
  for (let round = 0; round < 2000; round++) {
    const name = random.pick(['cpu', 'memory']);
    const amount = BigInt(random.below(5000)) * random.pick([1000n, 1024n]) ** BigInt(random.below(8));
    expect(parseResources({ [name]: formatQuantity(name, amount) }).get(name)).toBe(amount);
  }
});
