import { expect, test } from 'vitest';
import { blindObserver } from '../../src/runtime/observer.js';
import { gang, HOSTNAME, node, object, ZONE } from '../support/objects.js';
import { counts, drain, evicted, gpuNodes, gpus, job, lone, queue, times } from '../support/sharing.js';
import { World } from '../support/world.js';

const on = (nodeName, name, priority, gpu, rest = {}) => lone(name, priority, { nodeName, gpu, ...rest });
const startedAt = (pod, year) => ({ ...pod, status: { phase: 'Running', startTime: `${year}-01-01T00:00:00Z` } });
const budget = (disruptionsAllowed) =>
  object('disruptionBudget', 'db', { spec: { selector: { matchLabels: db.labels } }, status: { disruptionsAllowed } });
const db = { labels: { app: 'db' } };
const nominated = (world, key) => world.pods(key).map(({ status }) => status.nominatedNodeName);
const withNomination = (pod, nominatedNodeName) => ({ ...pod, status: { phase: 'Pending', nominatedNodeName } });
/** A running gang, with one member on each of the nodes. */
const running = (name, nodes, { gpu = 1, priority = 0, ...options } = {}) => {
  const made = gang(name, 0, { minimum: nodes.length, ...options });
  return [made.group, nodes.map((nodeName, at) => made.member(at, { gpu, spec: { nodeName, priority } }))];
};
const urgent = (size, gpu, rest = {}) => job('urgent', size, { priority: 100, gpu, ...rest });

test.each([
  {
    name: 'the lowest priority',
    pods: [on('n0', 'a', 2, 4), on('n1', 'b', 1, 2), on('n1', 'c', 1, 2)],
    want: ['b', 'c'],
  },
  { name: 'the fewest', pods: [on('n0', 'a', 1, 2), on('n0', 'b', 1, 2), on('n1', 'c', 1, 4)], want: ['c'] },
  {
    name: 'the lowest sum of priorities',
    pods: [on('n0', 'a', 5, 2), on('n0', 'b', 4, 2), on('n1', 'c', 5, 2), on('n1', 'd', 1, 2)],
    want: ['c', 'd'],
  },
  {
    name: 'the latest to start',
    pods: [startedAt(on('n0', 'a', 1, 4), 2001), startedAt(on('n1', 'b', 1, 4), 2002)],
    want: ['b'],
  },
  { name: 'no budget broken', pods: [budget(0), on('n0', 'a', 1, 4, db), on('n1', 'b', 9, 4)], want: ['b'] },
  { name: 'what a budget allows', pods: [budget(1), on('n0', 'a', 1, 4, db), on('n1', 'b', 9, 4)], want: ['a'] },
  { name: 'a budget as a last resort', pods: [budget(0), on('n0', 'a', 1, 4, db), on('n1', 'b', 100, 4)], want: ['a'] },
  { name: 'no equal', pods: [on('n0', 'a', 100, 4), on('n1', 'b', 100, 4)], want: [] },
  {
    name: 'no pod that is marked',
    pods: [on('n0', 'a', 1, 4, { annotations: { 'volcano.sh/preemptable': 'false' } }), on('n1', 'b', 9, 4)],
    want: ['b'],
  },
  {
    name: 'only what is in the way',
    pods: [on('n0', 'a', 1, 4), on('n0', 'b', 0, 0), on('n1', 'c', 9, 4)],
    want: ['a'],
  },
  {
    name: "another scheduler's pod",
    pods: [on('n0', 'a', 1, 4, { spec: { schedulerName: 'x' } }), on('n1', 'b', 9, 4)],
    want: ['a'],
  },
])('a lone pod takes $name', async ({ pods, want }) => {
  const world = await new World(gpuNodes(2, 4), pods, lone('urgent', 100, { gpu: 4 })).start();
  expect(evicted(world)).toEqual(want);
  await drain(world);
  expect(counts(world, 'urgent')).toEqual([Math.sign(want.length)]);
});

