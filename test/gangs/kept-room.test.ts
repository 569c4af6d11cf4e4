import { expect, test } from 'vitest';
import { defaultProfile } from '../../src/model/settings.js';
import { gang, GPU, node, object, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const spark = (name, minResources = { cpu: '4' }, each = {}, spec = {}) =>
  gang(name, 1, { dialect: 'volcano', group: { spec: { minResources, ...spec } }, each: { cpu: 1, ...each } });

test('drivers start only while their executors would fit the nodes that they can use', async () => {
  const apps = ['a', 'b', 'c'].map((name) => spark(name, { cpu: '4' }, { spec: { nodeSelector: { pool: 'spark' } } }));
  const pool = ['n0', 'n1'].map((name) => node(name, { cpu: 4, labels: { pool: 'spark' } }));
  const world = await new World(pool, node('elsewhere', { cpu: 64 }), apps).start();
  expect(['a', 'b', 'c'].map((name) => world.where(name).length)).toEqual([1, 1, 0]);
  expect(world.why('c')).toMatchObject({ reason: 'WaitingForReservation', message: /held for gang default\/a/ });
  await world.add(apps.slice(0, 2).map((app) => [1, 2, 3].map((index) => app.member(index)))).settle();
  expect(['a', 'b', 'c'].map((name) => world.where(name).length)).toEqual([4, 4, 0]);
  await world.finish('a').settle();
  expect(world.where('c')).toHaveLength(1);
});

test('a driver whose executors would not fit says what is lacking', async () => {
  const world = await new World(node('n', { cpu: 3 }), spark('app')).start();
  expect(world.why('app').message).toMatch(/minResources need room for 3 cpu .* lack 1 cpu/);
});

const releases = [
  { name: 'its driver ends', act: (world) => world.finish('app').settle() },
  { name: 'it has gone unused', act: (world) => world.settle(600_000) },
];
test.each(releases)('kept room outlives a restart, and is given up when $name', async ({ act }) => {
  const world = await new World(node('n', { cpu: 4 }), spark('app')).start();
  world.crash();
  await world.add(pod('rival', { cpu: 2 })).start();
  expect(world.where('rival')).toEqual([]);
  await act(world);
  expect(world.where('rival')).toEqual(['n']);
});

test('kept room yields to a higher priority', async () => {
  const world = await new World(node('n', { cpu: 4 }), spark('app')).start();
  await world.add(pod('urgent', { cpu: 2, spec: { priority: 10 } })).settle();
  expect([world.where('urgent'), world.evicted.size]).toEqual([['n'], 0]);
});

test('kept room counts against the queue', async () => {
  const queue = object('volcanoQueue', 'q', { spec: { capability: { cpu: '6' } } });
  const world = await new World(
    node('n', { cpu: 64 }),
    queue,
    ['a', 'b'].map((name) => spark(name, { cpu: '4' }, {}, { queue: 'q' })),
  ).start();
  expect([world.where('a'), world.where('b'), world.why('b').reason]).toEqual([['n'], [], 'WaitingForQueue']);
});

test("executors' GPUs may be on nodes that the driver does not tolerate, and quota keys ask for nothing", async () => {
  const tainted = node('gpus', { gpu: 4, spec: { taints: [{ key: 'gpu', effect: 'NoSchedule' }] } });
  const app = spark('app', { cpu: '3', [GPU]: '2', pods: '3', 'count/pods': '3', 'requests.cpu': '3' });
  const world = await new World(node('plain'), tainted, app).start();
  expect(world.where('app')).toEqual(['plain']);
});

test('a group with minResources and no minMember keeps room too', async () => {
  const apps = ['a', 'b'].map((name) => spark(name, { cpu: '4' }, {}, { minMember: undefined }));
  const world = await new World(node('n', { cpu: 6 }), apps).start();
  expect([world.where('a'), world.where('b')]).toEqual([['n'], []]);
  await world.add([1, 2, 3].map((index) => apps[0].member(index))).settle();
  expect(world.where('a')).toHaveLength(4);
  await world.finish('a').settle();
  expect(world.where('b')).toEqual(['n']);
});

const losses = [
  { name: 'is deleted', act: (world, name) => world.cluster.delete({ kind: 'node', name }) },
  { name: 'is cordoned', act: (world, name) => world.add(node(name, { cpu: 4, spec: { unschedulable: true } })) },
];
test.each(losses)('kept room moves when its node $name', async ({ act }) => {
  const driver = spark('app', { cpu: '5' });
  const world = await new World(node('driver', { cpu: 1 })).add(driver).start();
  await world.add(node('a', { cpu: 1 }), node('b', { cpu: 1 }), node('c', { cpu: 1 }), node('d', { cpu: 1 })).settle();
  const lost = [...'abcd'].find((name) => !world.where('app').includes(name));
  await world.add(node('spare', { cpu: 1 })).settle();
  act(world, lost);
  await world.add(pod('rival', { cpu: 1 })).settle();
  expect([world.where('app').length, world.where('rival')]).toEqual([1, []]);
});

test('kept room shrinks with minResources, and still expires on time', async () => {
  const world = await new World(node('n', { cpu: 4 }), spark('app')).start();
  await world.add(pod('small', { cpu: 2 }), pod('tiny', { cpu: 1 })).settle(60_000);
  await world.add(spark('app', { cpu: '2' }).group).settle();
  expect([world.where('small'), world.where('tiny')]).toEqual([['n'], []]);
  await world.settle(defaultProfile().keptRoomExpiryMs - 60_000);
  expect(world.where('tiny')).toEqual(['n']);
});

test('room is kept in pieces that an executor can use', async () => {
  const app = spark('app', { cpu: '5' });
  const world = await new World(
    [...'abcde'].map((name) => node(name, { cpu: '1500m' })),
    app,
  ).start();
  await world.add(pod('rival', { cpu: 1 })).settle();
  await world.add([1, 2, 3, 4].map((index) => app.member(index))).settle();
  expect([world.where('app').length, world.where('rival')]).toEqual([5, []]);
});
