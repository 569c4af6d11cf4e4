import { expect, test } from 'vitest';
import { FILTERS } from '../../src/model/settings.js';
import { gang, node, object, pod, ZONE } from '../support/objects.js';
import {
  cel,
  claiming,
  ClaimWorld,
  deviceClaim,
  DRIVER,
  forbidding,
  from,
  gpus,
  LARGE,
  nodes,
  request,
  slice,
  template,
  times,
  within,
} from './objects.js';

const large = { memory: '80Gi' };
const sameNuma = [{ matchAttribute: `${DRIVER}/numa` }];
const option = (name, more) => ({ name, deviceClassName: 'gpu', ...more });
const firstOf = (...firstAvailable) => ({ requests: [{ name: 'gpus', firstAvailable }] });
const pooled = (name, generation, resourceSliceCount) => ({
  nodeName: 'n0',
  pool: { name, generation, resourceSliceCount },
});
const taints = [{ key: 'worn', effect: 'NoSchedule' }];

test.each([
  { name: 'a count', supply: [slice('n0', 1), slice('n1', 3)], devices: gpus(2), want: ['n1/d0', 'n1/d1'] },
  { name: 'a selector', supply: [slice('n0', [{}, large])], devices: gpus(1, { selectors: LARGE }), want: ['n0/d1'] },
  {
    name: 'a constraint',
    supply: [slice('n0', [{}, { numa: 1 }]), slice('n1', [{}, { numa: 1 }, { numa: 1 }])],
    devices: { ...gpus(2), constraints: sameNuma },
    want: ['n1/d1', 'n1/d2'],
  },
  {
    name: 'selectors that overlap',
    supply: [slice('n0', [large]), slice('n1', [large, {}])],
    devices: { requests: [request({}, 'any'), request({ selectors: LARGE }, 'large')] },
    want: ['n1/d0', 'n1/d1'],
  },
  {
    name: 'the first subrequest that is available',
    supply: [slice('n0', 3)],
    devices: firstOf(option('large', { selectors: LARGE }), option('two', { count: 2 }), option('one')),
    want: ['n0/d0', 'n0/d1'],
  },
  {
    name: 'all, from a whole pool',
    supply: [slice('a', 1, pooled('a', 1, 2)), slice('n1', 2)],
    devices: gpus(undefined, { allocationMode: 'All' }),
    want: ['n1/d0', 'n1/d1'],
  },
  {
    name: 'the newest generation',
    supply: [slice('old', 2, pooled('p', 1, 1)), slice('new', [{ name: 'fresh' }], pooled('p', 2, 1))],
    devices: gpus(1),
    want: ['p/fresh'],
  },
  { name: 'a device without a taint', supply: [slice('n0', [{ taints }, {}])], devices: gpus(1), want: ['n0/d1'] },
  {
    name: 'a tolerated device',
    supply: [slice('n0', [{ taints }])],
    devices: gpus(1, { tolerations: [{ operator: 'Exists' }] }),
    want: ['n0/d0'],
  },
])('allocates $name', async ({ supply, devices, want }) => {
  const world = await new ClaimWorld(nodes(2), supply, deviceClaim('c', devices), pod('p', claiming('c'))).start();
  expect(world.allocated()).toEqual(want);
  expect(world.where('p')).toEqual([want[0].startsWith('n1') ? 'n1' : 'n0']);
});

test.each([
  ['too few devices', gpus(3), 'Unschedulable', '2 cannot allocate all claims.'],
  ['a missing class', gpus(1, { deviceClassName: 'tpu' }), 'WaitingForClaim', 'device class tpu does not exist'],
  [
    'a failing selector',
    gpus(1, { selectors: cel(`device.attributes["${DRIVER}"].nope == 1`) }),
    'SchedulerError',
    'nope',
  ],
  ['a selector that does not parse', gpus(1, { selectors: cel('1 +') }), 'SchedulerError', '"1 +"'],
  ['more than a claim holds', gpus(33), 'Invalid', 'can hold 32'],
])('names %s on the pod, and others go on', async (_, devices, reason, message) => {
  const supply = slice('n0', 2);
  const world = await new ClaimWorld(
    nodes(2),
    supply,
    deviceClaim('c', devices),
    pod('p', claiming('c')),
    pod('q'),
  ).start();
  expect(world.why('p')).toMatchObject({ reason, message: expect.stringContaining(message) });
  expect(world.where('q')).toHaveLength(1);
  const { writes } = world.cluster;
  await world.settle(600_000);
  expect(world.cluster.writes).toBe(writes);
});

