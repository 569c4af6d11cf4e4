import { describe, expect, test } from 'vitest';
import { gang, GPU, HOSTNAME, node, pod } from '../support/objects.js';
import { counts, gpuNodes, gpus, job, queue, times } from '../support/sharing.js';
import { World } from '../support/world.js';

const batch = (name, nodeName, priority = 0) =>
  pod(name, { gpu: 1, spec: { restartPolicy: 'Never', nodeName, priority } });
const large = (name, priority, size = 3) =>
  gang(name, size, { each: { gpu: 1, spec: { priority, preemptionPolicy: 'Never', restartPolicy: 'Never' } } });
const busy = (...more) =>
  new World(
    [0, 1, 2].map((index) => [node(`n${index}`, { gpu: 1 }), batch(`old-${index}`, `n${index}`)]),
    more,
  );

test('room is held at once against lower priorities, and work that does not touch it goes ahead', async () => {
  const world = await busy(large('job', 10)).start();
  await world
    .add(batch('small'), pod('cpu-only', { cpu: 1 }))
    .finish('old-0')
    .settle();
  expect([world.where('small'), world.where('cpu-only').length]).toEqual([[], 1]);
  expect(world.why('small').message).toMatch(/Room is held for gang default\/job/);
  expect(world.scheduler.census().heldIdle.get(GPU)).toBe(1);
  await world.finish('old').settle();
  expect([world.where('job').length, world.evicted.size, world.scheduler.census().heldIdle.size]).toEqual([3, 0, 0]);
});

test('against its own priority, room is held only after the gang has aged', async () => {
  const world = await busy(large('job', 0)).start();
  await world.add(batch('early')).finish('old-0').settle(300_000);
  await world.add(batch('late')).finish('old-1').settle();
  expect([world.where('early'), world.where('late')]).toEqual([['n0'], []]);
  await world.finish('old').finish('early').settle();
  expect(world.where('job')).toHaveLength(3);
});

test('a higher priority takes held room', async () => {
  const world = await busy(large('job', 10)).start();
  await world
    .finish('old-0')
    .add(batch('urgent', undefined, 20))
    .settle();
  expect(world.where('urgent')).toEqual(['n0']);
});

test('a hold ends when a new node makes the spread of its gang impossible', async () => {
  const spread = {
    topologyKey: HOSTNAME,
    maxSkew: 1,
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector: { matchLabels: { app: 'job' } },
  };
  const spec = { priority: 10, preemptionPolicy: 'Never', topologySpreadConstraints: [spread] };
  const spreadOut = gang('job', 2, { each: { gpu: 1, labels: { app: 'job' }, spec } });
  const world = await new World(node('n0', { gpu: 2 }), batch('old', 'n0'), spreadOut, batch('small')).start();
  expect(world.where('small')).toEqual([]);
  await world.add(node('no-gpus')).settle();
  expect(world.where('small')).toEqual(['n0']);
});

const releases = [
  { name: 'it reaches its maximum age', act: (world) => world.settle(3_600_000) },
  { name: 'the gang is deleted', act: (world) => world.remove('job').settle() },
  {
    name: 'a node that it needs goes',
    act: (world) => (world.cluster.delete({ kind: 'node', name: 'n2' }), world.settle()),
  },
];
test.each(releases)('a hold ends when $name', async ({ act }) => {
  const world = await busy(large('job', 10)).start({ profiles: [{ holdMaxAgeMs: 3_600_000 }] });
  await world.finish('old-0').add(batch('small')).settle();
  expect(world.where('small')).toEqual([]);
  await act(world);
  expect(world.where('small')).toEqual(['n0']);
});

test('no room is held for a gang that a service will always block', async () => {
  const world = await busy(
    node('n3', { gpu: 1 }),
    pod('service', { gpu: 1, spec: { nodeName: 'n3' } }),
    large('job', 10, 4),
  ).start();
  await world.finish('old-0').add(batch('small')).settle();
  expect(world.where('small')).toEqual(['n0']);
});

