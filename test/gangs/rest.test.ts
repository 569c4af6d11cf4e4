import { expect, test } from 'vitest';
import { blindObserver } from '../../src/runtime/observer.js';
import { gang, node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const running = (name, spec) => pod(name, { cpu: 2, spec: { nodeName: 'n', ...spec } });
const urgent = (spec) => gang('job', 2, { each: { cpu: 3, spec: { priority: 10, ...spec } } });

test.each([
  { name: 'has no room', job: urgent({ preemptionPolicy: 'Never' }), residents: {} },
  { name: 'has a hold', job: urgent({ preemptionPolicy: 'Never' }), residents: { restartPolicy: 'Never' } },
  { name: 'waits for its victims', job: urgent({}), residents: {} },
])('while a gang $name, nothing is tried again at rest', async ({ job, residents }) => {
  let attempts = 0;
  const others = ['a', 'b', 'c'].map((name) => running(name, residents));
  const world = new World(node('n', { cpu: 6 }), others, job, pod('large', { cpu: 7 }));
  await world.start({ observer: { ...blindObserver, attempted: () => attempts++ } });
  await world.remove('a').settle(20_000);
  attempts = 0;
  await world.settle(30_000);
  expect([world.where('job'), attempts]).toEqual([[], 0]);
});
