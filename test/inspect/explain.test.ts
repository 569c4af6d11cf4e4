import { describe, expect, test } from 'vitest';
import { explanationLines } from '../../src/cli/explain/text.js';
import { explain } from '../../src/inspect/explain/explain.js';
import {
  claiming,
  ClaimWorld,
  deviceClaim,
  gpus,
  mounting,
  slice,
  storageClass,
  volume,
  volumeClaim,
} from '../claims/objects.js';
import { gang, GPU, HOSTNAME, node, object, pod } from '../support/objects.js';
import { readFrom, viewerOn } from '../support/viewing.js';
import { World } from '../support/world.js';

const gpuNodes = (count, options = {}, prefix = 'gpu') =>
  Array.from({ length: count }, (_, index) => node(`${prefix}-${index}`, { gpu: 8, ...options }));
const job = (name, size, options = {}) => gang(name, size, { ...options, each: { gpu: 8, ...options.each } });
const queued = (name, size, queue, spec = {}) =>
  job(name, size, { dialect: 'volcano', group: { spec: { queue, ...spec } } });
const queue = (name, gpus, spec = {}) =>
  object('volcanoQueue', name, { spec: { capability: { [GPU]: `${gpus}` }, ...spec } });
const running = (name, nodeName, options = {}) =>
  pod(name, { gpu: 8, ...options, spec: { nodeName, ...options.spec } });
const taint = (key) => ({ spec: { taints: [{ key, effect: 'NoSchedule' }] } });
const inOneRack = { each: { annotations: { 'kueue.x-k8s.io/podset-required-topology': 'rack' } } };

async function ask(world, subject, options = {}) {
  const [kind, name] = subject.split('/');
  const viewer = options.viewer ?? (await viewerOn(world, options));
  return readFrom(world, viewer, (scheduler) =>
    explain(scheduler.cache, scheduler, { kind, namespace: 'default', name }),
  );
}

