import { expect, test } from 'vitest';
import { divide } from '../../src/cache/quota/division.js';
import { inUnits } from '../../src/model/quantity.js';
import { gang, GPU, node, object } from '../support/objects.js';
import { counts, drain, evicted, gpuNodes, gpus, job, kaiJob, kaiQueue, queue, times } from '../support/sharing.js';
import { World } from '../support/world.js';

const BY_WEIGHT = { profiles: [{ reclaimsByWeight: true }] };
const sharesIn = (world) =>
  Object.fromEntries(
    world.scheduler.cache.quotas.describe().map(({ name, deserved }) => [name, inUnits(GPU, deserved.get(GPU) ?? 0)]),
  );

test.each([
  ['by weight', 12, [{ most: 12 }, { most: 12, weight: 3 }], [3, 9]],
  ['what one does not ask for goes to the rest', 12, [{ most: 12 }, { most: 2, weight: 3 }], [10, 2]],
  ['a guarantee is a floor', 10, [{ most: 10, first: 8 }, { most: 10 }], [8, 2]],
  [
    'a quota comes before the weights',
    10,
    [
      { most: 10, first: 6, addsToFirst: true },
      { most: 10, addsToFirst: true },
    ],
    [8, 2],
  ],
  ['a higher tier goes first', 10, [{ most: 10 }, { most: 7, tier: 1 }], [3, 7]],
  ['a weight of 0 gets nothing more', 10, [{ most: 10, first: 1, weight: 0 }, { most: 4 }], [1, 4]],
  ['thirds are rounded down', 8, [{ most: 8 }, { most: 8 }, { most: 8 }], [2, 2, 2]],
])('division: %s', (_, total, claimants, want) => {
  const full = claimants.map(({ first = 0, most, ...rest }) => ({
    weight: 1,
    tier: 0,
    addsToFirst: false,
    ...rest,
    first: BigInt(first),
    most: BigInt(most),
  }));
  expect(divide(BigInt(total), full).map(Number)).toEqual(want);
});

test.each([
  ['reclaims down to it when the profile says so outright', BY_WEIGHT, [4, 12]],
  ['evicts no one by default', {}, [16, 0]],
])('a Volcano queue has a share by weight, and %s', async (_, options, want) => {
  const world = new World(
    gpuNodes(2),
    queue('light'),
    queue('heavy', { weight: 3 }),
    job('first', 16, { queue: 'light', minimum: 1 }),
  );
  await world.start(options);
  await world.add(job('second', 12, { queue: 'heavy' })).settle();
  expect(sharesIn(world)).toEqual({ light: 4, heavy: 12 });
  await drain(world);
  expect(counts(world, 'first', 'second')).toEqual(want);
});

test('a Volcano queue that states what it deserves gains nothing by its weight', async () => {
  const queues = ['a', 'b'].map((name) => queue(name, { deserved: gpus(2) }));
  const world = await new World(gpuNodes(1), queues, job('first', 8, { queue: 'a', minimum: 1 })).start(BY_WEIGHT);
  await world.add(job('second', 4, { queue: 'b' })).settle();
  expect(evicted(world)).toEqual([]);
});

test('a KAI queue reclaims its quota and its part of the rest, level by level', async () => {
  const world = new World(
    gpuNodes(2),
    [kaiQueue('lab', { quota: 4 }), kaiQueue('shop', { quota: 0, overQuotaWeight: 2 })],
    ['x', 'y'].map((name) => kaiQueue(name, { quota: 0 }, { parentQueue: 'lab' })),
    kaiJob('first', 16, 'shop', { minMember: 1 }),
  );
  await world.start();
  await world.add(kaiJob('second', 8, 'x', { minMember: 1 }), kaiJob('third', 8, 'y', { minMember: 1 })).settle();
  for (let turn = 0; turn < 4; turn++) await drain(world);
  expect(sharesIn(world)).toEqual({ lab: 8, shop: 8, x: 4, y: 4 });
  expect(counts(world, 'first', 'second', 'third')).toEqual([8, 4, 4]);
  expect(world.evicted.size).toBe(8);
});

