import { expect, test } from 'vitest';
import { gpuNodes, gpus, job, queue, times } from '../support/sharing.js';
import { World } from '../support/world.js';

const asVolcano = { profiles: [{ standsInForVolcano: true }], settleMs: 2000 };
const podless = (name, count, inQueue = 'q') =>
  job(name, 0, { queue: inQueue, minimum: count, spec: { minResources: gpus(count) } });
const statusOf = (world, name) =>
  world.cluster.objects('volcanoGroup').find(({ metadata }) => metadata.name === name).status;
const phases = (world, ...names) => names.map((name) => statusOf(world, name)?.phase);
const capped = (count) => queue('q', { capability: gpus(count) });

test('a podless group is admitted whatever the cluster has free', async () => {
  const world = await new World(queue('q'), podless('huge', 1000), podless('plain', 1000, 'default')).start(asVolcano);
  expect(phases(world, 'huge', 'plain')).toEqual(['Inqueue', 'Inqueue']);
});

test('a group waits for its queue to exist and to be large enough, and says so', async () => {
  const world = await new World(podless('job', 4)).start(asVolcano);
  expect(statusOf(world, 'job')).toMatchObject({ phase: 'Pending', conditions: [{ message: /q does not exist/ }] });
  await world.add(capped(3)).settle(60_000);
  expect(phases(world, 'job')).toEqual(['Pending']);
  expect(statusOf(world, 'job').conditions[0].message).toMatch(/cap of 3/);
  await world.add(capped(4)).settle();
  expect(phases(world, 'job')).toEqual(['Inqueue']);
  await world.add(capped(1)).settle();
  expect(phases(world, 'job')).toEqual(['Inqueue']);
});

test('an admitted group counts against others for a short grace only, and never against pods', async () => {
  const world = await new World(gpuNodes(1), capped(4), podless('a', 3)).start(asVolcano);
  await world.add(podless('b', 3)).settle(2000);
  expect(phases(world, 'a', 'b')).toEqual(['Inqueue', 'Pending']);
  await world.add(job('real', 1, { queue: 'q' })).settle(1000);
  expect(world.where('real')).toHaveLength(1);
  await world.settle(10_000);
  expect(phases(world, 'a', 'b')).toEqual(['Inqueue', 'Inqueue']);
});

test('a group whose pods run holds the next one back until they end', async () => {
  const first = podless('a', 3);
  const world = await new World(gpuNodes(1), capped(4), first).start(asVolcano);
  await world.add(podless('b', 3), times(3, first.member)).settle(60_000);
  expect(phases(world, 'a', 'b')).toEqual(['Running', 'Pending']);
  await world.finish('a').settle();
  expect(phases(world, 'b')).toEqual(['Inqueue']);
});

test('empty groups left Inqueue by old revisions hold nothing back', async () => {
  const stale = times(7, (index) => ({ ...podless(`old${index}`, 4).group, status: { phase: 'Inqueue' } }));
  const world = await new World(capped(4), stale, podless('new', 4)).start(asVolcano);
  expect(phases(world, 'new', 'old0')).toEqual(['Inqueue', 'Inqueue']);
});