test('writes what kube-scheduler writes', async () => {
  const opaque = { driver: DRIVER, parameters: { a: 1 } };
  const devices = {
    ...firstOf(option('no', { count: 2 }), option('yes')),
    config: [{ opaque }, { requests: ['gpus/no'], opaque }],
  };
  const configured = object('deviceClass', 'gpu', { spec: { config: [{ opaque }] } });
  const world = await new ClaimWorld(
    nodes(1),
    configured,
    slice('n0', 1),
    deviceClaim('c', devices),
    pod('p', claiming('c')),
  ).start();
  const { metadata, status } = world.get('resourceClaim', 'c');
  expect(metadata.finalizers).toEqual(['resource.kubernetes.io/delete-protection']);
  expect(status).toEqual({
    allocation: {
      devices: {
        results: [{ request: 'gpus/yes', driver: DRIVER, pool: 'n0', device: 'd0' }],
        config: [
          { source: 'FromClass', requests: ['gpus/yes'], opaque },
          { source: 'FromClaim', opaque },
        ],
      },
      nodeSelector: {
        nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['n0'] }] }],
      },
    },
    reservedFor: [{ resource: 'pods', name: 'p', uid: world.pods('p')[0].metadata.uid }],
  });
});

test('lone pods share out the devices, and one that waits gets those that come free', async () => {
  const pods = [times(5, (index) => pod(`p-${index}`, from('pair'))), pod('q', from('one')), pod('plain')];
  const world = await new ClaimWorld(
    nodes(2),
    slice('n0', 4),
    slice('n1', 5),
    template('pair', gpus(2)),
    template('one', gpus(1)),
    pods,
  ).start();
  expect(world.where('p')).toEqual(['n0', 'n0', 'n1', 'n1']);
  expect([world.where('q'), new Set(world.allocated()).size]).toEqual([['n1'], 9]);
  await world.remove('p-0').settle();
  expect([world.where('p').length, new Set(world.allocated()).size]).toEqual([4, 9]);
});

test.each([
  ['by count', gpus(2)],
  ['under a constraint', { ...gpus(2), constraints: sameNuma }],
])('a gang takes nothing until all have devices %s', async (_, devices) => {
  const world = await new ClaimWorld(
    nodes(2),
    slice('n0', 4),
    slice('n1', 1),
    template('pair', devices),
    gang('job', 3, { each: from('pair') }),
  ).start();
  expect(world.allocated()).toEqual([]);
  expect(world.why('job').message).toMatch(/2 of the 3 .* cannot allocate all claims\.$/);
  await world.add(slice('late', 2)).settle();
  await world.add(node('late')).settle();
  expect([world.where('job'), new Set(world.allocated()).size]).toEqual([['late', 'n0', 'n0'], 6]);
});

test.each([
  {
    name: 'different counts',
    supply: [slice('n0', 4), slice('n1', 3)],
    asks: [gpus(3), gpus(2), gpus(2)],
    want: ['n0', 'n0', 'n1'],
  },
  {
    name: 'selectors that overlap',
    supply: [slice('n0', [large, {}])],
    asks: [gpus(1), gpus(1, { selectors: LARGE })],
    want: ['n0', 'n0'],
  },
])('finds the one way to seat members with $name', async ({ supply, asks, want }) => {
  const job = gang('job', 0, { minimum: asks.length });
  const members = asks.map((devices, index) => [
    deviceClaim(`c${index}`, devices),
    job.member(index, claiming(`c${index}`)),
  ]);
  const world = await new ClaimWorld(nodes(2), supply, job, members).start();
  expect(world.where('job')).toEqual(want);
});

test('members that share a claim go to the node that takes them all', async () => {
  const job = gang('job', 3, { each: { cpu: 2, ...claiming('c') } });
  const world = await new ClaimWorld(
    node('n0', { cpu: 5 }),
    node('n1', { cpu: 6, memory: '1Gi' }),
    slice('n0', 1),
    slice('n1', 1),
    deviceClaim('c', gpus(1)),
    job,
  ).start();
  expect([world.where('job'), world.allocated()]).toEqual([['n1', 'n1', 'n1'], ['n1/d0']]);
  expect(world.get('resourceClaim', 'c').status.reservedFor).toHaveLength(3);
  await world.add(pod('late', { cpu: 1, ...claiming('c') })).settle();
  expect(world.why('late').message).toContain('1 Insufficient cpu, 1 resourceclaim not available on the node');
});

