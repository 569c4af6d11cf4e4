import { describe, expect, test } from 'vitest';
import type { WatchSink } from '../../src/kube/api.js';
import { KINDS, type Kind } from '../../src/model/kinds.js';
import { VirtualClock } from '../../src/sim/clock.js';
import { EmbeddedCluster } from '../../src/sim/cluster.js';
import { runKubelet } from '../../src/sim/kubelet.js';

const object = (kind: Kind, name: string, rest = {}, metadata = {}) => ({
  apiVersion: KINDS[kind].apiVersions[0],
  kind: KINDS[kind].kind,
  metadata: { name, ...metadata },
  ...rest,
});
const pod = (spec = {}, metadata = {}, name = 'p') => object('pod', name, { spec }, { uid: `u-${name}`, ...metadata });
const P = { kind: 'pod', namespace: 'default', name: 'p' } as const;
const BINDING = { namespace: 'default', name: 'p', uid: 'u-p', node: 'n' };

function setUp() {
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster(clock);
  return { clock, cluster, api: cluster.connect() };
}

function recorder(seen: string[]): WatchSink {
  return {
    listStarted: () => seen.push('start'),
    listed: (objects) => seen.push(`page ${objects.length}`),
    listFinished: () => seen.push('finish'),
    changed: ({ metadata }) => seen.push(`changed ${metadata.name}`),
    deleted: ({ metadata }) => seen.push(`deleted ${metadata.name}`),
    interrupted: (outage) => seen.push(outage),
    resumed: () => seen.push('resumed'),
  };
}

describe('binding', () => {
  test('sets the node, even a missing one, and copies annotations', async () => {
    const { cluster, api } = setUp();
    cluster.apply(pod({}, { annotations: { old: '1' } }));
    expect((await api.bind({ ...BINDING, annotations: { new: '2' } })).ok).toBe(true);
    expect(cluster.get(P)).toMatchObject({
      metadata: { annotations: { old: '1', new: '2' } },
      spec: { nodeName: 'n' },
      status: { conditions: [{ type: 'PodScheduled', status: 'True' }] },
    });
  });

  test.each([
    { name: 'a missing pod', stored: pod({}, {}, 'other'), wantStatus: 404 },
    { name: 'a namesake', stored: pod({}, { uid: 'other' }), wantStatus: 409 },
    { name: 'a pod already on that node', stored: pod({ nodeName: 'n' }), wantStatus: 409 },
    { name: 'a gated pod', stored: pod({ schedulingGates: [{ name: 'g' }] }), wantStatus: 409 },
    { name: 'a terminating pod', stored: pod({}, { deletionTimestamp: '2030-01-01T00:00:00Z' }), wantStatus: 409 },
  ])('refuses $name, in a dry run too', async ({ stored, wantStatus }) => {
    const { cluster, api } = setUp();
    cluster.apply(stored);
    for (const dryRun of [true, false])
      expect(await api.bind(BINDING, { dryRun })).toMatchObject({ status: wantStatus });
  });

  test('a dry run and a write that changes nothing leave the object as it was', async () => {
    const { cluster, api } = setUp();
    const before = cluster.apply(pod());
    await api.bind(BINDING, { dryRun: true });
    await api.remove(P, 'u-p', { dryRun: true });
    await api.patch(P, { status: { phase: 'Failed' } }, { subresource: 'status', dryRun: true });
    await api.patch(P, { status: { phase: 'Pending' } }, { subresource: 'status' });
    expect(cluster.get(P)).toBe(before);
  });
});

describe('writes', () => {
  test("a patch of a pod's status merges conditions by type and cannot reach the spec", async () => {
    const { cluster, api } = setUp();
    cluster.apply({ ...pod(), status: { conditions: [{ type: 'A', status: 'True', reason: 'r' }, { type: 'B' }] } });
    const conditions = [{ type: 'A', reason: null }, { type: 'C' }];
    await api.patch(P, { spec: { nodeName: 'n' }, status: { conditions } }, { subresource: 'status' });
    expect(cluster.get(P)?.status).toEqual({
      phase: 'Pending',
      conditions: [{ type: 'A', status: 'True' }, { type: 'B' }, { type: 'C' }],
    });
    expect(cluster.get(P)?.spec).not.toHaveProperty('nodeName');
  });

  test.each([
    { kind: 'volcanoGroup', subresource: 'status', wantOk: false, wantPhase: 'Old', wantGeneration: 1 },
    { kind: 'koordinatorGroup', subresource: undefined, wantOk: true, wantPhase: 'New', wantGeneration: 2 },
    { kind: 'pluginsGroup', subresource: 'status', wantOk: true, wantPhase: 'New', wantGeneration: 1 },
    { kind: 'pluginsGroup', subresource: undefined, wantOk: true, wantPhase: 'Old', wantGeneration: 1 },
  ] as const)('status of a $kind through subresource $subresource', async ({ kind, subresource, ...want }) => {
    const { cluster, api } = setUp();
    cluster.apply(object(kind, 'p', { status: { phase: 'Old' } }));
    expect((await api.patch({ ...P, kind }, { status: { phase: 'New' } }, { subresource })).ok).toBe(want.wantOk);
    expect(cluster.get({ ...P, kind })).toMatchObject({
      metadata: { generation: want.wantGeneration },
      status: { phase: want.wantPhase },
    });
  });

  test('preconditions hold', async () => {
    const { cluster, api } = setUp();
    const stale = cluster.apply(pod());
    cluster.patch(P, { metadata: { labels: { a: 'b' } } });
    const replies = await Promise.all([
      api.update('pod', stale),
      api.patch(P, { metadata: { resourceVersion: stale.metadata.resourceVersion } }),
      api.patch(P, { metadata: { uid: 'other' } }),
      api.remove(P, 'other'),
      api.create('pod', pod()),
    ]);
    expect(replies.map((reply) => !reply.ok && reply.status)).toEqual([409, 409, 422, 409, 409]);
  });

  test('a bound pod leaves after its grace and its finalizers, and an unbound one at once', async () => {
    const { clock, cluster } = setUp();
    runKubelet(cluster);
    cluster.apply(pod({ nodeName: 'n', terminationGracePeriodSeconds: 5 }, { finalizers: ['keep'] }));
    cluster.apply(pod({ nodeName: 'n', terminationGracePeriodSeconds: 5 }, {}, 'plain'));
    cluster.apply(pod({}, {}, 'unbound'));
    await clock.advance(0);
    expect(cluster.get(P)?.status).toMatchObject({ phase: 'Running' });
    for (const name of ['p', 'plain', 'unbound']) cluster.delete({ ...P, name });
    const names = () => cluster.objects('pod').map(({ metadata }) => metadata.name);
    await clock.advance(4999);
    expect(names()).toEqual(['p', 'plain']);
    await clock.advance(1);
    expect(names()).toEqual(['p']);
    cluster.patch(P, { metadata: { finalizers: null } });
    expect(names()).toEqual([]);
  });

  test('events are all counted, and only the last are kept', async () => {
    const { cluster, api } = setUp();
    for (let index = 0; index < 2500; index++) await api.emit(object('event', `e${index}`, { reason: 'Scheduled' }));
    expect((await api.emit(object('event', 'long', { note: 'x'.repeat(1025) }))).ok).toBe(false);
    const recent = cluster.events.recent();
    expect([cluster.events.count('Scheduled'), recent.length, recent.at(-1)?.metadata.name]).toEqual([
      2500,
      1000,
      'e2499',
    ]);
  });
});

