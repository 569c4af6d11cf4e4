// What Kubernetes 1.35 to 1.37 changed about devices and volumes.
import { expect, test } from 'vitest';
import { gang, object, pod } from '../support/objects.js';
import {
  ClaimWorld,
  DRIVER,
  LARGE,
  claiming,
  deviceClaim,
  from,
  gpus,
  mounting,
  nodes,
  slice,
  storageClass,
  template,
  volume,
  volumeClaim,
} from './objects.js';

const user = (devices = gpus(1)) => [deviceClaim('c', devices), pod('p', claiming('c'))];

test.each([
  [{}, []],
  [{ driver: DRIVER, pool: 'n0' }, ['n1']],
  [{ device: 'other' }, ['n0']],
  [undefined, ['n0']],
])('a DeviceTaintRule that selects %j leaves %j', async (deviceSelector, want) => {
  const rule = object('deviceTaintRule', 'broken', {
    spec: { deviceSelector, taint: { key: 'k', effect: 'NoSchedule' } },
  });
  const world = await new ClaimWorld(nodes(2), slice('n0', 1), slice('n1', 1), rule, user()).start();
  expect(world.where('p')).toEqual(want);
  world.cluster.delete({ kind: 'deviceTaintRule', name: 'broken' });
  expect((await world.settle()).where('p')).toHaveLength(1);
});

test.each([
  [34, ['n0']],
  [35, []],
])('in 1.%i a pool that lacks a slice serves %j', async (minor, want) => {
  const partial = slice('n0', 1, { nodeName: 'n0', pool: { name: 'n0', generation: 1, resourceSliceCount: 2 } });
  expect((await new ClaimWorld(nodes(1), partial, user()).start({ minor })).where('p')).toEqual(want);
});

test.each([
  [34, 'n0'],
  [35, 'n1'],
])('in 1.%i a firstAvailable goes to %s', async (minor, want) => {
  const firstAvailable = [
    { name: 'large', deviceClassName: 'gpu', selectors: LARGE },
    { name: 'any', deviceClassName: 'gpu' },
  ];
  const world = new ClaimWorld(
    nodes(2),
    slice('n0', 1),
    slice('n1', [{ memory: '80Gi' }]),
    user({ requests: [{ name: 'r', firstAvailable }] }),
  );
  expect((await world.start({ minor })).where('p')).toEqual([want]);
});

test("a PodGroup's claim is made once, and reserved for the group", async () => {
  const job = gang('job', 3, { dialect: 'native', group: from('t'), each: from('t') });
  const world = await new ClaimWorld(nodes(2), slice('n1', 1), template('t', gpus(1)), job).start();
  expect(world.where('job')).toEqual(['n1', 'n1', 'n1']);
  expect(world.cluster.objects('resourceClaim')).toMatchObject([
    { status: { reservedFor: [{ resource: 'podgroups', name: 'job' }] } },
  ]);
});

test.each([
  [36, 'n0'],
  [37, 'n1'],
])('in 1.%i a claim that two volumes suit goes to %s', async (minor, want) => {
  const volumes = [volume('tight', 'n0', '10Gi'), volume('roomy', 'n1', '100Gi')];
  const world = new ClaimWorld(nodes(2), storageClass(), volumes, volumeClaim('data'), pod('p', mounting('data')));
  expect((await world.start({ minor })).where('p')).toEqual([want]);
});

test('a CSI driver may keep pods off the nodes that lack it', async () => {
  const driver = object('csiDriver', 'csi.test', { spec: { preventPodSchedulingIfMissing: true } });
  const world = await new ClaimWorld(
    nodes(2),
    driver,
    storageClass('csi.test'),
    volumeClaim('data'),
    pod('p', mounting('data')),
  ).start();
  expect(world.why('p').message).toContain('not installed on the node');
  await world.add(object('csiNode', 'n1', { spec: { drivers: [{ name: 'csi.test' }] } })).settle();
  expect(world.where('p')).toEqual(['n1']);
});

test('a bind that waits for a volume names its node first, and withdraws that if it fails', async () => {
  const world = new ClaimWorld(nodes(1), storageClass('csi.test'), volumeClaim('data'), pod('p', mounting('data')));
  world.stopVolumeController();
  await world.start();
  expect(world.pods('p')[0].status.nominatedNodeName).toBe('n0');
  world.cluster.delete({ kind: 'node', name: 'n0' });
  expect((await world.settle()).pods('p')[0].status.nominatedNodeName).toBeUndefined();
});

test.each([
  {
    name: 'a tainted device',
    other: slice('b', [{ taints: [{ key: 'k', effect: 'NoSchedule' }] }], { nodeName: 'n0' }),
  },
  {
    name: 'a pool that lacks a slice',
    other: slice('b', 1, { nodeName: 'n0', pool: { name: 'b', generation: 1, resourceSliceCount: 2 } }),
  },
])('All takes nothing on a node with $name', async ({ other }) => {
  const world = new ClaimWorld(nodes(1), slice('n0', 1), other, user(gpus(undefined, { allocationMode: 'All' })));
  expect((await world.start()).where('p')).toEqual([]);
  world.cluster.delete({ kind: 'resourceSlice', name: 'b' });
  expect((await world.settle()).where('p')).toEqual(['n0']);
});
