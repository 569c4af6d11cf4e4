import { expect, test } from 'vitest';
import { object, pod } from '../support/objects.js';
import { gpuNodes, job } from '../support/sharing.js';
import { World } from '../support/world.js';

test.each([
  { policy: 'none', waits: false },
  { policy: 'best-effort', waits: false },
  { policy: 'restricted', waits: true },
  { policy: 'single-numa-node', waits: true },
])('the NUMA policy $policy holds a pod up: $waits', async ({ policy, waits }) => {
  const annotations = { 'volcano.sh/numa-topology-policy': policy };
  const world = await new World(gpuNodes(1), pod('p', { annotations })).start();
  expect(world.where('p')).toHaveLength(waits ? 0 : 1);
  if (waits) expect(world.why('p')).toMatchObject({ reason: 'Invalid', message: expect.stringContaining(policy) });
});

test('limits for each node group hold up their own queue only', async () => {
  const limited = (name, limits) =>
    object('volcanoQueue', name, { annotations: { 'volcano.sh/nodegroup-resource-limits': limits } });
  const world = new World(gpuNodes(1), limited('a', '{"fast":{"cpu":"1"}}'), limited('b', '{}'));
  await world.add(job('held', 1, { queue: 'a' }), job('free', 1, { queue: 'b' })).start();
  expect(world.where('free')).toEqual(['n0']);
  expect(world.why('held')).toMatchObject({ reason: 'Invalid', message: expect.stringMatching(/queue a.*limits is/) });
});
