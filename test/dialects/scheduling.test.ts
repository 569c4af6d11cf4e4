// What each dialect asks of the scheduler, beyond its marks.
import { expect, test } from 'vitest';
import { gang, node, object, pod } from '../support/objects.js';
import { counts, drain, evicted, gpuNodes, gpus, kaiJob, kaiQueue, lone } from '../support/sharing.js';
import { World } from '../support/world.js';

const QUOTA = 'quota.scheduling.koordinator.sh';
const koordinatorQuota = (name, spec, more = {}) => object('koordinatorQuota', name, { spec, ...more });
const under = (quota, name, size) =>
  gang(name, size, { dialect: 'koordinator', minimum: 1, each: { gpu: 1, labels: { [`${QUOTA}/name`]: quota } } });

test("Koordinator's quotas form a tree, lend their min and take it back", async () => {
  const child = (name) =>
    koordinatorQuota(name, { min: gpus(3), max: gpus(8) }, { labels: { [`${QUOTA}/parent`]: 'lab' } });
  const world = new World(
    gpuNodes(1),
    koordinatorQuota('lab', { min: gpus(6), max: gpus(6) }),
    child('a'),
    child('b'),
    under('a', 'first', 8),
  );
  expect(counts(await world.start(), 'first')).toEqual([6]);
  await world.add(under('b', 'second', 4)).settle();
  for (let turn = 0; turn < 3; turn++) await drain(world);
  expect(counts(world, 'first', 'second')).toEqual([3, 3]);
});

test.each([
  ['its name', koordinatorQuota('team', { max: gpus(1) }, { namespace: 'team' })],
  ['its annotation', koordinatorQuota('q', { max: gpus(1) }, { annotations: { [`${QUOTA}/namespaces`]: '["team"]' } })],
  ['being the default', koordinatorQuota('koordinator-default-quota', { max: gpus(1) })],
])("a Koordinator quota takes a namespace's pods by %s", async (_, quota) => {
  const world = await new World(gpuNodes(1), quota, pod('p', { namespace: 'team', gpu: 2 })).start();
  expect(world.why('p')).toMatchObject({
    reason: 'WaitingForQueue',
    message: expect.stringContaining('has a max of 1'),
  });
});

test.each([
  [[1, 1], 0],
  [[1, 2], 2],
])('MustGather on one linked gang covers the other: blocks of %j nodes', async (sizes, want) => {
  const layers = [
    { topologyLayer: 'Block', labelKey: ['block'] },
    { topologyLayer: 'NodeTopologyLayer', parentTopologyLayer: 'Block' },
  ];
  const spec = JSON.stringify({ gatherStrategy: [{ layer: 'Block', strategy: 'MustGather' }] });
  const linked = (name, annotations) =>
    gang(name, 1, { dialect: 'koordinator', links: ['default/job-a', 'default/job-b'], each: { gpu: 8, annotations } });
  const world = new World(
    object('koordinatorTopology', 'default', { spec: { networkTopologySpec: layers } }),
    sizes.flatMap((size, block) =>
      Array.from({ length: size }, (_, at) => node(`n${block}${at}`, { gpu: 8, labels: { block: `b${block}` } })),
    ),
    linked('job-a', {}),
    linked('job-b', { 'gang.scheduling.koordinator.sh/network-topology-spec': spec }),
  );
  expect((await world.start()).where('job').filter((name) => name.startsWith('n1') || want === 0)).toHaveLength(want);
});

test.each([
  ['amd.com/gpu', 2],
  ['nvidia.com/mig-2g.20gb', 1],
])("%s counts towards a KAI queue's gpu limit", async (resource, want) => {
  const job = gang('job', 4, {
    dialect: 'kai',
    minimum: 1,
    group: { spec: { queue: 'q' } },
    each: { resources: { [resource]: 1 } },
  });
  const world = await new World(node('n', { resources: { [resource]: 8 } }), kaiQueue('q', { limit: 2 }), job).start();
  expect(counts(world, 'job')).toEqual([want]);
});

test("KAI's min-runtime shields a minimum and not its surplus, as set just below the common parent", async () => {
  const world = new World(
    gpuNodes(1),
    [kaiQueue('lab', { quota: 0, overQuotaWeight: 0 }, { reclaimMinRuntime: '10m' }), kaiQueue('shop', { quota: 8 })],
    kaiQueue('team', { quota: 0 }, { parentQueue: 'lab', reclaimMinRuntime: '100h' }),
    kaiJob('first', 8, 'team', { minMember: 6 }),
  );
  await world.start();
  await world.add(kaiJob('second', 2, 'shop')).settle();
  await drain(world);
  await world.add(kaiJob('third', 6, 'shop')).settle(500_000);
  expect(world.evicted.size).toBe(2);
  expect((await world.settle(100_000)).evicted.size).toBe(8);
});

test('a KAI group with markUnschedulable off asks for no nodes', async () => {
  const world = await new World(gpuNodes(1), kaiJob('job', 9, 'default', { markUnschedulable: false })).start();
  expect(world.why('job').reason).toBe('WaitingForRoom');
});

test("Volcano's gate is lifted, and no other", async () => {
  const gated = (name, ...gates) =>
    pod(name, {
      spec: {
        schedulingGates: ['scheduling.volcano.sh/queue-allocation-gate', ...gates].map((gate) => ({ name: gate })),
      },
    });
  const world = await new World(node('n'), gated('plain'), gated('twice', 'acme.io/wait')).start({
    profiles: [{ standsInForVolcano: true }],
  });
  expect(world.where('plain')).toEqual(['n']);
  expect(world.pods('twice')[0].spec.schedulingGates).toEqual([{ name: 'acme.io/wait' }]);
});

test.each([
  [{ disruptionMode: { single: {} } }, 1],
  [{ disruptionMode: { all: {} } }, 4],
  [{ priority: 20 }, 0],
])('a native PodGroup with %j loses %i', async (spec, want) => {
  const job = gang('job', 4, { dialect: 'native', minimum: 2, group: { spec }, each: { gpu: 2 } });
  const world = await new World(gpuNodes(1), job).start();
  await world.add(lone('urgent', 10, { gpu: 2 })).settle();
  expect(evicted(world)).toHaveLength(want);
});
