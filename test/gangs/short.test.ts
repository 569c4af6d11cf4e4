import { expect, test } from 'vitest';
import { evicted, gpuNodes, job } from '../support/sharing.js';
import { World } from '../support/world.js';

const TIMEOUT = { profiles: [{ shortGangTimeoutMs: 60_000 }] };

test('a gang that stays short loses the rest after shortGangTimeout', async () => {
  const world = await new World(gpuNodes(1), job('train', 3)).start(TIMEOUT);
  await world.remove('train-0').settle(59_000);
  expect(evicted(world)).toEqual([]);
  await world.settle(2000);
  expect(evicted(world)).toEqual(['train-1', 'train-2']);
  expect(JSON.stringify(world.pods('train-1')[0].status.conditions)).toContain('shortGangTimeout of 60s');
});

test.each([
  ['with no timeout', {}, (world) => world.remove('train-0')],
  ['if a member succeeds', TIMEOUT, (world) => world.finish('train-0')],
  ['if its minimum is raised', TIMEOUT, (world) => world.add(job('train', 3, { minimum: 9 }).group)],
  [
    'if the member is replaced in time',
    TIMEOUT,
    async (world) => (await world.remove('train-0').settle(50_000)).add(job('train', 3).pods[0]),
  ],
])('a gang is left alone %s', async (_, options, change) => {
  const world = await new World(gpuNodes(1), job('train', 3)).start(options);
  await change(world);
  await world.settle(600_000);
  expect(evicted(world)).toEqual([]);
});

test('a member that succeeded still counts once its pod has been deleted', async () => {
  const world = new World(gpuNodes(1), job('train', 3));
  await (await world.start({ profiles: [{ shortGangTimeoutMs: 60_000 }] })).finish('train-0').settle();
  expect([...(await world.remove('train-0').settle(600_000)).evicted]).toEqual([]);
  expect([...(await world.remove('train-1').settle(600_000)).evicted]).toEqual(['train-2']);
});