const links = ['default/a', 'default/b'];
test.each([
  {
    name: 'no one if it still would not fit',
    objects: [on('n0', 'a', 0, 4), on('n1', 'b', 0, 4), on('n2', 'c', 100, 1), urgent(3, 4)],
    want: [],
  },
  { name: 'idle room first', objects: [on('n0', 'a', 0, 4), on('n1', 'b', 1, 4), urgent(2, 4)], want: ['a'] },
  { name: 'a gang whole', objects: [running('g', ['n0', 'n1', 'n2']), urgent(1, 4)], want: ['g-0', 'g-1', 'g-2'] },
  {
    name: 'a lone pod before a gang',
    objects: [running('g', ['n0', 'n1']), on('n2', 'a', 0, 1), urgent(1, 4)],
    want: ['a'],
  },
  {
    name: 'one gang in place of more lone pods',
    objects: [running('g', ['n0', 'n1']), on('n2', 'a', 0, 1), urgent(2, 4)],
    want: ['g-0', 'g-1'],
  },
  {
    name: 'surplus before a lone pod',
    objects: [on('n0', 'a', 0, 1), running('g', ['n1', 'n1', 'n2'], { minimum: 2 }), urgent(1, 4)],
    want: ['g-2'],
  },
  {
    name: 'the whole gang once its surplus is not enough',
    objects: [running('g', ['n0', 'n1', 'n2'], { minimum: 2 }), urgent(2, 4)],
    want: ['g-0', 'g-1', 'g-2'],
  },
  {
    name: 'linked gangs together',
    objects: [
      running('a', ['n0'], { links, dialect: 'koordinator' }),
      running('b', ['n1', 'n2'], { links, dialect: 'koordinator' }),
      urgent(1, 4),
    ],
    want: ['a-0', 'b-0', 'b-1'],
  },
  {
    name: 'no gang that is linked to one of its own priority',
    objects: [
      running('a', ['n0'], { links, dialect: 'koordinator' }),
      running('b', ['n1', 'n2'], { links, dialect: 'koordinator', priority: 100 }),
      urgent(1, 4),
    ],
    want: [],
  },
  {
    name: 'no more than a budget allows, across nodes',
    objects: [budget(1), on('n0', 'a', 0, 4, db), on('n1', 'b', 0, 4, db), on('n2', 'c', 5, 4), urgent(2, 4)],
    want: ['a', 'c'],
  },
  {
    name: 'one large pod in place of several small ones',
    objects: [times(8, (at) => on(`n${at % 2}`, `s${at}`, 0, 1)), on('n2', 'big', 0, 4), urgent(4, 1)],
    want: ['big'],
  },
  {
    name: 'nothing that a later victim makes needless',
    objects: [on('n0', 'a', 0, 1), on('n0', 'x', 100, 3), on('n1', 'big', 5, 4), on('n2', 'y', 100, 4), urgent(3, 1)],
    want: ['big'],
  },
  {
    name: 'no KAI gang of priority 100 or more',
    objects: [running('g', ['n0', 'n1', 'n2'], { dialect: 'kai', priority: 100 }), urgent(1, 4, { priority: 200 })],
    want: [],
  },
])('a gang takes $name', async ({ objects, want }) => {
  const world = await new World(gpuNodes(3, 4), objects).start();
  expect(evicted(world)).toEqual(want);
  await drain(world);
  expect(world.where('urgent')).toHaveLength(want.length > 0 ? world.pods('urgent').length : 0);
  expect(evicted(world)).toEqual(want);
});

const marked = (pod) => ({
  ...pod,
  status: {
    phase: 'Running',
    conditions: [{ type: 'DisruptionTarget', status: 'True', reason: 'EvictionByEvictionAPI' }],
  },
});

