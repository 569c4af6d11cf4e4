import { describe, expect, test } from 'vitest';
import { gang, node, object } from '../support/objects.js';
import { counts, evicted, gpuNodes, queue } from '../support/sharing.js';
import { World } from '../support/world.js';
import { heldForAnHour, HOUR, lasting, limited, MINUTE, wide } from './world.js';

test.for([
  { name: 'a deadline that ends in time', guest: lasting('guest', 50), want: ['n1'] },
  { name: 'an annotation that ends in time', guest: lasting('guest', undefined, limited('50m')), want: ['n1'] },
  {
    name: 'a limit on a pod that restarts',
    guest: lasting('guest', 50, { spec: { restartPolicy: 'Always' } }),
    want: ['n1'],
  },
  { name: 'a limit that ends too late', guest: lasting('guest', 61), want: [] },
  { name: 'no limit', guest: lasting('guest'), want: [] },
  {
    name: 'a grace period that ends too late',
    guest: lasting('guest', 50, { spec: { terminationGracePeriodSeconds: 900 } }),
    want: [],
  },
  {
    name: 'an annotation on a pod that may not be evicted',
    guest: lasting('guest', undefined, {
      annotations: { ...limited('50m').annotations, 'volcano.sh/preemptable': 'false' },
    }),
    want: [],
  },
])('held room and $name', async ({ guest, want }) => {
  const world = await heldForAnHour().start();
  await world.add(guest).settle();
  expect(world.where('guest')).toEqual(want);
});

test("a group's limit, or else its queue's, is that of its pods", async () => {
  const queues = [object('volcanoQueue', 'brief', { spec: {}, ...limited('10m') }), queue('default')];
  const guest = (name, group) =>
    gang(name, 1, { dialect: 'volcano', group, each: { gpu: 2, spec: { terminationGracePeriodSeconds: 0 } } });
  const world = await heldForAnHour(queues).start();
  await world
    .add(guest('own', limited('10m')), guest('default', { spec: { queue: 'brief' } }))
    .add(guest('overruled', { ...limited('2h'), spec: { queue: 'brief' } }))
    .settle();
  expect(counts(world, 'own', 'default', 'overruled')).toEqual([1, 1, 0]);
});

test('a hold takes the nodes that will be free soonest', async () => {
  const busy = [600, 30, 300, 20].map((minutes, at) => lasting(`old-${at}`, minutes, { spec: { nodeName: `n${at}` } }));
  const world = await new World(gpuNodes(4), busy, wide('big', 2)).start();
  const [{ rooms, startsAt }] = world.scheduler.cache.reservations.holds;
  expect([...rooms.keys()].map(({ name }) => name).sort()).toEqual(['n1', 'n3']);
  expect(Math.round((startsAt - world.clock.now()) / MINUTE)).toBe(30);
});

test.for([false, true])('an overstayer is evicted once it alone is in the way (failover: %s)', async (failover) => {
  const world = await heldForAnHour().start();
  await world
    .add(lasting('liar', undefined, { ...limited('5m'), spec: { terminationGracePeriodSeconds: 5 } }))
    .settle(20 * MINUTE);
  expect([world.where('liar'), evicted(world)]).toEqual([['n1'], []]);
  if (failover) {
    world.crash();
    await world.start();
  }
  await world.finish('old').settle(MINUTE);
  expect([evicted(world), world.where('big')]).toEqual([['liar'], ['n0', 'n1']]);
});

test('a pod that passes its limit in room that was not held is left alone', async () => {
  const world = await new World(gpuNodes(1), lasting('early', undefined, limited('5m'))).start();
  await world.add(wide('big', 1)).settle(HOUR);
  expect([world.where('early'), evicted(world)]).toEqual([['n0'], []]);
});

test('the mark of format 1 is honoured', async () => {
  const annotations = { ...limited('5m').annotations, 'tutti.scheduler/evict-after': 'v1 2030-01-01T00:05:00Z u1' };
  const liar = lasting('liar', undefined, {
    annotations,
    uid: 'u1',
    spec: { nodeName: 'n0', terminationGracePeriodSeconds: 5 },
  });
  const world = await new World(gpuNodes(1), liar, wide('big', 1)).start({ settleMs: 4 * MINUTE });
  expect(evicted(world)).toEqual([]);
  await world.settle(2 * MINUTE);
  expect(world.where('big')).toEqual(['n0']);
});

