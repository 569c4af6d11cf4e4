import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runDevicePlugin } from '../../src/sim/device-plugin.js';
import { parseManifests } from '../../src/sim/input/manifests.js';
import { simulate } from '../../src/simulation/simulate.js';
import { CARD_MIB, hamiNode, holding, LOCK, memoryByCard, REGISTER, share } from '../support/cards.js';
import { gang, GPU, pod } from '../support/objects.js';
import { seeded } from '../support/random.js';
import { counts, drain, evicted, queue, times } from '../support/sharing.js';
import { World } from '../support/world.js';

async function served(...objects) {
  const world = new World(objects);
  runDevicePlugin(world.cluster);
  return world.start();
}

const liveOn = (world) =>
  memoryByCard(
    world.cluster.objects('pod').filter(({ spec, status }) => spec.nodeName && status.phase !== 'Succeeded'),
  );
const lockOn = (world, name) => world.cluster.get({ kind: 'node', name }).metadata.annotations[LOCK];

test('a share fits on one card, and whole GPUs count as cards', async () => {
  const world = await served(
    hamiNode('n', 3),
    times(3, (at) => pod(`a-${at}`, share(60))),
    pod('b', share(60)),
    pod('c', { gpu: 1 }),
    pod('d', share(40)),
  );
  expect(counts(world, 'a', 'b', 'c', 'd')).toEqual([3, 0, 0, 1]);
  expect(Object.values(liveOn(world)).sort()).toEqual([24_000, 24_000, 40_000]);
});

test('a forged allocation reserves nothing, and a bad register costs only its node', async () => {
  const forged = pod('forged', { cpu: 99, ...share(100), annotations: holding('n0-0', 100) });
  const world = await served(
    hamiNode('n0', 1),
    hamiNode('n1', 1, { annotations: { [REGISTER]: '[{' } }),
    forged,
    pod('a', share(90)),
    pod('b', share(90)),
  );
  expect([world.where('a'), world.where('b'), world.cluster.events.count('UnreadableGPUCards')]).toEqual([
    ['n0'],
    [],
    1,
  ]);
});

test('a queue counts a share as that part of a GPU', async () => {
  const inQueue = (at) => pod(`p-${at}`, { ...share(25), annotations: { 'scheduling.volcano.sh/queue-name': 'q' } });
  const world = await served(hamiNode('n', 4), queue('q', { capability: { [GPU]: '1' } }), times(6, inQueue));
  expect([counts(world, 'p'), world.why('p').reason]).toEqual([[4], 'WaitingForQueue']);
});

test('preemption frees a card with the fewest victims', async () => {
  const on = (name, card, percent) =>
    pod(name, { ...share(percent), annotations: holding(card, percent), spec: { nodeName: 'n' } });
  const world = await served(
    hamiNode('n', 2),
    times(3, (at) => on(`small-${at}`, 'n-0', 30)),
    on('large', 'n-1', 90),
    pod('urgent', { ...share(80), spec: { priority: 9 } }),
  );
  expect(evicted(world)).toEqual(['large']);
  await drain(world);
  expect(memoryByCard(world.pods('urgent'))).toEqual({ 'n-1': 32_000 });
});

test('a gang binds one member at a time on each node, and nodes side by side', async () => {
  const world = await new World(hamiNode('n0', 1), hamiNode('n1', 1), gang('job', 4, { each: share(50) })).start();
  expect(world.where('job')).toEqual(['n0', 'n1']);
  expect(lockOn(world, 'n0')).toContain(world.pods('job').find(({ spec }) => spec.nodeName === 'n0').metadata.name);
  runDevicePlugin(world.cluster);
  await world.settle();
  expect([world.where('job'), lockOn(world, 'n0')]).toEqual([['n0', 'n0', 'n1', 'n1'], undefined]);
});

test.each(times(10, (seed) => seed))(
  'through churn and crashes no card is overfilled, and nothing that fits waits (seed %i)',
  async (seed) => {
    const random = seeded(seed);
    const world = await served(times(3, (at) => hamiNode(`n${at}`, 2)));
    for (let step = 0; step < 60; step++) {
      await world
        .add(pod(`p${step}`, share(random.pick([10, 25, 35, 50, 70, 100]))))
        .finish(`p${random.below(step + 1)}`)
        .settle(random.pick([0, 1, 2000]));
      if (random.chance(0.1)) await (world.crash(), world.start({ settleMs: 0 }));
      expect(Math.max(0, ...Object.values(liveOn(world)))).toBeLessThanOrEqual(CARD_MIB);
    }
    await world.settle(600_000);
    const used = Object.values(liveOn(world));
    const waiting = world.cluster.objects('pod').filter(({ spec }) => !spec.nodeName);
    const smallest = Math.min(
      ...waiting.map(({ spec }) => spec.containers[0].resources.limits['nvidia.com/gpumem-percentage']),
    );
    expect([used.length, (smallest * CARD_MIB) / 100 > CARD_MIB - Math.min(...used)]).toEqual([6, true]);
  },
);

test.each(readdirSync('examples/gpu-sharing'))('in %s, two pods share a GPU and a third does not fit', async (file) => {
  const { placements, waits, devices } = await simulate({
    objects: parseManifests(readFileSync(`examples/gpu-sharing/${file}`)),
  });
  expect([placements.map((placement) => placement.devices.length), waits.length]).toEqual([[1, 1], 1]);
  expect(devices.filter(({ holders }) => holders > 0).reduce((sum, { holders }) => sum + holders, 0)).toBe(2);
});

test.each(['hami', 'volcano', 'koordinator'])("a copy of the %s example's node has cards of its own", async (name) => {
  const objects = parseManifests(readFileSync(`examples/gpu-sharing/${name}.yaml`));
  const { placements } = await simulate({ objects, addNodes: { count: 1 } });
  expect(placements).toHaveLength(3);
  expect(new Set(placements.flatMap(({ devices }) => devices)).size).toBe(2);
});

test.each([1, 2, 3])('pods that ask the same of cards go where each would alone (seed %i)', async (seed) => {
  const placements = async (annotationsOf) => {
    const random = seeded(seed);
    const sharer = (at) =>
      pod(`p-${at}`, { ...share(random.pick([20, 35, 70])), cpu: `${100 + at}m`, annotations: annotationsOf(at) });
    const objects = [...times(6, (at) => hamiNode(`n${at}`, 2)), ...times(40, sharer)];
    return (await simulate({ objects })).placements;
  };
  const alike = await placements(() => ({}));
  expect(alike.length).toBeGreaterThan(20);
  expect(alike).toEqual(await placements((at) => ({ 'nvidia.com/nouse-gpuuuid': `absent-${at}` })));
});
