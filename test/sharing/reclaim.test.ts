import { expect, test } from 'vitest';
import { gang, node, object, pod } from '../support/objects.js';
import { counts, drain, evicted, gpuNodes, gpus, job, lone, queue, quota, times } from '../support/sharing.js';
import { World } from '../support/world.js';

const half = { deserved: gpus(4) };

test.each([
  { name: 'what is deserved', a: half, b: half, want: 4 },
  { name: 'whatever the priority', a: half, b: half, borrower: { priority: 1000 }, want: 4 },
  { name: 'from a queue with no share', a: {}, b: half, want: 4 },
  { name: 'a whole gang, even to below its share', a: half, b: half, borrower: { minimum: 8 }, want: 8 },
  { name: 'nothing for a weight alone', a: {}, b: { weight: 9 }, want: 0 },
  { name: 'nothing beyond its own share', a: half, b: { deserved: gpus(3) }, want: 0 },
  { name: 'nothing that the other queue deserves too', a: { deserved: gpus(6) }, b: half, want: 0 },
  { name: 'nothing from a queue that is not reclaimable', a: { ...half, reclaimable: false }, b: half, want: 0 },
  { name: 'nothing for a share of something else', a: {}, b: { deserved: { cpu: 4 } }, want: 0 },
  {
    name: 'no GPU for a share of cpu',
    a: {},
    b: { deserved: { cpu: 4 } },
    borrower: { cpu: 1 },
    owner: { cpu: 1 },
    want: 0,
  },
  { name: 'no system-critical pod', a: half, b: half, borrower: { priority: 2e9 }, want: 0 },
  { name: 'no marked pod', a: half, b: half, borrower: { labels: { 'volcano.sh/preemptable': 'false' } }, want: 0 },
  { name: 'nothing with the switch off', a: half, b: half, profile: { reclaim: false }, want: 0 },
  { name: 'with preemption off', a: half, b: half, profile: { preemption: false }, want: 4 },
])('a queue reclaims $name', async ({ a, b, borrower, owner, profile = {}, want }) => {
  const world = new World(
    gpuNodes(1),
    queue('a', a),
    queue('b', b),
    job('a', 8, { queue: 'a', minimum: 1, ...borrower }),
  );
  await world.start({ profiles: [profile] });
  await world.add(job('b', 4, { queue: 'b', ...owner })).settle();
  await drain(world);
  expect([world.evicted.size, ...counts(world, 'b')]).toEqual([want, want > 0 ? 4 : 0]);
});

test('replacements of higher priority cannot win the room back, across a restart too', async () => {
  const borrower = job('a', 8, { queue: 'a', minimum: 1, priority: 1000 });
  const world = await new World(gpuNodes(1), queue('a', half), queue('b', half), borrower).start();
  await world.add(job('b', 4, { queue: 'b' })).settle();
  await world
    .add(times(4, (at) => borrower.member(`again${at}`)))
    .remove(evicted(world)[0])
    .settle();
  world.crash();
  await world.remove(evicted(world)[1]).start();
  await drain(world);
  await world.settle(600_000);
  expect([...counts(world, 'a', 'b'), world.evicted.size]).toEqual([4, 4, 4]);
});

test('queues with shares of different resources do not evict each other in turn', async () => {
  const both = (name) => job(name, 4, { queue: name, cpu: 1 });
  const world = new World(
    node('n', { cpu: 4, gpu: 4 }),
    queue('a', half),
    queue('b', { deserved: { cpu: 4 } }),
    both('a'),
  );
  await world.start();
  expect(evicted(await world.add(both('b')).settle())).toEqual([]);
});

test('each borrower gives back only what it has borrowed', async () => {
  const two = { deserved: gpus(2) };
  const world = new World(gpuNodes(1), queue('a', two), queue('c', two), queue('b', half));
  await world.add(['a', 'c'].map((name) => job(name, 4, { queue: name, minimum: 1 }))).start();
  await drain(await world.add(job('b', 1, { queue: 'b', gpu: 4 })).settle());
  expect(counts(world, 'a', 'b', 'c')).toEqual([2, 1, 2]);
});

