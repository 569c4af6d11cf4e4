import { expect, test } from 'vitest';
import { gang, GPU, node, object, pod } from '../support/objects.js';
import { counts, gpuNodes, gpus, job, lone, queue, quota, times } from '../support/sharing.js';
import { World } from '../support/world.js';

const usedBy = (world, name) =>
  world.scheduler.cache.quotas
    .describe()
    .find((one) => one.name === name)
    ?.used.get(GPU) ?? 0n;
const elastic = (name, size) => job(name, size, { queue: name, minimum: 1 });
const kaiQueue = (name, gpu, spec = {}) =>
  object('kaiQueue', name, { spec: { resources: { gpu, cpu: { limit: -1 }, memory: { limit: -1 } }, ...spec } });
const forbidding = (isForbidden) => (api) =>
  new Proxy(api, {
    get: (target, name) =>
      name === 'watch'
        ? (kind, sink) => {
            if (!isForbidden(kind)) return target.watch(kind, sink);
            sink.interrupted('forbidden');
            return { relist() {}, stop() {} };
          }
        : target[name].bind(target),
  });

test.each([
  { name: 'weights', queues: [queue('a'), queue('b', { weight: 3 }), queue('c', { weight: 2 })], want: [2, 6, 4] },
  { name: 'priority', queues: [queue('a'), queue('b', { priority: 1 }), queue('c')], want: [0, 12, 0] },
  {
    name: 'parents before their children',
    queues: [queue('p'), queue('a', { parent: 'p' }), queue('b', { parent: 'p', weight: 2 }), queue('c')],
    want: [2, 4, 6],
  },
  { name: 'what is deserved', queues: [queue('a', { deserved: gpus(8) }), queue('b'), queue('c')], want: [8, 2, 2] },
  { name: 'a cap', queues: [queue('a', { capability: gpus(2) }), queue('b'), queue('c')], want: [2, 5, 5] },
  {
    name: "a grandparent's cap",
    queues: [
      queue('g', { capability: gpus(2) }),
      queue('p', { parent: 'g' }),
      ...['a', 'b'].map((name) => queue(name, { parent: 'p' })),
      queue('c'),
    ],
    want: [1, 1, 10],
  },
])('a contended cluster is divided by $name', async ({ queues, want }) => {
  const world = await new World(
    gpuNodes(2, 6),
    queues,
    ['a', 'b', 'c'].map((name) => elastic(name, 12)),
  ).start();
  expect(counts(world, 'a', 'b', 'c')).toEqual(want);
  expect(world.evicted.size).toBe(0);
});

test('queues are level on their dominant resources', async () => {
  const sized = (name, cpu, memory) => job(name, 9, { queue: name, minimum: 1, gpu: undefined, cpu, memory });
  const world = new World(node('n', { cpu: 9, memory: '18Gi' }), queue('a'), queue('b'));
  await world.add(sized('a', 1, '4Gi'), sized('b', 3, '1Gi')).start();
  expect(counts(world, 'a', 'b')).toEqual([3, 2]);
});

test('a cap counts a terminating pod until it has gone', async () => {
  const world = await new World(
    gpuNodes(1),
    queue('q', { capability: gpus(2) }),
    job('old', 2, { queue: 'q' }),
  ).start();
  await world.api.remove({ kind: 'pod', namespace: 'default', name: 'old-0' }, world.pods('old-0')[0].metadata.uid);
  await world.add(job('new', 1, { queue: 'q' })).settle();
  expect(world.why('new')).toMatchObject({
    reason: 'WaitingForQueue',
    message: `queue q has a cap of 2 ${GPU}: 2 in use, and 1 more needed`,
  });
  await world.remove('old-0').settle();
  expect(counts(world, 'new')).toEqual([1]);
});

test('usage follows a group to another queue, and a queue that comes late', async () => {
  const world = await new World(gpuNodes(1), job('run', 3)).start();
  await world.add(queue('default'), queue('q', { capability: gpus(4) })).settle();
  expect([usedBy(world, 'default'), usedBy(world, 'q')]).toEqual([3000n, 0n]);
  await world.add(job('run', 3, { queue: 'q' }).group, job('next', 2, { queue: 'q' })).settle();
  expect([usedBy(world, 'default'), usedBy(world, 'q'), ...counts(world, 'next')]).toEqual([0n, 3000n, 0]);
  await world.add(job('run', 3).group).settle();
  expect([usedBy(world, 'default'), usedBy(world, 'q')]).toEqual([3000n, 2000n]);
  await world.finish('run').finish('next').settle();
  expect([usedBy(world, 'default'), usedBy(world, 'q')]).toEqual([0n, 0n]);
});

test('a capped unit is tried again only when enough has been freed', async () => {
  let attempts = 0;
  const observer = new Proxy({}, { get: (_, name) => () => (attempts += Number(name === 'attempted')) });
  const small = times(4, (index) => job(`small${index}`, 1, { queue: 'q' }));
  const world = await new World(gpuNodes(1), queue('q', { capability: gpus(4) }), small).start({ observer });
  await world.add(job('big', 3, { queue: 'q' })).settle();
  attempts = 0;
  for (const name of ['small0', 'small1']) await world.finish(name).settle(1000);
  expect(attempts).toBe(0);
  await world.finish('small2').settle();
  expect(counts(world, 'big')).toEqual([3]);
});