test('a malformed limit holds up its own pod, and says why', async () => {
  const world = await new World(gpuNodes(2), lasting('bad', undefined, limited('2 days')), lasting('good', 5)).start();
  expect(world.why('bad')).toMatchObject({
    reason: 'Invalid',
    message: expect.stringContaining('time-limit is "2 days"'),
  });
  expect(world.where('good')).toHaveLength(1);
});

describe('order: shortest', () => {
  const profiles = [{ order: 'shortest' }];

  test.for([
    ['age', 'slow'],
    ['shortest', 'quick'],
  ])('under %s, %s goes first', async ([order, first]) => {
    const world = await new World(
      gpuNodes(1),
      lasting('old', 60, { spec: { nodeName: 'n0' } }),
      lasting('slow', 600),
    ).start({ profiles: [{ order }] });
    await world.add(lasting('quick', 10)).settle();
    await world.finish('old').settle();
    expect(world.where(first)).toEqual(['n0']);
  });

  test('a long job is not passed for ever', async () => {
    const world = await new World(
      gpuNodes(1),
      lasting('old', 6000, { spec: { nodeName: 'n0' } }),
      lasting('slow', 600),
    ).start({ profiles });
    await world.settle(8 * HOUR);
    await world.add(lasting('quick', 10)).finish('old').settle();
    expect(world.where('slow')).toEqual(['n0']);
  });

  test('a limit is enforced, on the whole gang', async () => {
    const job = wide('liar', 2, { terminationGracePeriodSeconds: 5 }, { group: limited('10m') });
    const world = await new World(gpuNodes(2), job).start({ profiles, settleMs: 9 * MINUTE });
    expect(evicted(world)).toEqual([]);
    await world.settle(2 * MINUTE);
    expect(evicted(world)).toEqual(['liar-0', 'liar-1']);
  });
});

describe('maintenance', () => {
  const due = (from) => node('n', { gpu: 8, annotations: { 'tutti.scheduler/unavailable-from': from } });

  test('only a pod that will be gone by then starts, and the others do once it is called off', async () => {
    const small = { gpu: 1 };
    const world = await new World(
      due('2030-01-01T01:00:00Z'),
      lasting('short', 50, small),
      lasting('long', 70, small),
      lasting('endless', undefined, small),
    ).start();
    expect(counts(world, 'short', 'long', 'endless')).toEqual([1, 0, 0]);
    expect(world.why('long').message).toMatch(/maintenance/);
    await world.settle(20 * MINUTE);
    await world.add(lasting('late', 50, small)).settle();
    expect(world.where('late')).toEqual([]);
    await world.add(node('n', { gpu: 8 })).settle();
    expect(counts(world, 'long', 'endless', 'late')).toEqual([1, 1, 1]);
  });

  test('a time that cannot be read closes the node, and the pod says so', async () => {
    const world = await new World(due('tomorrow'), lasting('short', 1)).start();
    expect(world.why('short').message).toMatch(/unavailable-from/);
  });
});

const startOfHold = (world) =>
  ([...world.scheduler.cache.reservations.holds][0].startsAt - Date.UTC(2030, 0, 1)) / MINUTE;

test('a hold takes the rack that will be ready first, though another is idler', async () => {
  const nodes = ['a0', 'a1', 'b0', 'b1'].map((name) => node(name, { gpu: 8, labels: { rack: name[0] } }));
  const busy = Object.entries({ a0: 600, b0: 60, b1: 60 }).map(([nodeName, minutes]) =>
    lasting(`on-${nodeName}`, minutes, { spec: { nodeName } }),
  );
  const job = wide('big', 0, {}, { minimum: 2, dialect: 'plugins' });
  const members = [0, 1].map((at) =>
    job.member(at, { annotations: { 'kueue.x-k8s.io/podset-required-topology': 'rack' } }),
  );
  expect(startOfHold(await new World(nodes, busy, job, members).start())).toBe(60);
});

test('a hold does not wait for the rest of a node because it has part of it', async () => {
  const busy = [
    lasting('long', 600, { gpu: 4, spec: { nodeName: 'n0' } }),
    lasting('short', 60, { spec: { nodeName: 'n1' } }),
  ];
  const job = wide('big', 0, {}, { minimum: 2 });
  const members = [0, 1].map((at) => job.member(at, { gpu: 4 }));
  expect(startOfHold(await new World(gpuNodes(2), busy, job, members).start())).toBe(60);
});