describe('the remedy', () => {
  const elastic = (min, max) =>
    object('elasticQuota', 'quota', { spec: { min: { [GPU]: `${min}` }, max: { [GPU]: `${max}` } } });
  const daemon = {
    gpu: undefined,
    cpu: 2,
    ownerReferences: [{ kind: 'DaemonSet', name: 'd', uid: 'd', controller: true }],
  };
  const apart = { requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: HOSTNAME, labelSelector: {} }] };
  const cases = [
    { name: 'counts the nodes that a gang lacks', objects: [gpuNodes(2), job('job', 5)], wantNodes: [3, 'gpu-0'] },
    {
      name: 'counts what a gang ahead would take',
      objects: [gpuNodes(2), job('first', 3), job('job', 5)],
      wantNodes: [6, 'gpu-0'],
    },
    {
      name: 'counts the minimum of a gang ahead, and not its surplus',
      objects: [gpuNodes(2), job('first', 4, { minimum: 3 }), job('job', 5)],
      wantNodes: [6, 'gpu-0'],
    },
    {
      name: 'does not count a gang behind',
      objects: [gpuNodes(2), job('job', 5), job('later', 3)],
      wantNodes: [3, 'gpu-0'],
    },
    {
      name: 'copies a node that the selector accepts',
      objects: [
        gpuNodes(2),
        gpuNodes(1, { labels: { model: 'b' } }, 'new'),
        job('job', 3, { each: { spec: { nodeSelector: { model: 'b' } } } }),
      ],
      wantNodes: [2, 'new-0'],
    },
    {
      name: 'buys no GPUs for a job without them',
      objects: [gpuNodes(1, { cpu: 16 }), node('plain'), gang('job', 4, { each: { cpu: 8 } })],
      wantNodes: [1, 'plain'],
    },
    {
      name: 'leaves room for DaemonSet pods',
      objects: [node('n'), running('agent', 'n', daemon), gang('job', 4, { each: { cpu: 4 } })],
      wantNodes: [3, 'n'],
    },
    {
      name: 'gives each copy a hostname of its own',
      objects: [node('n'), gang('job', 4, { each: { spec: { affinity: { podAntiAffinity: apart } } } })],
      wantNodes: [3, 'n'],
    },
    {
      name: 'does not copy a cordon',
      objects: [gpuNodes(1, { spec: { unschedulable: true } }), job('job', 2)],
      wantNodes: [2, 'gpu-0'],
    },
    {
      name: 'adds to the rack that comes closest',
      objects: [
        gpuNodes(1, { labels: { rack: 'a' } }, 'a'),
        gpuNodes(3, { labels: { rack: 'b' } }, 'b'),
        job('job', 4, inOneRack),
      ],
      wantNodes: [1, 'b-0'],
    },
    {
      name: 'covers minResources',
      objects: [gpuNodes(1), job('job', 1, { group: { spec: { minResources: { [GPU]: '32' } } } })],
      wantNodes: [3, 'gpu-0'],
    },
    {
      name: 'raises a cap',
      objects: [gpuNodes(4), queue('team', 20), queued('job', 3, 'team')],
      wantQuota: ['queue team cap 4 24'],
    },
    {
      name: "raises a parent's cap too",
      objects: [gpuNodes(4), queue('org', 16), queue('team', 8, { parent: 'org' }), queued('job', 3, 'team')],
      wantQuota: ['queue team cap 16 24', 'queue org cap 8 24'],
    },
    {
      name: 'raises a cap past what a gang ahead would take',
      objects: [gpuNodes(4), queue('team', 8), queued('first', 2, 'team'), queued('job', 2, 'team')],
      wantQuota: ['queue team cap 24 32'],
    },
    {
      name: 'raises a cap past a long line',
      objects: [
        gpuNodes(200),
        queue('default', 8),
        Array.from({ length: 1500 }, (_, n) => pod(`a${n}`, { gpu: 1 })),
        job('job', 1, { each: { gpu: 1 } }),
      ],
      wantQuota: ['queue default cap 1493 1501'],
    },
    {
      name: 'raises a cap for minResources',
      objects: [gpuNodes(4), queue('team', 8), queued('job', 1, 'team', { minResources: { [GPU]: '24' } })],
      wantQuota: ['queue team cap 16 24'],
    },
    {
      name: 'raises both limits of an ElasticQuota',
      objects: [gpuNodes(4), elastic(8, 16), job('job', 3)],
      wantQuota: ['ElasticQuota default/quota max 8 24', 'ElasticQuota default/quota min 16 24'],
    },
    {
      name: 'names both when neither is enough',
      objects: [gpuNodes(2), queue('team', 16), queued('job', 3, 'team')],
      wantNodes: [1, 'gpu-0'],
      wantQuota: ['queue team cap 8 24'],
    },
    { name: 'is none for a member larger than any node', objects: [gpuNodes(2), job('job', 2, { each: { gpu: 9 } })] },
    { name: 'is none for a taint', objects: [gpuNodes(2, taint('reserved')), job('job', 2)] },
    { name: 'is none for a missing member', objects: [gpuNodes(1), job('job', 2, { minimum: 3 })] },
    { name: 'is none for a missing queue', objects: [gpuNodes(1), queue('other', 8), queued('job', 2, 'team')] },
    { name: 'is none with no node to copy', objects: [job('job', 2)] },
  ];

  test.each(cases)('$name', async ({ objects, wantNodes, wantQuota = [] }) => {
    const world = new World(objects);
    const viewer = await viewerOn(world);
    const answer = await ask(world, 'gang/job', { viewer });
    const { nodes, quota = [] } = answer.remedy ?? {};
    expect(answer.state).toBe('waiting');
    expect(nodes ? [nodes.count, nodes.like] : undefined).toEqual(wantNodes);
    expect(quota.map(({ object, limit, more, to }) => `${object} ${limit} ${more} ${to}`)).toEqual(wantQuota);
    expect(await ask(world, 'gang/job', { viewer }), 'every trial is undone').toEqual(answer);
  });

  test.each([0, 1])('agrees with the real scheduler, given %i too few', async (tooFew) => {
    const world = new World(gpuNodes(2), job('first', 4, { minimum: 3 }), pod('half', { gpu: 4 }), job('job', 5));
    await world.start();
    const { count } = (await ask(world, 'gang/job')).remedy.nodes;
    await world.add(gpuNodes(count - tooFew, {}, 'new')).settle(60_000);
    expect(world.where('job')).toHaveLength(tooFew ? 0 : 5);
  });
});

