import { expect, test } from 'vitest';
import { describeFailure, runSeed } from './run.js';

const SEEDS_PER_TEST = 50;
const replayed = process.env.SEED;
const batches = replayed
  ? [[Number(replayed), Number(replayed)]]
  : [0, 1, 2, 3].map((batch) => [batch * SEEDS_PER_TEST + 1, (batch + 1) * SEEDS_PER_TEST]);

test.each(batches)('every promise is kept under the faults of seeds %i to %i', async (first, last) => {
  const failures = [];
  for (let seed = first; seed <= last; seed++) {
    const violation = await runSeed(seed);
    if (violation) failures.push(describeFailure(seed, violation));
  }
  expect(failures).toEqual([]);
});

test.each([
  [2500, "two holds keep each other's owner out"],
  [3300, 'a hold that was ready is pushed to a late node'],
  [4136, 'a limit runs out in mid-commit'],
])('seed %i, in which %s, keeps them too', async (seed) => {
  expect(await runSeed(seed)).toBeUndefined();
});

test('a seed replays step for step', async () => {
  const steps = async () => {
    const lines = [];
    await runSeed(3, { print: (line) => lines.push(line) });
    return lines;
  };
  const first = await steps();
  expect(first.length).toBeGreaterThan(50);
  expect(await steps()).toEqual(first);
});