test('lone pods reclaim one by one, and stop at their share', async () => {
  const world = await new World(
    gpuNodes(1),
    queue('a', half),
    queue('b', half),
    job('a', 8, { queue: 'a', minimum: 1 }),
  ).start();
  const annotations = { 'scheduling.volcano.sh/queue-name': 'b' };
  await drain(await world.add(times(6, (at) => pod(`b-${at}`, { gpu: 1, annotations }))).settle());
  expect([...counts(world, 'a', 'b'), world.evicted.size]).toEqual([4, 4, 4]);
});

test("a sibling is reclaimed from under a parent's cap, with nodes to spare", async () => {
  const child = (name) => queue(name, { parent: 'p', deserved: gpus(2) });
  const world = new World(gpuNodes(2), queue('p', { capability: gpus(4) }), child('a'), child('b'), queue('c'));
  await world
    .add(job('a', 4, { queue: 'a', minimum: 1 }), job('c', 4, { queue: 'c', minimum: 1, priority: -1 }))
    .start();
  await drain(await world.add(job('b', 2, { queue: 'b' })).settle());
  expect(counts(world, 'a', 'b', 'c')).toEqual([2, 2, 4]);
});

test('a parent within its share shelters its children', async () => {
  const world = new World(
    gpuNodes(1),
    queue('p', { deserved: gpus(8) }),
    queue('a', { parent: 'p' }),
    queue('b', half),
  );
  await world.add(job('a', 8, { queue: 'a', minimum: 1 })).start();
  expect(evicted(await world.add(job('b', 4, { queue: 'b' })).settle())).toEqual([]);
});

test('a guarantee made later is reclaimed', async () => {
  const world = await new World(gpuNodes(1), queue('a'), queue('b'), job('a', 8, { queue: 'a', minimum: 1 })).start();
  await world.add(job('b', 3, { queue: 'b' })).settle();
  await drain(await world.add(queue('b', { guarantee: { resource: gpus(3) } })).settle());
  expect(counts(world, 'a', 'b')).toEqual([5, 3]);
});

test.each([
  { name: "other schedulers' pods", spec: { schedulerName: 'other' } },
  { name: 'the pods of kube-system', namespace: 'kube-system' },
])('$name are spared', async ({ spec, namespace = 'default' }) => {
  const foreign = lone('foreign', -1, { gpu: 8, nodeName: 'n0', namespace, spec });
  const world = await new World(gpuNodes(1), queue('b', half), foreign, job('b', 4, { queue: 'b' })).start();
  expect(evicted(world)).toEqual([]);
});

test('an ElasticQuota takes back its min from other quotas only', async () => {
  const world = new World(
    node('n', { cpu: 16 }),
    ['a', 'b'].map((name) => quota(name, { min: { cpu: 2 } })),
  );
  await world
    .add(
      times(4, (at) => pod(`a-${at}`, { namespace: 'a', cpu: 1 })),
      lone('outside', -1, { cpu: 1 }),
    )
    .start();
  await world.add(gang('b', 2, { namespace: 'b', each: { cpu: 1 } })).settle();
  await world
    .add(pod('a-again', { namespace: 'a', cpu: 1 }))
    .remove(evicted(world)[0])
    .settle();
  await drain(world);
  expect([...counts(world, 'a', 'b', 'outside'), world.evicted.size]).toEqual([2, 2, 1, 2]);
});

test.each([
  { setting: 'reclaimMinRuntime', from: 'b', before: 0 },
  { setting: 'preemptMinRuntime', from: 'a', before: 0 },
  { setting: 'preemptMinRuntime', from: 'b', before: 1 },
])("KAI's $setting of a parent, against a pod of queue $from", async ({ setting, from, before }) => {
  const kaiQueue = (name, quota, spec) =>
    object('kaiQueue', name, { spec: { resources: { gpu: { quota, limit: -1 } }, ...spec } });
  const inQueue = (name) => ({ gpu: 8, labels: { 'kai.scheduler/queue': name } });
  const world = new World(
    gpuNodes(1),
    [kaiQueue('lab', 0, { [setting]: '10m' }), kaiQueue('a', 0, { parentQueue: 'lab' }), kaiQueue('b', 8)],
    lone('victim', 0, inQueue('a')),
  );
  await (await world.start()).add(lone('urgent', 10, inQueue(from))).settle(580_000);
  expect(world.evicted.size).toBe(before);
  await world.settle(30_000);
  expect(evicted(world)).toEqual(['victim']);
});
