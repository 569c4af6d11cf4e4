// Caps, shares and guarantees where they meet holds, cordons and node groups.
import { describe, expect, test } from 'vitest';
import { gang, node, object, pod } from '../support/objects.js';
import {
  counts,
  drain,
  evicted,
  gpuNodes,
  gpus,
  job,
  kaiJob,
  kaiQueue,
  lone,
  queue,
  quota,
  times,
} from '../support/sharing.js';
import { World } from '../support/world.js';

const BY_WEIGHT = { profiles: [{ reclaimsByWeight: true }] };
const batch = { restartPolicy: 'Never' };
const inQueue = (name) => ({ annotations: { 'scheduling.volcano.sh/queue-name': name } });
const group = (name, size, queue, each, { minimum = size, ...spec } = {}) =>
  gang(name, size, { dialect: 'volcano', minimum, group: { spec: { queue, ...spec } }, each });
const siblings = (cap, a = {}, b = {}) => [
  queue('parent', { capability: gpus(cap) }),
  queue('a', { parent: 'parent', ...a }),
  queue('b', { parent: 'parent', ...b }),
];

describe("a hold on a parent's cap", () => {
  const holder = group('big', 8, 'b', { gpu: 1, spec: { priority: 10, preemptionPolicy: 'Never' } });

  test("lets in the executors of a sibling's driver", async () => {
    const app = group('app', 1, 'a', { gpu: 1, spec: batch }, { minResources: gpus(4) });
    const world = await new World(gpuNodes(2), siblings(8), app).start();
    await world.add(holder).settle();
    await world.add(times(3, (at) => app.member(`executor-${at}`))).settle();
    expect(counts(world, 'app', 'big')).toEqual([4, 0]);
  });

  test("lets in the replacement of a sibling's member", async () => {
    const app = group('app', 4, 'a', { gpu: 1, spec: batch });
    const world = await new World(gpuNodes(2), siblings(8), app).start();
    await world.add(holder).settle();
    await world.remove('app-0').add(app.member('again')).settle();
    expect(counts(world, 'app', 'big')).toEqual([4, 0]);
  });

  test('for a group with no pods survives a restart', async () => {
    const options = { profiles: [{ standsInForVolcano: true, preemption: false, reclaim: false }] };
    const high = object('priorityClass', 'high', {});
    const urgent = job('urgent', 0, {
      queue: 'a',
      minimum: 4,
      spec: { minResources: gpus(4), priorityClassName: 'high' },
    });
    const world = new World(
      gpuNodes(2),
      { ...high, value: 100 },
      siblings(4),
      group('old', 1, 'a', { gpu: 2, spec: batch }),
    );
    await (await world.start(options)).add(urgent).settle();
    await world.add(job('low', 1, { queue: 'b' })).settle();
    world.crash();
    expect(counts(await world.start(options), 'old', 'low')).toEqual([1, 0]);
  });
});

describe('only what is short counts', () => {
  const deserves = (cpu) => ({ deserved: { cpu: `${cpu}`, ...gpus(4) } });
  const shares = [queue('a', deserves(8)), queue('b', deserves(56))];
  const tainted = node('t', { gpu: 8, spec: { taints: [{ key: 'x', effect: 'NoSchedule' }] } });

  test.each([
    { name: 'under a cap', cluster: [gpuNodes(2), siblings(8, deserves(8), deserves(56))] },
    { name: 'with idle ones on a tainted node', cluster: [gpuNodes(1), tainted, shares] },
    { name: 'on a held node', cluster: [gpuNodes(1), shares], next: job('next', 4, { queue: 'b', cpu: 1 }) },
  ])('a queue that borrows cpu reclaims GPUs $name', async ({ cluster, next }) => {
    const borrower = group('borrower', 8, 'b', { cpu: 1, gpu: 1, spec: batch }, { minimum: 1 });
    const world = await new World(cluster, group('prep', 1, 'a', { cpu: 10 }), borrower).start();
    await world.add(next).settle();
    await drain(await world.add(job('train', 4, { queue: 'a', cpu: 1 })).settle());
    expect(counts(world, 'train', 'borrower')).toEqual([4, 4]);
  });

  test('a queue that borrows only cpu loses no GPUs', async () => {
    const theirs = job('theirs', 4, { queue: 'b', minimum: 1, cpu: 2 });
    const world = await new World(gpuNodes(2), siblings(6, deserves(8), deserves(2)), theirs).start();
    await world.add(job('train', 4, { queue: 'a', cpu: 1 })).settle();
    expect(evicted(world)).toEqual([]);
  });
});