test('a share grows when a rival withdraws, and the unit that it now covers reclaims', async () => {
  const world = new World(
    gpuNodes(1, 12),
    ['a', 'b', 'c'].map((name) => queue(name)),
    job('first', 12, { queue: 'a', minimum: 1 }),
  );
  await world.start(BY_WEIGHT);
  await world.add(job('second', 6, { queue: 'b' }), job('rival', 6, { queue: 'c' })).settle();
  expect(evicted(world)).toEqual([]);
  await world.remove('rival').settle();
  await drain(world);
  expect(counts(world, 'first', 'second')).toEqual([6, 6]);
});

test('a cordoned node is in no share', async () => {
  const world = new World(gpuNodes(1), node('off', { gpu: 8, spec: { unschedulable: true } }), queue('a'), queue('b'));
  await world.add(job('first', 16, { queue: 'a', minimum: 1 }), job('second', 16, { queue: 'b', minimum: 1 })).start();
  expect(sharesIn(world)).toEqual({ a: 4, b: 4 });
});

test('the hierarchy annotations make a tree', async () => {
  const leaf = (name, path, weights) =>
    object('volcanoQueue', name, {
      spec: {},
      annotations: { 'volcano.sh/hierarchy': path, 'volcano.sh/hierarchy-weights': weights },
    });
  const world = new World(
    gpuNodes(2),
    leaf('sci', 'root/sci', '1/1'),
    leaf('dev', 'root/eng/dev', '1/1/1'),
    leaf('prod', 'root/eng/prod', '1/1/3'),
  );
  await world.add(['sci', 'dev', 'prod'].map((name) => job(name, 16, { queue: name, minimum: 1 }))).start();
  expect(counts(world, 'sci', 'dev', 'prod')).toEqual([8, 2, 6]);
});

test('shares that arrive together are all read before anyone reclaims', async () => {
  const world = new World(
    gpuNodes(2),
    ['a', 'b', 'c'].map((name) => queue(name)),
  );
  await world
    .add(job('borrower', 12, { queue: 'c', minimum: 1, priority: 5 }), job('within', 4, { queue: 'b', minimum: 1 }))
    .start();
  await world.add(job('second', 4, { queue: 'a' })).settle();
  await world.add(queue('a', { deserved: gpus(4) })).settle(1500);
  expect(evicted(world)).toEqual([]);
  await world.add(queue('b', { deserved: gpus(4) })).settle(1600);
  expect(evicted(world).map((name) => name.split('-')[0])).toEqual(times(4, () => 'borrower'));
});

test('edits that never stop put a reclaim off for 3 s at most', async () => {
  const world = new World(
    gpuNodes(1),
    queue('a', { deserved: gpus(4) }),
    queue('b'),
    job('first', 8, { queue: 'b', minimum: 1 }),
  );
  await world.start();
  world.add(job('second', 4, { queue: 'a' }));
  for (let weight = 2; weight < 10; weight++) await world.add(queue('b', { weight })).settle(400);
  expect(world.evicted.size).toBe(4);
});

test.each([
  ['a mark', { preemptibility: 'non-preemptible' }],
  ['its priority class', { priorityClassName: 'inference' }],
])("KAI work that is non-preemptible by %s stays within its parent's quota", async (_, fixed) => {
  const world = new World(
    gpuNodes(1),
    { ...object('priorityClass', 'inference'), value: 125 },
    kaiQueue('lab', { quota: 3 }),
    ['x', 'y'].map((name) => kaiQueue(name, { quota: 2 }, { parentQueue: 'lab' })),
    kaiJob('first', 2, 'x', fixed),
  );
  await world.start();
  await world.add(kaiJob('second', 2, 'y', fixed), kaiJob('borrower', 4, 'y')).settle();
  expect(counts(world, 'first', 'second', 'borrower')).toEqual([2, 0, 4]);
  expect(world.why('second')).toMatchObject({
    reason: 'WaitingForQueue',
    message: expect.stringContaining('queue lab has a quota of 3'),
  });
  await world.finish('first').settle();
  expect(counts(world, 'second')).toEqual([2]);
});