describe('admission', () => {
  test.each([
    { name: 'the global default priority', spec: {}, want: { priority: 5, schedulerName: 'default-scheduler' } },
    { name: 'a named priority', spec: { priorityClassName: 'high' }, want: { priority: 9, preemptionPolicy: 'Never' } },
    {
      name: 'a system priority',
      spec: { priorityClassName: 'system-node-critical' },
      want: { priority: 2_000_001_000 },
    },
    { name: 'overhead', spec: { runtimeClassName: 'vm' }, want: { overhead: { cpu: '1' } } },
    {
      name: 'requests from limits',
      spec: { containers: [{ resources: { requests: { cpu: '1' }, limits: { cpu: '2', memory: '1Gi' } } }] },
      want: { containers: [{ resources: { requests: { cpu: '1', memory: '1Gi' } } }] },
    },
    {
      name: 'host ports on the host network',
      spec: { hostNetwork: true, containers: [{ ports: [{ containerPort: 80 }] }] },
      want: { containers: [{ ports: [{ hostPort: 80 }] }] },
    },
  ])('adds $name', ({ spec, want }) => {
    const { cluster } = setUp();
    cluster.apply(object('priorityClass', 'usual', { value: 5, globalDefault: true }));
    cluster.apply(object('priorityClass', 'high', { value: 9, preemptionPolicy: 'Never' }));
    cluster.apply({
      apiVersion: 'node.k8s.io/v1',
      kind: 'RuntimeClass',
      metadata: { name: 'vm' },
      overhead: { podFixed: { cpu: '1' } },
    });
    expect(cluster.apply(object('pod', 'p', { spec })).spec).toMatchObject(want);
  });

  test("a node's allocatable defaults to its capacity", () => {
    const node = setUp().cluster.apply(object('node', 'n', { status: { capacity: { cpu: '4' } } }));
    expect(node.status).toMatchObject({ allocatable: { cpu: '4' } });
  });
});

describe('watches', () => {
  test('list in pages, and then deliver what changed meanwhile, in order', async () => {
    const { clock, cluster, api } = setUp();
    for (let index = 0; index < 600; index++) cluster.apply(pod({}, {}, `p${index}`));
    const seen: string[] = [];
    api.watch('pod', recorder(seen));
    expect(seen).toEqual([]);
    clock.after(0, () => {
      cluster.delete({ ...P, name: 'p599' });
      cluster.apply(pod());
    });
    await clock.advance(0);
    expect(seen).toEqual(['start', 'page 500', 'page 100', 'finish', 'deleted p599', 'changed p']);
  });

  test('follow a kind that is removed and installed again', async () => {
    const { clock, cluster, api } = setUp();
    cluster.apply(object('volcanoGroup', 'g'));
    const seen: string[] = [];
    api.watch('volcanoGroup', recorder(seen));
    await clock.advance(0);
    cluster.setServed('volcanoGroup', false);
    await clock.advance(0);
    expect(await api.list('volcanoGroup')).toMatchObject({ status: 404 });
    cluster.setServed('volcanoGroup', true);
    await clock.advance(0);
    expect(seen).toEqual(['start', 'page 1', 'finish', 'deleted g', 'absent', 'start', 'finish']);
  });

  test('die with their connection, as do its calls', async () => {
    const { clock, cluster, api } = setUp();
    const seen: string[] = [];
    api.watch('pod', recorder(seen));
    await clock.advance(0);
    const before = cluster.apply(pod());
    api.disconnect();
    void api.bind(BINDING).then(() => seen.push('answered'));
    await clock.advance(1000);
    expect(seen).toEqual(['start', 'finish']);
    expect(cluster.get(P)).toBe(before);
  });
});
