import { expect, test } from 'vitest';
import { gang, HOSTNAME, node, object, pod, ZONE } from '../support/objects.js';
import {
  ClaimWorld,
  forbidding,
  mounting,
  nodes,
  SELECTED_NODE,
  storageClass,
  times,
  volume,
  volumeClaim,
} from './objects.js';

const CSI = 'disk.example.com';
const zoned = times(3, (index) => node(`n${index}`, { labels: { [ZONE]: `z${index}` } }));
const bound = (name, host, spec = {}, options = {}) => [
  volume(`${name}-volume`, host, '10Gi', spec, options),
  volumeClaim(name, '10Gi', {
    volumeName: `${name}-volume`,
    ...(spec.accessModes && { accessModes: spec.accessModes }),
  }),
];
const tracked = object('csiDriver', CSI, { spec: { storageCapacity: true } });
const capacity = (host, size) => ({
  ...object('storageCapacity', host),
  storageClassName: 'local',
  nodeTopology: { matchLabels: { [HOSTNAME]: host } },
  capacity: size,
});
const limit = (name, count) => object('csiNode', name, { spec: { drivers: [{ name: CSI, allocatable: { count } }] } });
const jobMounting = (...names) => {
  const job = gang('job', 0, { minimum: names.length });
  return [job, names.map((name, index) => job.member(index, mounting(name)))];
};

test.each([
  { name: 'a bound volume’s node affinity', objects: bound('data', 'n1'), want: 'n1' },
  {
    name: 'a bound volume’s zones',
    objects: bound('data', undefined, {}, { labels: { [ZONE]: 'z9__z2' } }),
    want: 'n2',
  },
  {
    name: 'the volume that is large enough',
    objects: [storageClass(), volume('a', 'n0', '1Gi'), volume('b', 'n2', '1Ti'), volumeClaim('data')],
    want: 'n2',
  },
  {
    name: 'the volume with the right mode and labels',
    objects: [
      storageClass(),
      volume('a', 'n0'),
      volume('b', 'n1', '10Gi', {}, { labels: { fast: 'yes' } }),
      volume('c', 'n2', '10Gi', { volumeMode: 'Block' }, { labels: { fast: 'yes' } }),
      volumeClaim('data', '10Gi', { selector: { matchLabels: { fast: 'yes' } } }),
    ],
    want: 'n1',
  },
  {
    name: 'a class’s allowed topologies',
    objects: [
      storageClass(CSI, { allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values: ['z1'] }] }] }),
      volumeClaim('data'),
    ],
    want: 'n1',
  },
  {
    name: 'storage capacity',
    objects: [storageClass(CSI), tracked, capacity('n0', '5Gi'), capacity('n2', '50Gi'), volumeClaim('data')],
    want: 'n2',
  },
  {
    name: 'attach limits',
    objects: [storageClass(CSI), limit('n0', 0), limit('n1', 1), limit('n2', 0), volumeClaim('data')],
    want: 'n1',
  },
])('a pod follows $name', async ({ objects, want }) => {
  const world = await new ClaimWorld(zoned, objects, pod('p', mounting('data'))).start();
  expect(world.where('p')).toEqual([want]);
  expect(world.get('volumeClaim', 'data').status.phase).toBe('Bound');
});

test.each([
  [[], 'WaitingForClaim', 'persistentvolumeclaim "data" not found'],
  [[volumeClaim('data')], 'WaitingForClaim', 'pod has unbound immediate PersistentVolumeClaims'],
  [
    [storageClass(), volumeClaim('data')],
    'Unschedulable',
    "3 node(s) didn't find available persistent volumes to bind",
  ],
  [[storageClass(CSI), tracked, volumeClaim('data')], 'Unschedulable', '3 node(s) did not have enough free storage'],
  [bound('data', 'gone'), 'Unschedulable', "3 node(s) didn't match PersistentVolume's node affinity"],
  [
    bound('data', undefined, {}, { labels: { [ZONE]: 'z9' } }),
    'Unschedulable',
    '3 node(s) had no available volume zone',
  ],
])('reason %#', async (objects, reason, message) => {
  const world = await new ClaimWorld(zoned, objects, pod('p', mounting('data'))).start();
  expect(world.why('p')).toMatchObject({ reason, message: expect.stringContaining(message) });
});

test('each claim of a pod takes the smallest volume that is left', async () => {
  const volumes = ['50Gi', '10Gi', '20Gi'].map((size) => volume(`of-${size}`, 'n0', size));
  const world = await new ClaimWorld(
    nodes(1),
    storageClass(),
    volumes,
    volumeClaim('a'),
    volumeClaim('b', '5Gi'),
    pod('p', mounting('a', 'b')),
  ).start();
  expect(['a', 'b'].map((name) => world.get('volumeClaim', name).spec.volumeName)).toEqual(['of-20Gi', 'of-10Gi']);
});

test('an ephemeral volume is provisioned, and a namesake claim is not taken for it', async () => {
  const volumes = [{ name: 'tmp', ephemeral: { volumeClaimTemplate: { spec: volumeClaim('x').spec } } }];
  const world = await new ClaimWorld(
    nodes(1),
    storageClass(CSI),
    volumeClaim('q-tmp'),
    pod('p', { spec: { volumes } }),
    pod('q', { spec: { volumes } }),
  ).start();
  expect(world.where('p')).toEqual(['n0']);
  expect(world.why('q').message).toContain('pod is not owner');
});

