import { expect, onTestFinished, test } from 'vitest';
import { Engine } from '../../src/engine/engine.js';
import { silentLog } from '../../src/runtime/log.js';

test.each([
  { name: 'a small batch stays on the main thread', thrifty: false, visits: [1000], wantHops: [0] },
  { name: 'a large one goes to the workers', thrifty: false, visits: [1e6, 1000], wantHops: [1, 1] },
  { name: 'a thrifty pool waits until it pays', thrifty: true, visits: [2e7, 2e7, 1e6], wantHops: [0, 1, 2] },
])('$name', async ({ thrifty, visits, wantHops }) => {
  let hops = 0;
  const engine = new Engine({ workers: 1, thrifty, log: { ...silentLog, verbose: () => hops++ } });
  onTestFinished(() => engine.close());
  const hopsSoFar = [];
  for (const count of visits) {
    await engine.run([], count);
    hopsSoFar.push(hops);
  }
  expect(hopsSoFar).toEqual(wantHops);
});