test.each(
  [
    { name: 'a sound member makes another surplus', third: 'n2', target: 'n0', want: ['g-0'] },
    { name: 'a member whose node has gone does not', third: 'gone', target: 'n0', want: ['g-0', 'g-1', 'g-2'] },
    { name: 'nor does one about to be deleted', third: 'n2', mark: true, target: 'n0', want: ['g-0', 'g-1', 'g-2'] },
    { name: 'one about to be deleted is surplus itself', third: 'n2', mark: true, target: 'n2', want: ['g-2'] },
  ].flatMap((row) => [false, true].map((roles) => ({ ...row, roles }))),
)('$name (roles: $roles)', async ({ third, mark, target, roles, want }) => {
  const made = job('g', 0, { minimum: 2, spec: roles ? { minTaskMember: { worker: 2 } } : {} });
  const members = ['n0', 'n1', third].map((nodeName, at) =>
    made.member(at, { gpu: 1, annotations: { 'volcano.sh/task-spec': 'worker' }, spec: { nodeName } }),
  );
  if (mark) members[2] = marked(members[2]);
  const claimant = lone('urgent', 100, { gpu: 1 });
  claimant.spec.nodeSelector = { [HOSTNAME]: target };
  expect(evicted(await new World(gpuNodes(3, 1), made, members, claimant).start())).toEqual(want);
});

test("a role's only member is not surplus", async () => {
  const made = job('g', 0, { minimum: 2, spec: { minTaskMember: { chief: 1, worker: 1 } } });
  const member = (role, at) =>
    made.member(at, { annotations: { 'volcano.sh/task-spec': role }, spec: { nodeName: `n${at}` } });
  const world = new World(gpuNodes(3, 1), made, ['chief', 'worker', 'worker'].map(member), urgent(1, 1));
  expect(evicted(await world.start())).toEqual(['g-1']);
});

test('mixed shapes get a search, where a greedy pass fails', async () => {
  const made = urgent(0, 0, { minimum: 6 });
  const members = [3, 3, 2, 2, 2, 2].map((gpu, at) => made.member(at, { gpu }));
  const world = await new World(gpuNodes(2, 7), on('n0', 'a', 0, 7), on('n1', 'b', 0, 7), made, members).start();
  await drain(world);
  expect([...counts(world, 'urgent'), ...evicted(world)]).toEqual([6, 'a', 'b']);
});

test('one rack is freed, the cheapest', async () => {
  const nodes = ['a0', 'a1', 'b0', 'b1', 'c0', 'c1'].map((name) => node(name, { gpu: 4, labels: { rack: name[0] } }));
  const residents = Object.entries({ a0: 0, a1: 100, b0: 0, b1: 9, c0: 3, c1: 3 }).map(([at, rank]) =>
    on(at, `on${at}`, rank, 4),
  );
  const annotations = { 'kueue.x-k8s.io/podset-required-topology': 'rack' };
  const world = await new World(nodes, residents, urgent(2, 4, { annotations })).start();
  expect(evicted(world)).toEqual(['onc0', 'onc1']);
  expect((await drain(world)).where('urgent')).toEqual(['c0', 'c1']);
});

test('a gang that no rack can be freed for is not tried again until one can', async () => {
  const names = ['a0', 'a1', 'b0', 'b1'];
  const nodes = names.map((name) => node(name, { gpu: 4, labels: { rack: name[0] } }));
  const low = names.flatMap((at) => [on(at, `${at}-x`, 0, 1), on(at, `${at}-y`, 0, 1)]);
  const annotations = { 'kueue.x-k8s.io/podset-required-topology': 'rack' };
  const world = new World(
    nodes,
    low,
    on('a0', 'keeps-a', 200, 1),
    on('b0', 'keeps-b', 200, 1),
    urgent(2, 4, { annotations }),
  );
  let attempts = 0;
  await world.start({ observer: { ...blindObserver, attempted: () => attempts++ } });
  attempts = 0;
  await world.remove('a1-x').settle(1000);
  expect(attempts).toBe(0);
  await world.remove('keeps-b').settle(1000);
  expect(evicted(world)).toEqual(['b0-x', 'b0-y', 'b1-x', 'b1-y']);
});