test('the text has the reason, the line, the rules and the remedy', async () => {
  const urgent = job('urgent', 4, { each: { spec: { priorityClassName: 'high' } } });
  const high = { ...object('priorityClass', 'high'), value: 100 };
  const world = new World(high, gpuNodes(2), gpuNodes(1, taint('reserved'), 'kept'), urgent, job('job', 3));
  expect(explanationLines(await ask(world, 'pod/job-1'), false).slice(2)).toEqual([
    '',
    'Number 2 of 2 in line (priority 0), behind',
    '  gang default/urgent (4 pods, priority 100)',
    '',
    'There is no forecast: it would not fit even once every pod that can end has ended',
    '',
    'Room for 2 of 3 members',
    '  Of 3 nodes, job-2 is turned away by',
    `    2  Insufficient ${GPU}`,
    '    1  node(s) had untolerated taint(s)',
    '',
    'After those ahead have taken what they can, it would start with',
    `  1 more node like gpu-0 (8 cpu, 32Gi memory, 8 ${GPU}), with the same labels`,
    '',
    'Or it would start now with 2 members (16 GPUs)',
  ]);
});

test('room that is held for a gang ahead is not counted as free', async () => {
  const high = { ...object('priorityClass', 'high'), value: 100 };
  const urgent = job('urgent', 2, { each: { spec: { priorityClassName: 'high', preemptionPolicy: 'Never' } } });
  const batch = running('batch', 'gpu-0', { spec: { restartPolicy: 'Never' } });
  const world = new World({ ...high, preemptionPolicy: 'Never' }, gpuNodes(2), batch, urgent);
  await world.start();
  await world.add(pod('small', { gpu: 1 })).settle();
  expect(world.where('small')).toEqual([]);
  const { state, message, reported } = await ask(world, 'pod/small');
  expect(state).toBe('waiting');
  for (const said of [message, reported.message]) expect(said).toContain('held for gang default/urgent');
});

test('a lone pod that only its queue holds back has a node', async () => {
  const world = new World(gpuNodes(1), queue('default', 4), pod('p', { gpu: 8 }));
  expect(await ask(world, 'pod/p')).toMatchObject({ reason: 'WaitingForQueue', fit: { fitting: 1, turnedAway: [] } });
});

test.each([
  { subject: 'pod/free', want: { state: 'fits', message: expect.stringContaining('gpu-') } },
  { subject: 'pod/up', want: { state: 'bound', message: 'it is running on gpu-0', line: null } },
  { subject: 'pod/done', want: { state: 'finished', message: 'it has succeeded' } },
  { subject: 'pod/gated', want: { state: 'gated', message: expect.stringMatching(/removed: example.com\/wait$/) } },
  { subject: 'pod/theirs', want: { state: 'other-scheduler' } },
  { subject: 'gang/short', want: { state: 'waiting', reason: 'WaitingForGang', fit: null, remedy: null } },
  { subject: 'gang/whole', want: { state: 'bound', message: '2 of its 2 members are bound, and its minimum is 2' } },
  { subject: 'gang/empty', want: { state: 'empty' } },
  { subject: 'gang/unadmitted', want: { state: 'waiting', reason: 'WaitingForQueue' } },
  { subject: 'gang/grown', want: { state: 'waiting', notes: [expect.stringContaining('grown-more: 1 of its 2')] } },
])('$subject is $want.state', async ({ subject, want }) => {
  const grown = gang('grown', 1, { each: { spec: { nodeName: 'gpu-0' } } });
  const world = new World(
    [gpuNodes(1), queue('team', 8), pod('free'), running('up', 'gpu-0'), running('done', 'gpu-0', { gpu: 0 })],
    pod('gated', { spec: { schedulingGates: [{ name: 'example.com/wait' }] } }),
    pod('theirs', { spec: { schedulerName: 'other' } }),
    [gang('short', 1, { minimum: 2 }), gang('whole', 2, { each: { spec: { nodeName: 'gpu-0' } } }), gang('empty', 0)],
    queued('unadmitted', 0, 'team', { minResources: { [GPU]: '16' } }),
    [grown, grown.member('more', { gpu: 8, spec: { nodeName: undefined } })],
  );
  await world.finish('done').settle();
  expect(await ask(world, subject, { profiles: ['default-scheduler', 'volcano'] })).toMatchObject({
    formatVersion: 1,
    ...want,
  });
});