test("a queue's node groups bind its pods, and follow an edit", async () => {
  const inGroup = (group) => node(group, { gpu: 2, labels: { 'volcano.sh/nodegroup-name': group } });
  const only = (...groups) =>
    queue('q', {
      affinity: {
        nodeGroupAffinity: {
          requiredDuringSchedulingIgnoredDuringExecution: groups,
          preferredDuringSchedulingIgnoredDuringExecution: ['c'],
        },
      },
    });
  const world = await new World(['a', 'b', 'c'].map(inGroup), only('b'), job('first', 1, { queue: 'q' })).start();
  expect(world.where('first')).toEqual(['c']);
  await world.add(job('second', 4, { queue: 'q' })).settle();
  expect(world.why('second').message).toContain('queue q may use only nodes with volcano.sh/nodegroup-name in (b, c)');
  await world.add(only('a', 'b')).settle();
  expect(world.where('second')).toHaveLength(4);
});

test('status.allocated follows use, into parents, with few writes', async () => {
  const world = new World(
    gpuNodes(2),
    queue('lab'),
    queue('team', { parent: 'lab' }, { allocated: { pods: '7', 'old.io/thing': '1' } }),
  );
  let writes = 0;
  world.cluster.onChange(({ kind, before }) => kind === 'volcanoQueue' && before && writes++);
  const allocated = (name) => world.cluster.get({ kind: 'volcanoQueue', name }).status?.allocated;
  await world.start({ profiles: [{ standsInForVolcano: true }], settleMs: 0 });
  for (const index of times(10, Number)) await world.add(job(`job-${index}`, 1, { queue: 'team' })).settle(100);
  await world.settle(20_000);
  expect(['team', 'lab', 'root'].map(allocated)).toEqual(times(3, () => ({ pods: '10', [GPU]: '10' })));
  expect(writes).toBe(3);
  await world.finish('job').settle(20_000);
  expect(allocated('lab')).toEqual({});
});

test('a priority class that does not exist is named on the group, which still starts', async () => {
  const world = await new World(gpuNodes(1), job('train', 2, { spec: { priorityClassName: 'hihg' } })).start();
  const conditions = () => JSON.stringify(world.cluster.objects('volcanoGroup')[0].status.conditions);
  expect(counts(world, 'train')).toEqual([2]);
  expect(conditions()).toMatch(/hihg.* does not exist/);
  expect(world.cluster.events.recent().filter(({ reason }) => reason === 'UnknownPriorityClass')).toMatchObject([
    { regarding: { kind: 'PodGroup', name: 'train' } },
  ]);
  await world.add({ ...object('priorityClass', 'hihg'), value: 1 }).settle();
  expect(conditions()).not.toContain('hihg');
});

test.each([
  ['a role label', { labels: { 'ray.io/node-type': 'head' } }],
  ['its task priority', { annotations: { 'volcano.sh/task-priority': '10' } }],
  ['ownership', {}],
])('a leader known by %s is not surplus, and takes its gang with it', async (how, marks) => {
  const app = gang('app', 0, { dialect: 'volcano', minimum: 1 });
  const world = new World(
    node('large', { gpu: 4 }),
    node('small', { gpu: 2 }),
    app,
    app.member('head', { gpu: 4, ...marks }),
  );
  await world.start();
  const { uid } = world.pods('app-head')[0].metadata;
  const ownerReferences = how === 'ownership' ? [{ apiVersion: 'v1', kind: 'Pod', name: 'app-head', uid }] : undefined;
  await world.add(times(2, (index) => app.member(`worker-${index}`, { gpu: 1, ownerReferences }))).settle();
  await world.add(job('urgent', 1, { gpu: 4, priority: 10 })).settle();
  expect(evicted(world)).toEqual(['app-head', 'app-worker-0', 'app-worker-1']);
});