describe('pods that still run on a cordoned node', () => {
  const nodes = [node('up', { gpu: 8 }), node('out', { gpu: 8, spec: { unschedulable: true } })];

  test.each([4, 8])('neither void a guarantee nor widen it, with %i GPUs', async (gpu) => {
    const queues = [queue('serving', { guarantee: { resource: gpus(4) } }), queue('bulk')];
    const old = pod('old', { gpu, ...inQueue('bulk'), spec: { nodeName: 'out' } });
    const world = await new World(nodes, queues, old, job('sweep', 8, { queue: 'bulk', minimum: 1 })).start();
    expect(counts(world, 'sweep')).toEqual([4]);
    await world.add(node('out', { gpu: 8, spec: { unschedulable: false } })).settle();
    expect(counts(world, 'sweep')).toEqual([12 - gpu]);
  });

  test.each([{ schedulerName: 'other' }, {}])('take no share of the other nodes (%j)', async (spec) => {
    const old = pod('old', { gpu: 8, ...(!spec.schedulerName && inQueue('c')), spec: { nodeName: 'out', ...spec } });
    const world = new World(
      nodes,
      [...'abc'].map((name) => queue(name)),
      old,
      job('a', 8, { queue: 'a', minimum: 1 }),
    );
    await drain(await (await world.start(BY_WEIGHT)).add(job('b', 4, { queue: 'b' })).settle());
    expect(counts(world, 'a', 'b')).toEqual([4, 4]);
  });
});

test("a closed queue's backlog takes no share", async () => {
  const queues = [queue('a'), queue('b'), queue('c', { weight: 6 }, { state: 'Closed' })];
  const world = new World(gpuNodes(1), queues, job('a', 8, { queue: 'a', minimum: 1 }), job('c', 8, { queue: 'c' }));
  await drain(await (await world.start(BY_WEIGHT)).add(job('b', 4, { queue: 'b' })).settle());
  expect(counts(world, 'a', 'b')).toEqual([4, 4]);
});

test.each([
  { sizes: [3, 4], want: [1, 3, 4] },
  { sizes: [4, 3], want: [4, 4, 0] },
])("surplus gives way to another queue's minimums of $sizes, until that has its share", async ({ sizes, want }) => {
  const jobs = sizes.map((size, at) => job(`b${at}`, size, { queue: 'b' }));
  const world = new World(gpuNodes(1), queue('a'), queue('b'), job('a', 8, { queue: 'a', minimum: 1 }), jobs);
  expect(counts(await world.start(), 'a', 'b0', 'b1')).toEqual(want);
});

test('every burst of edits to queues may settle before a reclaim', async () => {
  const world = await new World(gpuNodes(1), queue('a'), queue('b'), job('a', 8, { queue: 'a', minimum: 1 })).start();
  await world.add(job('b', 4, { queue: 'b' })).settle();
  for (const first of [queue('b', { deserved: gpus(4) }), queue('a', { deserved: gpus(0) })]) {
    await world.add(first).settle(200);
    await world.add(queue('a', { deserved: gpus(8) })).settle(60_000);
  }
  expect(evicted(world)).toEqual([]);
});

test.each([
  {
    name: "a gang's spare members",
    objects: [queue('q', { capability: gpus(3) }), job('x', 8, { queue: 'q', minimum: 2 })],
  },
  {
    name: "pods under their namespace's quota that name a queue",
    objects: [
      quota('default', { min: gpus(3), max: gpus(3) }),
      queue('q'),
      times(6, (at) => pod(`x-${at}`, { gpu: 1, ...inQueue('q') })),
    ],
  },
])('of $name, only as many as the cap allows ask for nodes', async ({ objects }) => {
  const world = await new World(node('n'), objects).start({ settleMs: 30_000 });
  const asking = world.pods('x').filter(({ status }) => status.conditions[0].reason === 'Unschedulable');
  expect(asking).toHaveLength(3);
});

test("a pod of priority 100 with no group stays within its KAI queue's quota, and is not evicted", async () => {
  const pods = times(8, (at) => lone(`x-${at}`, 100, { gpu: 1, labels: { 'kai.scheduler/queue': 'a' } }));
  const world = new World(gpuNodes(1), kaiQueue('a', { quota: 3 }), kaiQueue('b', { quota: 5 }), pods);
  await (await world.start()).add(kaiJob('b', 5, 'b')).settle();
  expect([...counts(world, 'x', 'b'), evicted(world)]).toEqual([3, 5, []]);
});

describe("minResources keep to their queue's node groups", () => {
  const member = (name, nodeGroup, gpu) => node(name, { gpu, labels: { 'volcano.sh/nodegroup-name': nodeGroup } });
  const within = (name) => ({
    affinity: { nodeGroupAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [name] } },
  });

  test('after a restart', async () => {
    const app = group('app', 1, 'q', { gpu: 1 }, { minResources: gpus(8) });
    const nodes = [member('a', 'other', 8), member('m', 'ours', 4), member('z', 'ours', 4)];
    const world = await new World(nodes, queue('q', within('ours')), queue('r', within('ours')), app).start();
    world.crash();
    await (await world.start()).add(job('rival', 4, { queue: 'r' })).settle();
    await world.add(times(7, (at) => app.member(`executor-${at}`))).settle();
    expect(counts(world, 'app', 'rival')).toEqual([8, 0]);
  });

  test('when only other nodes have GPUs', async () => {
    const queues = [queue('q', { ...within('ours'), deserved: gpus(8) }), queue('r', within('other'))];
    const world = new World(member('a', 'other', 8), member('m', 'ours', 0), queues, job('owner', 8, { queue: 'r' }));
    await (await world.start()).add(group('app', 1, 'q', { cpu: 1 }, { minResources: gpus(8) })).settle();
    expect([world.where('app'), evicted(world)]).toEqual([[], []]);
  });
});