test('with no configuration, a scheduler name that turns up later gets a profile', async () => {
  const world = new World(
    gpuNodes(1),
    queue('default', 8),
    running('up', 'gpu-0', { spec: { schedulerName: 'late' } }),
  );
  const viewer = await viewerOn(world);
  await world.add(pod('p', { gpu: 8, spec: { schedulerName: 'late' } })).settle();
  expect((await ask(world, 'pod/p', { viewer })).message).toContain('8 in use');
});

test.each([
  ['pod/none', /^there is no pod none in the namespace default$/],
  ['pod/job', /try gang\/job -n default$/],
  ['pod/away', /try pod\/away -n other$/],
])('%s is not found', async (subject, want) => {
  await expect(ask(new World(job('job', 1), pod('away', { namespace: 'other' })), subject)).rejects.toThrow(want);
});

const withOutage = (failing, outage) => (api) => ({
  watch(kind, sink) {
    if (kind !== failing) return api.watch(kind, sink);
    if (outage) queueMicrotask(() => sink.interrupted(outage, 'no'));
    return { relist() {}, stop() {} };
  },
});

test.each(['forbidden', undefined])('an optional kind that is not read (%s) is named', async (outage) => {
  const { notes } = await ask(new World(pod('p')), 'pod/p', { wrap: withOutage('volcanoQueue', outage) });
  expect(notes.at(-1)).toContain('queues.scheduling.volcano.sh');
});

test('nodes that may not be read are an error', async () => {
  await expect(viewerOn(new World(), { wrap: withOutage('node', 'forbidden') })).rejects.toThrow(
    'cannot list nodes: no',
  );
});

test('it writes nothing', async () => {
  const world = await new World(gpuNodes(1), queue('team', 8), queued('job', 2, 'team'), pod('p')).settle();
  const changes = [];
  world.cluster.onChange((change) => changes.push(change));
  await ask(world, 'gang/job');
  await world.settle(600_000);
  expect(changes).toEqual([]);
});

test('text from the cluster cannot steer the terminal', async () => {
  const answer = await ask(new World(pod('p')), 'pod/p');
  const lines = explanationLines({ ...answer, reported: { reason: '\x1b[2J', message: 'a\nb' } }, false);
  expect(lines).toEqual(expect.arrayContaining(['The scheduler last said: \uFFFD[2J', '  a\uFFFDb']));
});

test('claims are read, and a device goes to the pod ahead', async () => {
  const devices = [slice('n', 1), deviceClaim('a', gpus(1)), deviceClaim('b', gpus(1))];
  const storage = [storageClass(), volume('disk', 'n'), volumeClaim('c')];
  const pods = [pod('p', claiming('a')), pod('q', claiming('b')), pod('v', mounting('c'))];
  const world = new ClaimWorld(node('n'), devices, storage, pods);
  const viewer = await viewerOn(world, {});
  expect(await ask(world, 'pod/q', { viewer })).toMatchObject({
    state: 'waiting',
    reason: 'Unschedulable',
    notes: [expect.stringContaining('no devices')],
  });
  expect(await ask(world, 'pod/p', { viewer })).toMatchObject({ state: 'fits' });
  expect(await ask(world, 'pod/v', { viewer })).toMatchObject({ state: 'fits' });
});