test.each([
  {
    name: 'a ReadWriteOncePod claim',
    objects: bound('data', undefined, { accessModes: ['ReadWriteOncePod'] }),
    mounts: () => mounting('data'),
    reason: 'ReadWriteOncePod',
  },
  {
    name: 'an inline disk',
    objects: [],
    mounts: () => ({ spec: { volumes: [{ name: 'd', gcePersistentDisk: { pdName: 'd' } }] } }),
    reason: 'no available disk',
  },
  {
    name: 'the last attachment',
    objects: [storageClass(CSI), limit('n0', 1), volumeClaim('c0'), volumeClaim('c1')],
    mounts: (index) => mounting(`c${index}`),
    reason: 'exceed max volume count',
  },
])('$name goes to one pod at a time', async ({ objects, mounts, reason }) => {
  const world = await new ClaimWorld(
    nodes(1),
    objects,
    times(2, (index) => pod(`p-${index}`, mounts(index))),
  ).start();
  expect(world.where('p')).toHaveLength(1);
  expect(world.why('p').message).toContain(reason);
  await world.remove('p-0').settle();
  expect(world.where('p-1')).toEqual(['n0']);
});

test('pods that share a volume use one attachment', async () => {
  const shared = bound('data', undefined, { csi: { driver: CSI, volumeHandle: 'h' } });
  const world = await new ClaimWorld(
    nodes(1),
    limit('n0', 1),
    shared,
    gang('job', 3, { each: mounting('data') }),
  ).start();
  expect(world.where('job')).toHaveLength(3);
});

test('a gang takes no volume until there is one for every member', async () => {
  const world = await new ClaimWorld(
    nodes(2),
    storageClass(),
    volume('first', 'n0', '1Ti'),
    volumeClaim('a'),
    volumeClaim('b', '1Ti'),
    jobMounting('a', 'b'),
  ).start();
  expect(world.get('volume', 'first').spec.claimRef).toBeUndefined();
  await world.add(volume('second', 'n1')).settle();
  expect([world.where('job-0'), world.where('job-1')]).toEqual([['n1'], ['n0']]);
});

test('members do not count on the same storage capacity', async () => {
  const world = await new ClaimWorld(
    nodes(1),
    storageClass(CSI),
    tracked,
    capacity('n0', '15Gi'),
    volumeClaim('a'),
    volumeClaim('b'),
    jobMounting('a', 'b'),
  ).start();
  expect(world.get('volumeClaim', 'a').metadata.annotations).toBeUndefined();
  await world.add(capacity('n0', '20Gi')).settle();
  expect(world.where('job')).toHaveLength(2);
});

test('a slow provisioner delays only its own gang, with no polling', async () => {
  const world = new ClaimWorld(nodes(1), storageClass(CSI), volumeClaim('a'), jobMounting('a', 'a'));
  world.stopVolumeController();
  let reads = 0;
  await world.start({
    wrap: (api) => ({ ...api, get: (target) => (target.kind.startsWith('volume') && reads++, api.get(target)) }),
  });
  await world.add(pod('other')).settle(300_000);
  expect([world.where('job'), world.where('other'), reads]).toEqual([[], ['n0'], 0]);
  expect(world.why('job')).toMatchObject({ reason: 'WaitingForClaim', message: expect.stringContaining('"a"') });

  const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
  world.cluster.patch(
    { kind: 'volumeClaim', namespace: 'default', name: 'a' },
    { metadata: { annotations }, spec: { volumeName: 'made' } },
  );
  expect((await world.settle()).where('job')).toEqual([]);
  await world.add(volume('made', 'n0', '10Gi', { claimRef: { namespace: 'default', name: 'a' } })).settle();
  expect(world.where('job')).toHaveLength(2);
});

test('a provisioner that refuses is asked again, and a pod that goes frees its room', async () => {
  const world = new ClaimWorld(nodes(1), storageClass(CSI), volumeClaim('a'), pod('p', { cpu: 8, ...mounting('a') }));
  world.stopVolumeController();
  await world.start();
  world.cluster.patch({ kind: 'volumeClaim', namespace: 'default', name: 'a' }, { metadata: { annotations: null } });
  expect((await world.settle(500)).why('p').message).toContain('provisioning failed');
  expect((await world.settle()).get('volumeClaim', 'a').metadata.annotations).toEqual({ [SELECTED_NODE]: 'n0' });
  await world
    .add(pod('q', { cpu: 8 }))
    .remove('p')
    .settle();
  expect(world.where('q')).toEqual(['n0']);
});

test.each(['volume', 'volumeClaim', 'storageClass', 'csiDriver', 'csiNode'])(
  'a forbidden %s holds up only the pods that need it',
  async (kind) => {
    const world = new ClaimWorld(nodes(1), storageClass(CSI), volumeClaim('a'), pod('p', mounting('a')), pod('q'));
    await world.start({ wrap: forbidding(kind) });
    expect([world.why('p').message, world.where('q')]).toEqual([expect.stringContaining('may not read'), ['n0']]);
  },
);
