import { expect, test } from 'vitest';
import { withoutWrites } from '../../src/cli/dry-run.js';
import { Verdict } from '../../src/inspect/verdict.js';
import { silentLog } from '../../src/runtime/log.js';
import {
  claiming,
  ClaimWorld,
  deviceClaim,
  gpus,
  mounting,
  nodes,
  slice,
  storageClass,
  volume,
  volumeClaim,
} from '../claims/objects.js';
import * as make from '../support/objects.js';
import { World } from '../support/world.js';

const pod = { metadata: { namespace: 'ns', name: 'p', uid: 'u' }, spec: {} };
const target = { kind: 'pod', namespace: 'ns', name: 'p' };
const binding = { ...pod.metadata, node: 'n' };

// The cluster has no methods that write, so a write that got through would throw.
function shadow() {
  const lines = [];
  const cluster = { get: async () => ({ ok: true, value: pod }), watch: (_, sink) => (cluster.sink = sink) };
  return {
    lines,
    cluster,
    api: withoutWrites(
      cluster,
      { ...silentLog, verbose: (level, ...line) => level === 2 && lines.push(line) },
      new Verdict(silentLog),
    ),
  };
}

test('every write is logged and answered', async () => {
  const { api, lines } = shadow();
  const replies = await Promise.all([
    api.bind(binding),
    api.bind(binding, { dryRun: true }),
    api.create('pod', pod),
    api.update('pod', pod),
    api.patch(target, { status: {} }),
    api.remove(target, 'u'),
    api.emit(pod),
  ]);
  expect(replies.map(({ ok }) => ok)).toEqual(Array(7).fill(true));
  expect(lines.map(([message]) => message)).toEqual(
    ['bind', 'create', 'update', 'patch', 'delete'].map((verb) => `Would ${verb}`),
  );
  expect(lines[0][1]).toEqual({ pod: 'ns/p', node: 'n' });
});

test('a read shows the pretended node until the pod has gone', async () => {
  const { api, cluster } = shadow();
  api.watch('pod', { deleted() {} });
  await api.bind(binding);
  expect((await api.get(target)).value.spec).toEqual({ nodeName: 'n' });
  cluster.sink.deleted(pod);
  expect((await api.get(target)).value.spec).toEqual({});
});

async function shadowing(...objects) {
  const lines: string[] = [];
  const verbose = (level, message, { pod, object, patch = '' }) =>
    level === 2 && lines.push(`${message} ${pod ?? object} ${patch}`.trim());
  const world = await new ClaimWorld(...objects).start({
    wrap: (api) => withoutWrites(api, { ...silentLog, verbose }, new Verdict(silentLog)),
  });
  return { world, lines, binds: () => lines.filter((line) => line.startsWith('Would bind')) };
}

test('a pretended device stays taken until its pod has gone', async () => {
  const claims = [deviceClaim('a', gpus(1)), deviceClaim('b', gpus(1))];
  const { world, binds } = await shadowing(nodes(1), slice('n0', 1), claims, make.pod('p', claiming('a')));
  await world.add(make.pod('q', claiming('b'))).settle(600_000);
  expect(binds()).toEqual([expect.stringMatching(/\/p$/)]);
  world.cluster.delete({ kind: 'pod', ...world.pods('p')[0].metadata });
  await world.settle(60_000);
  expect(binds()).toEqual([expect.stringMatching(/\/p$/), expect.stringMatching(/\/q$/)]);
  expect(world.allocated()).toEqual([]);
});

test.each([
  { name: 'an existing volume', storage: [storageClass(), volume('disk', 'n0')] },
  { name: 'a provisioned volume', storage: [storageClass('csi.example.com')] },
])('a pod that needs $name waits for it, and does not fail', async ({ storage }) => {
  const { world, lines } = await shadowing(nodes(1), storage, volumeClaim('c'), make.pod('p', mounting('c')));
  await world.settle(60_000);
  expect(lines).toEqual([
    expect.stringMatching(/^Would update/),
    expect.stringContaining('nominatedNodeName'),
    expect.stringContaining('to be bound'),
  ]);
});

test('the verdict names what only one of the two schedulers starts, the victims, and other schedulers', async () => {
  const lines = [];
  const verdict = new Verdict({ ...silentLog, info: (message, fields) => lines.push([message, fields]) });
  const pinned = (name, host, spec = {}, cpu = 8) =>
    make.pod(name, { cpu, spec: { nodeSelector: { [make.HOSTNAME]: host }, ...spec } });
  const world = new World(
    nodes(4),
    [pinned('both', 'n0'), pinned('ours', 'n1'), pinned('theirs', 'n2', {}, 9)],
    [pinned('victim', 'n3', { nodeName: 'n3' }), pinned('urgent', 'n3', { priority: 9 })],
    make.gang('other', 2, { each: { spec: { schedulerName: 'volcano' } } }),
  );
  await world.start({ wrap: (api) => withoutWrites(api, silentLog, verdict) });
  verdict.follow(world.scheduler);
  for (const [name, nodeName] of [
    ['both', 'n0'],
    ['theirs', 'n2'],
  ])
    world.cluster.patch({ kind: 'pod', name }, { spec: { nodeName } });
  await world.settle(600_000);
  expect(lines).toEqual([
    [expect.stringMatching(/^tutti would have started/), { job: 'default/ours', pods: 1 }],
    [
      expect.stringMatching(/^The live scheduler started/),
      { job: 'default/theirs', pods: 1, why: expect.stringContaining('Insufficient cpu') },
    ],
    [
      expect.stringMatching(/^tutti would evict/),
      { job: 'default/victim', pods: 1, why: expect.stringContaining('for pod default/urgent') },
    ],
    [expect.stringContaining('--scheduler-name'), { scheduler: 'volcano', pods: 2 }],
    [
      expect.stringMatching(/so far$/),
      { onlyTuttiStarts: 1, onlyLiveStarted: 1, tuttiEvicts: 1, podsBothStarted: 1, podsBothKeepWaiting: 1 },
    ],
  ]);
});

test('the verdict covers groups that wait to be admitted', async () => {
  const lines = [];
  const verdict = new Verdict({ ...silentLog, info: (_, fields) => lines.push(fields) });
  const group = (name, cpu) => make.object('volcanoGroup', name, { spec: { queue: 'q', minResources: { cpu } } });
  const world = new World(nodes(1), make.object('volcanoQueue', 'q', { spec: { capability: { cpu: '4' } } }));
  await world.start({ profiles: [{ name: 'volcano' }], wrap: (api) => withoutWrites(api, silentLog, verdict) });
  verdict.follow(world.scheduler);
  await world.add(group('ours', '1'), group('theirs', '8')).settle(3000);
  world.cluster.patch({ kind: 'volcanoGroup', name: 'theirs' }, { status: { phase: 'Inqueue' } });
  await world.settle();
  expect(lines).toMatchObject([
    { job: 'default/ours' },
    { job: 'default/theirs' },
    { onlyTuttiStarts: 1, onlyLiveStarted: 1 },
  ]);
});