test('two large gangs do not hold room against each other, and the second gets its hold in turn', async () => {
  const world = await busy(large('first', 10), large('second', 10)).start();
  await world.settle(400_000);
  await world.finish('old').add(batch('small')).settle();
  expect(world.where('first')).toHaveLength(3);
  await world.finish('first-0').settle();
  expect(world.where('small')).toEqual([]);
  await world.finish('first').settle();
  expect(world.where('second')).toHaveLength(3);
});

describe('under a cap', () => {
  const IN_TEAM = { annotations: { 'scheduling.volcano.sh/queue-name': 'team' } };
  const single = (name, spec = {}) => pod(name, { gpu: 1, ...IN_TEAM, spec: { restartPolicy: 'Never', ...spec } });
  const polite = (size, each = {}) =>
    gang('job', size, { each: { gpu: 1, ...IN_TEAM, spec: { priority: 10, preemptionPolicy: 'Never' }, ...each } });
  const full = (...more) =>
    new World(
      gpuNodes(1, 4),
      queue('team', { capability: gpus(3) }),
      times(3, (index) => single(`old-${index}`, { nodeName: 'n0' })),
      more,
    );

  test('quota is held from the same queue, and no node from others', async () => {
    const world = await full(polite(3)).start();
    world.add(single('small'), pod('cpu-only', { cpu: 1, ...IN_TEAM }));
    await world.finish('old-0').settle();
    expect(counts(world, 'small', 'cpu-only')).toEqual([0, 1]);
    expect(world.why('small')).toMatchObject({
      reason: 'WaitingForQueue',
      message: 'the nvidia.com/gpu that queue team has left is held for gang default/job, which is ahead in line',
    });
    expect(world.scheduler.census().heldIdle.get(GPU)).toBe(1);
    await world.add(batch('outsider-0'), batch('outsider-1')).settle();
    await world.finish('old').settle();
    expect(counts(world, 'job', 'small', 'outsider')).toEqual([0, 0, 2]);
    await world.finish('outsider').settle();
    expect(counts(world, 'job', 'small')).toEqual([3, 0]);
  });

  test('quota is held once the services that filled the queue have given way to jobs', async () => {
    const service = (name) => single(name, { restartPolicy: 'Always', nodeName: 'n0' });
    const team = queue('team', { capability: gpus(2) });
    const world = await new World(gpuNodes(1, 4), team, service('first'), service('second'), polite(2)).start();
    await world.remove('first').add(single('early')).settle();
    await world.remove('second').add(single('late')).settle();
    expect(counts(world, 'early', 'late')).toEqual([1, 0]);
  });

  test.each([
    { name: 'is larger than the cap', members: polite(4) },
    { name: 'fits on no node', members: polite(3, { cpu: 1000 }) },
  ])('none is held for a gang that $name', async ({ members }) => {
    const world = await full(members).start();
    await world.finish('old-0').add(single('small')).settle();
    expect(counts(world, 'small')).toEqual([1]);
  });

  test.each([
    ...releases.slice(0, 2),
    {
      name: 'a service takes quota that it needs',
      act: (world) =>
        world
          .finish('old-1')
          .add(single('service', { restartPolicy: 'Always', priority: 20 }))
          .settle(),
    },
    {
      name: 'the cap is lowered',
      act: (world) =>
        world
          .finish('old-1')
          .add(queue('team', { capability: gpus(2) }))
          .settle(),
    },
    { name: 'the nodes shrink', act: (world) => world.finish('old-1').add(gpuNodes(1, 2)).settle() },
  ])('it is let go when $name', async ({ act }) => {
    const world = await full(polite(3)).start({ profiles: [{ holdMaxAgeMs: 3_600_000 }] });
    await world.finish('old-0').add(single('small')).settle();
    expect(counts(world, 'small')).toEqual([0]);
    await act(world);
    expect(counts(world, 'small')).toEqual([1]);
  });
});

test("a hold does not keep another queue from its share, whatever the holder's priority", async () => {
  const world = await busy(large('job', 10), queue('owed', { deserved: gpus(1) })).start();
  await world
    .finish('old-0')
    .add(job('owner', 1, { queue: 'owed' }))
    .settle();
  expect([world.where('owner'), world.evicted.size]).toEqual([['n0'], 0]);
});