const apart = (topologyKey) => ({
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey, labelSelector: { matchLabels: db.labels } }],
    },
  },
});
const ported = { containers: [{ name: 'main', image: 'app', ports: [{ containerPort: 80, hostPort: 80 }] }] };
test.each([
  { name: 'a host port', theirs: { spec: ported }, ours: { spec: ported } },
  { name: 'its anti-affinity', theirs: db, ours: { spec: apart(HOSTNAME) } },
  { name: "another's anti-affinity", theirs: { spec: apart(HOSTNAME) }, ours: db },
])('a pod preempts for $name', async ({ theirs, ours }) => {
  const world = new World(
    gpuNodes(1),
    on('n0', 'clash', 5, 0, theirs),
    on('n0', 'other', 0, 1),
    lone('urgent', 100, ours),
  );
  await drain(await world.start());
  expect([...counts(world, 'urgent'), ...evicted(world)]).toEqual([1, 'clash']);
});

test('a gang frees one node for each member that must be apart', async () => {
  const made = gang('urgent', 2, { each: { gpu: 1, ...db, spec: { priority: 100, ...apart(ZONE) } } });
  const nodes = ['a0', 'a1', 'b0'].map((name) => node(name, { gpu: 4, labels: { [ZONE]: name[0] } }));
  const world = new World(nodes, on('a0', 'x', 0, 4), on('a1', 'y', 1, 4), on('b0', 'z', 2, 4), made);
  await drain(await world.start());
  expect([...world.where('urgent'), ...evicted(world)]).toEqual(['a0', 'b0', 'x', 'z']);
});

test('victims are marked, the room is held, and no one else is evicted meanwhile', async () => {
  const world = await new World(gpuNodes(3), on('n0', 'a', 0, 8), on('n1', 'b', 1, 8), urgent(2, 8)).start();
  expect(world.pods('a')[0].status.conditions).toContainEqual(
    expect.objectContaining({ type: 'DisruptionTarget', reason: 'PreemptionByScheduler' }),
  );
  expect(nominated(world, 'urgent').sort()).toEqual(['n0', 'n2']);
  await world
    .add(lone('again', 0, { gpu: 8 }), lone('peer', 100, { gpu: 8, spec: { preemptionPolicy: 'Never' } }))
    .settle(600_000);
  world.crash();
  await world.start({ settleMs: 600_000 });
  expect([...counts(world, 'again', 'peer'), ...evicted(world)]).toEqual([0, 0, 'a']);
  expect((await drain(world)).where('urgent')).toEqual(['n0', 'n2']);
});

test('two units do not count on the same victim', async () => {
  const world = new World(gpuNodes(2), on('n0', 'a', 0, 8), on('n1', 'b', 1, 8));
  await world.add(times(3, (at) => lone(`urgent-${at}`, 100, { gpu: 4 }))).start();
  expect(nominated(world, 'urgent')).toEqual(['n0', 'n0', 'n1']);
  expect((await drain(world)).where('urgent')).toEqual(['n0', 'n0', 'n1']);
});

test('higher priority takes a nominated room, and the nominee looks again', async () => {
  const world = await new World(
    gpuNodes(2),
    on('n0', 'a', 0, 8),
    on('n1', 'b', 1, 8),
    lone('mid', 50, { gpu: 8 }),
  ).start();
  await world.add(lone('top', 100, { gpu: 8 })).settle();
  expect([...nominated(world, 'top'), ...nominated(world, 'mid'), ...evicted(world)]).toEqual(['n0', 'n1', 'a', 'b']);
});

test.each([
  { name: 'is deleted', change: (world) => world.remove('urgent') },
  { name: 'loses a node', change: (world) => world.cluster.finishDeletion({ kind: 'node', name: 'n0' }) },
])('the room is let go when the nominee $name', async ({ change }) => {
  const world = await new World(gpuNodes(2), on('n0', 'a', 0, 8), urgent(2, 8)).start();
  await world.add(lone('small', 0, { gpu: 1 })).settle();
  change(world);
  expect((await world.settle()).where('small')).toEqual(['n1']);
  expect(nominated(world, 'urgent').filter(Boolean)).toEqual([]);
});