test.each([
  { queues: [], want: /queue q does not exist/ },
  { queues: [queue('q', {}, { state: 'Closed' })], want: /queue q is closed/ },
  { queues: [queue('q', { parent: 'p' }), queue('p', {}, { state: 'Closing' })], want: /queue p is closed/ },
  { queues: [queue('q', { parent: 'p' })], want: /queue q has the parent p, which does not exist/ },
  { queues: [queue('q', { parent: 'q' })], want: /cycle of parents among the queues q/ },
  {
    queues: [queue('q', { parent: 'x' }), queue('x', { parent: 'y' }), queue('y', { parent: 'x' })],
    want: /cycle of parents among the queues x, y/,
  },
  { queues: [queue('q', { capability: { cpu: 'lots' } })], want: /queue q: .*"lots"/ },
])('pods are told $want, and start once that is mended', async ({ queues, want }) => {
  const world = await new World(gpuNodes(1), queues, job('held', 1, { queue: 'q' }), job('free', 1)).start();
  expect(world.why('held').message).toMatch(want);
  expect(world.why('held').reason).not.toBe('Unschedulable');
  expect(counts(world, 'held', 'free')).toEqual([0, 1]);
  await world.add(queue('q', {}, { state: 'Open' })).settle();
  expect(counts(world, 'held')).toEqual([1]);
});

test('a guarantee is kept idle, and lets more through as the cluster grows', async () => {
  const world = new World(gpuNodes(1), queue('a'), queue('b', { guarantee: { resource: gpus(3) } }), elastic('a', 8));
  await world.start();
  expect(counts(world, 'a')).toEqual([5]);
  expect(world.why('a').message).toMatch(/3 guaranteed to queue b/);
  await world.add(job('b', 3, { queue: 'b' })).settle();
  expect(counts(world, 'a', 'b')).toEqual([5, 3]);
  expect(world.why('a').reason).toBe('Unschedulable');
  await world
    .finish('b')
    .add(node('more', { gpu: 2 }))
    .settle();
  expect(counts(world, 'a')).toEqual([7]);
});

test("a guarantee is kept within its parent's cap, and guarantees that overlap go first come", async () => {
  const child = (name, count) => queue(name, { parent: 'p', guarantee: { resource: gpus(count) } });
  const world = new World(gpuNodes(2), queue('p', { capability: gpus(6) }), child('a', 3), child('b', 4));
  await world.add(elastic('a', 6)).start();
  expect(counts(world, 'a')).toEqual([3]);
});

test("linked gangs in different queues must each fit their own queue's cap", async () => {
  const linked = (namespace) =>
    gang(namespace, 2, { dialect: 'koordinator', namespace, links: ['a/a', 'b/b'], each: { cpu: 1 } });
  const limit = (namespace, cpu) => quota(namespace, { max: { cpu } });
  const world = await new World(node('n'), limit('a', 2), limit('b', 1), linked('a'), linked('b')).start();
  expect(counts(world, 'a', 'b')).toEqual([0, 0]);
  expect(world.why('a').message).toMatch(/ElasticQuota b\/quota has a max of 1 cpu/);
  await world.add(limit('b', 2)).settle();
  expect(counts(world, 'a', 'b')).toEqual([2, 2]);
});

test("an ElasticQuota borrows only other quotas' unused min", async () => {
  const world = new World(node('n'), quota('a', { min: { cpu: 2 } }), quota('b', { min: { cpu: 3 } }));
  await world.add(times(7, (index) => pod(`a-${index}`, { namespace: 'a', cpu: 1 }))).start();
  await world.add(pod('outside', { cpu: 3 })).settle();
  expect(counts(world, 'a', 'outside')).toEqual([5, 1]);
  expect(world.why('a').message).toMatch(/add up to 5 cpu/);
});

test("naming a queue does not get round a namespace's quota", async () => {
  const world = new World(gpuNodes(1), queue('q'), quota('default', { max: gpus(1) }));
  await world.add(job('named', 2, { queue: 'q' }), job('unnamed', 2)).start();
  expect(counts(world, 'named', 'unnamed')).toEqual([0, 0]);
});

test("KAI's limits nest", async () => {
  const world = new World(
    gpuNodes(1),
    kaiQueue('org', { limit: 3 }),
    kaiQueue('team', { limit: -1 }, { parentQueue: 'org' }),
  );
  await world
    .add(times(5, (index) => pod(`p-${index}`, { gpu: 1, labels: { 'kai.scheduler/queue': 'team' } })))
    .start();
  expect(counts(world, 'p')).toEqual([3]);
});

test('plain pods count against the Queue default, but system-critical ones do not', async () => {
  const world = new World(gpuNodes(1), queue('default', { capability: gpus(1) }), lone('plain', 0, { gpu: 2 }));
  await world.add(lone('critical', 2e9, { gpu: 2 })).start();
  expect(counts(world, 'plain', 'critical')).toEqual([0, 1]);
});

test('queues that cannot be read hold up only the pods that name one', async () => {
  const named = pod('named', { annotations: { 'scheduling.volcano.sh/queue-name': 'default' } });
  const world = new World(node('n'), named, pod('plain'), gang('job', 2, { dialect: 'koordinator' }));
  await world.start({ wrap: forbidding((kind) => /Queue|Quota|Group/.test(kind)) });
  expect(counts(world, 'named', 'plain', 'job')).toEqual([0, 1, 2]);
  expect(world.why('named').message).toMatch(/may not read queues\.scheduling\.volcano\.sh/);
});

test("room kept for minResources counts against the cap, but not for the gang's own members", async () => {
  const spark = job('spark', 1, { queue: 'q', spec: { minResources: gpus(3) } });
  const world = await new World(gpuNodes(1), queue('q', { capability: gpus(4) }), spark).start();
  await world.add(job('other', 2, { queue: 'q' })).settle();
  await world.add(spark.member(1), spark.member(2)).settle();
  expect([...counts(world, 'spark', 'other'), usedBy(world, 'q')]).toEqual([3, 0, 3000n]);
});
