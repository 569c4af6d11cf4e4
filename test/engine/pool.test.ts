import { expect, test } from 'vitest';
import { Engine } from '../../src/engine/engine.js';

test.each([
  { name: 'a small batch stays on the main thread', options: { workers: 1 }, visits: [1000], want: [false] },
  { name: 'a large one goes to the workers', options: { workers: 1 }, visits: [1e6, 1000], want: [true, false] },
  { name: 'none does without workers', options: { workers: 0 }, visits: [1e9], want: [false] },
  {
    name: 'a thrifty pool waits until it pays',
    options: { workers: 1, thrifty: true },
    visits: [2e7, 2e7, 1e6],
    want: [false, true, true],
  },
])('$name', ({ options, visits, want }) => {
  const engine = new Engine(options);
  expect(visits.map((count) => engine.offer(count))).toEqual(want);
});