test('a forged nomination gets round no priority and no cap', async () => {
  const capped = job('capped', 1, { queue: 'q', gpu: 8, priority: 200 });
  const world = new World(
    gpuNodes(1),
    queue('q', { capability: gpus(1) }),
    capped.group,
    withNomination(capped.pods[0], 'n0'),
  );
  await world.add(withNomination(lone('forger', 0, { gpu: 8 }), 'n0'), lone('honest', 5, { gpu: 8 })).start();
  expect([...counts(world, 'capped', 'forger', 'honest'), ...evicted(world)]).toEqual([0, 0, 1]);
});

test('a new leader finishes evicting a gang', async () => {
  const [group, pods] = running('g', ['n0', 'n0'], { minimum: 3, dialect: 'koordinator' });
  const conditions = [{ type: 'DisruptionTarget', status: 'True', reason: 'PreemptionByScheduler' }];
  const world = new World(
    gpuNodes(1),
    group,
    pods.map((pod) => ({ ...pod, status: { phase: 'Running', conditions } })),
  );
  expect(evicted(await world.start())).toEqual(['g-0', 'g-1']);
});

test('priority counts within a full queue, and not between queues', async () => {
  const world = new World(gpuNodes(1), queue('q', { capability: gpus(4) }), queue('other'), queue('third'));
  const low = job('low', 4, { queue: 'q', minimum: 1 });
  await world.add(low, job('other', 4, { queue: 'other', priority: -5 })).start();
  await world.add(urgent(2, 1, { queue: 'q' }), job('third', 1, { queue: 'third', priority: 500 })).settle();
  expect(evicted(world)).toEqual([expect.stringMatching(/^low/), expect.stringMatching(/^low/)]);
  await world.add(low.member('again')).remove(evicted(world)[0]).settle();
  await drain(world);
  expect(counts(world, 'urgent', 'low', 'other', 'third')).toEqual([2, 2, 4, 0]);
});

test('a unit preempts once a change elsewhere makes that enough', async () => {
  const world = await new World(gpuNodes(1), on('n0', 'low', 0, 4), on('n0', 'peer', 100, 4), urgent(1, 8)).start();
  expect(evicted(world)).toEqual([]);
  expect(evicted(await world.finish('peer').settle())).toEqual(['low']);
});

test.each([
  { name: 'the switch is off', profile: { preemption: false }, spec: {} },
  { name: 'standing in for Volcano', profile: { name: 'volcano' }, spec: { schedulerName: 'volcano' } },
  { name: 'its policy is Never', profile: {}, spec: { preemptionPolicy: 'Never' } },
])('no one is evicted when $name', async ({ profile, spec }) => {
  const world = new World(gpuNodes(1), on('n0', 'low', 0, 8), lone('urgent', 100, { gpu: 8, spec }));
  expect(evicted(await world.start({ profiles: [profile] }))).toEqual([]);
});

test("a lone pod's message ends as kube-scheduler's does", async () => {
  const world = new World(
    gpuNodes(2),
    node('small', { gpu: 1 }),
    on('n0', 'a', 100, 8),
    on('n1', 'b', 100, 4),
    on('n1', 'c', 0, 4),
  );
  await world
    .add(lone('p', 50, { gpu: 8 }), lone('never', 50, { gpu: 8, spec: { preemptionPolicy: 'Never' } }))
    .start();
  const head = '0/3 nodes are available: 3 Insufficient nvidia.com/gpu. no new claims to deallocate, preemption:';
  expect(world.why('p').message).toBe(
    `${head} 0/3 nodes are available: 1 Insufficient nvidia.com/gpu, 1 No preemption victims found for incoming pod, 1 Preemption is not helpful for scheduling.`,
  );
  expect(world.why('never').message).toBe(`${head} not eligible due to preemptionPolicy=Never.`);
});

test('the cheapest nodes are found among many', async () => {
  const residents = times(600, (at) =>
    times(at % 100 === 99 ? 1 : 2, (nth) => on(`n${at}`, `r${at}x${nth}`, 0, at % 100 === 99 ? 8 : 4)),
  );
  const world = await new World(gpuNodes(600), residents, urgent(6, 8)).start();
  expect(evicted(world)).toEqual(times(6, (at) => `r${at * 100 + 99}x0`).sort());
});