test('a device that several nodes reach is given once, and confines its pods', async () => {
  const zoned = times(3, (index) => node(`n${index}`, { cpu: 1, labels: { [ZONE]: index === 0 ? 'a' : 'b' } }));
  const fabric = slice('fabric', 1, { nodeSelector: within(ZONE, 'b') });
  const pods = [times(3, (index) => pod(`p-${index}`, { cpu: 1, ...claiming('c') })), pod('q', claiming('d'))];
  const world = await new ClaimWorld(zoned, fabric, deviceClaim('c', gpus(1)), deviceClaim('d', gpus(1)), pods).start();
  expect([world.where('p'), world.where('q'), world.allocated()]).toEqual([['n1', 'n2'], [], ['fabric/d0']]);
  expect(world.get('resourceClaim', 'c').status.allocation.nodeSelector).toEqual(within(ZONE, 'b'));
});

test('no more than 256 pods share a claim', async () => {
  const pods = times(258, (index) => pod(`p-${index}`, claiming('c')));
  const world = await new ClaimWorld(
    nodes(3),
    slice('all', 1, { allNodes: true }),
    deviceClaim('c', gpus(1)),
    pods,
  ).start();
  expect(world.where('p')).toHaveLength(256);
  await world.remove('p-0').settle();
  expect(world.where('p')).toHaveLength(256);
});

test('admin access neither needs a free device nor takes one', async () => {
  const claims = [
    deviceClaim('a', gpus(1, { adminAccess: true })),
    deviceClaim('b', gpus(1)),
    deviceClaim('c', gpus(1, { adminAccess: true })),
  ];
  const world = await new ClaimWorld(
    nodes(1),
    slice('n0', 1),
    claims,
    [...'abc'].map((name) => pod(`p-${name}`, claiming(name))),
  ).start();
  expect(world.where('p')).toHaveLength(3);
});

test.each(['resourceClaim', 'resourceSlice', 'deviceClass'])(
  'a forbidden %s holds up only the pods that need it',
  async (kind) => {
    const world = new ClaimWorld(
      nodes(1),
      slice('n0', 1),
      deviceClaim('c', gpus(1)),
      pod('p', claiming('c')),
      pod('q'),
    );
    await world.start({ wrap: forbidding(kind) });
    expect(world.why('p')).toMatchObject({
      reason: 'SchedulerError',
      message: expect.stringContaining('may not read'),
    });
    expect(world.where('q')).toEqual(['n0']);
  },
);

test('a profile without DynamicResources ignores claims', async () => {
  const filters = new Set(FILTERS.filter((name) => name !== 'DynamicResources'));
  const world = await new ClaimWorld(nodes(1), pod('p', claiming('missing'))).start({ profiles: [{ filters }] });
  expect(world.where('p')).toEqual(['n0']);
});

test('a gang of 300 gets 8 devices a member', async () => {
  const supply = times(300, (index) => slice(`n${index}`, 8));
  const world = await new ClaimWorld(
    nodes(300),
    supply,
    template('eight', gpus(8)),
    gang('job', 300, { each: from('eight') }),
  ).start();
  expect([new Set(world.where('job')).size, new Set(world.allocated()).size]).toEqual([300, 2400]);
});

test('a gang that must share a zone goes to the one with devices for all its kinds of member', async () => {
  const zoned = times(4, (index) => node(`n${index}`, { labels: { [ZONE]: index < 2 ? 'a' : 'b' } }));
  const job = gang('job', 0, {
    minimum: 2,
    each: { annotations: { 'kueue.x-k8s.io/podset-required-topology': ZONE } },
  });
  const members = [3, 1].map((count) => [template(`t${count}`, gpus(count)), job.member(3 - count, from(`t${count}`))]);
  const world = await new ClaimWorld(
    zoned,
    [2, 2, 3, 1].map((count, index) => slice(`n${index}`, count)),
    job,
    members,
  ).start();
  expect(world.where('job')).toEqual(['n2', 'n3']);
});