test.each([
  {
    name: 'a gang takes a surplus member before a gang of lower priority',
    urgent: job('urgent', 1, { gpu: 8, priority: 5 }),
    want: [2, 2],
  },
  {
    name: 'a lone pod takes the lowest priority, as in kube-scheduler',
    urgent: lone('urgent', 5, { gpu: 8 }),
    want: [0, 3],
  },
  { name: 'a surplus that is not enough stays', urgent: job('urgent', 2, { gpu: 8, priority: 5 }), want: [0, 3] },
])('$name', async ({ urgent, want }) => {
  const world = new World(
    gpuNodes(5),
    job('low', 2, { gpu: 8, priority: 1 }),
    job('middle', 3, { gpu: 8, priority: 2, minimum: 2 }),
  );
  await (await world.start()).add(urgent).settle();
  expect(counts(world, 'low', 'middle')).toEqual(want);
});

test.each([
  { name: 'frees one rack', residents: { a0: [1], a1: [2], b0: [1], b1: [3] }, want: ['a0', 'a1'] },
  { name: 'evicts no more pods for it', residents: { a0: [1], a1: [2, 2], b0: [1], b1: [2, 2] }, want: ['a0', 'b0'] },
])('a gang that prefers a rack $name', async ({ residents, want }) => {
  const annotations = { 'kueue.x-k8s.io/podset-preferred-topology': 'rack' };
  const world = new World(
    Object.entries(residents).map(([nodeName, priorities]) => [
      node(nodeName, { gpu: 8, labels: { rack: nodeName[0] } }),
      priorities.map((priority, at) => lone(`${nodeName}-${at}`, priority, { gpu: 4, nodeName })),
    ]),
    job('urgent', 2, { gpu: 8, priority: 5, annotations }),
  );
  await drain(await world.start());
  expect(world.where('urgent')).toEqual(want);
});

test('a gang whose PodGroup has gone goes whole', async () => {
  const world = await new World(gpuNodes(2), job('victim', 2, { gpu: 8 })).start();
  world.cluster.delete({ kind: 'volcanoGroup', namespace: 'default', name: 'victim' });
  await (await world.settle()).add(lone('urgent', 10, { gpu: 8 })).settle();
  expect(evicted(world)).toEqual(['victim-0', 'victim-1']);
});

test("a system-critical pod spares KAI's reservation pods too", async () => {
  const reservation = on('n0', 'reservation', 0, 1, { namespace: 'kai-resource-reservation' });
  expect(evicted(await new World(gpuNodes(1, 1), reservation, lone('critical', 2e9, { gpu: 1 })).start())).toEqual([]);
});

test('members of the highest task priority are not surplus, though the minimum is fewer', async () => {
  const app = job('app', 0, { minimum: 1 });
  const task = (name, priority, spec) =>
    app.member(name, { annotations: { 'volcano.sh/task-priority': priority }, spec });
  const world = await new World(
    gpuNodes(4, 1),
    app,
    times(2, (at) => task(`worker-${at}`, '1', { nodeName: `n${at + 2}` })),
  ).start();
  await world.add(times(2, (at) => task(`server-${at}`, '10'))).settle();
  expect(evicted(await world.add(urgent(1, 1)).settle())).toEqual([expect.stringMatching(/^app-worker/)]);
});

test('an eviction for a surplus member names its gang', async () => {
  const app = job('app', 1, { priority: 10 });
  const world = await new World(gpuNodes(1, 2), app, on('n0', 'low', 0, 1)).start();
  await world.add(app.member('executor')).settle();
  const { message } = world.pods('low')[0].status.conditions.find(({ type }) => type === 'DisruptionTarget');
  expect(message).toMatch(/for pod default\/app-executor of gang default\/app$/);
});

test('a nominatedNodeName that stands for no nomination is cleared', async () => {
  const world = await new World(gpuNodes(1, 1), on('n0', 'high', 100, 1)).start();
  await world.add(withNomination(lone('low', 0, { gpu: 1 }), 'n0')).settle();
  expect(nominated(world, 'low')).toEqual([undefined]);
});
