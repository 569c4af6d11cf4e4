import { expect, test } from 'vitest';
import { DIALECTS, gang, HOSTNAME, node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const gpuNodes = (count, gpu = 1) => Array.from({ length: count }, (_, index) => node(`n${index}`, { gpu }));
const linked = (name, size, ...to) =>
  gang(name, size, { dialect: 'koordinator', links: to.map((other) => `default/${other}`), each: { gpu: 1 } });
const apart = (app, topologyKey) => ({
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector: { matchLabels: { app } }, topologyKey }],
    },
  },
});

test.each(DIALECTS)('a %s gang starts whole or not at all', async (dialect) => {
  const world = await new World(gpuNodes(3), gang('job', 4, { dialect, each: { gpu: 1 } })).start();
  expect(world.where('job')).toEqual([]);
  expect(world.why('job')).toMatchObject({
    reason: 'Unschedulable',
    message: expect.stringMatching(/3 of the 4 .*nvidia.com\/gpu/),
  });
  await world.add(node('late', { gpu: 1 })).settle();
  expect(world.where('job')).toEqual(['late', 'n0', 'n1', 'n2']);
});

test('two pairs of linked gangs run one after the other', async () => {
  const world = await new World(gpuNodes(4), linked('a', 2, 'b')).start();
  await world.add(linked('c', 2, 'd')).settle();
  expect(world.why('a').message).toBe('gang default/a is linked to gang default/b, which does not exist');
  await world.add(linked('d', 2, 'c'), linked('b', 2, 'a')).settle();
  expect(['a', 'b', 'c', 'd'].map((name) => world.where(name).length)).toEqual([2, 2, 0, 0]);
  await world.finish('a').finish('b').settle();
  expect(['c', 'd'].map((name) => world.where(name).length)).toEqual([2, 2]);
});

test('a ring of one-sided links starts together', async () => {
  const world = await new World(gpuNodes(2), linked('a', 1, 'b'), linked('b', 1, 'c'), linked('c', 1, 'a')).start();
  expect(['a', 'b', 'c'].flatMap((name) => world.where(name))).toEqual([]);
  await world.add(node('late', { gpu: 1 })).settle();
  expect(['a', 'b', 'c'].flatMap((name) => world.where(name))).toHaveLength(3);
});

test('a one-sided link holds up only the gang that declares it, until the other has started', async () => {
  const leader = linked('leader', 2);
  const world = await new World(gpuNodes(3), linked('follower', 1, 'leader'), leader.pods[0]).start();
  expect(world.why('follower').message).toMatch(/default\/leader, which has not started/);
  await world.add(leader.pods[1]).settle();
  expect([world.where('leader').length, world.where('follower').length]).toEqual([2, 1]);
});

test('gangs whose pods interleave go by the age of their groups', async () => {
  const gangs = ['m', 'z', 'a'].map((name) => gang(name, 4, { each: { gpu: 1 } }));
  const world = new World(gpuNodes(6));
  for (const { group } of gangs) await world.add(group).settle(1000);
  await world.add([0, 1, 2, 3].map((index) => gangs.toReversed().map(({ pods }) => pods[index]))).start();
  for (const name of ['m', 'z', 'a']) {
    expect(['m', 'z', 'a'].filter((other) => world.where(other).length > 0)).toEqual([name]);
    await world.finish(name).settle();
  }
});

test('groups with no pods hold no room', async () => {
  const group = { spec: { minResources: { cpu: '8' } }, status: { phase: 'Inqueue' } };
  const stale = Array.from({ length: 10 }, (_, index) =>
    gang(`old${index}`, 0, { dialect: 'volcano', minimum: 1, group }),
  );
  const world = await new World(node('n'), stale).start({ profiles: [{}, { name: 'volcano' }] });
  await world.add(gang('new', 2, { dialect: 'volcano', each: { cpu: 4 } })).settle();
  expect(world.where('new')).toEqual(['n', 'n']);
});

test("every minimum of a unit comes before anyone's surplus", async () => {
  const links = ['default/a', 'default/b'];
  const world = await new World(
    gpuNodes(5),
    gang('a', 10, { dialect: 'koordinator', minimum: 3, links, each: { gpu: 1 } }),
    linked('b', 1, 'a'),
  ).start();
  expect([world.where('a').length, world.where('b').length]).toEqual([4, 1]);
});

const choices = [
  { name: 'the smallest', members: [{ gpu: 8 }, { gpu: 1 }, { gpu: 1 }], want: ['job-1', 'job-2'] },
  {
    name: 'those that have a node',
    members: [{ spec: { nodeSelector: { pool: 'none' } } }, { gpu: 1 }, { gpu: 1 }],
    want: ['job-1', 'job-2'],
  },
];
test.each(choices)('a gang with members to spare starts with $name', async ({ members, want }) => {
  const job = gang('job', 0, { minimum: 2 });
  const world = await new World(
    gpuNodes(1, 2),
    job,
    members.map((options, index) => job.member(index, options)),
  ).start();
  expect(want.flatMap((name) => world.where(name))).toEqual(['n0', 'n0']);
  expect(world.why('job-0').reason).toBe('Unschedulable');
});

test('members that keep apart on two keys are found an arrangement that a greedy pass misses', async () => {
  const at = (name, rack, feed, cpu) => node(name, { cpu, labels: { rack, feed } });
  const terms = ['rack', 'feed'].map((topologyKey) => ({
    labelSelector: { matchLabels: { app: 'job' } },
    topologyKey,
  }));
  const each = {
    cpu: 1,
    labels: { app: 'job' },
    spec: { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } } },
  };
  const world = await new World(
    at('best', 'r1', 'f1', 64),
    at('x', 'r1', 'f2', 2),
    at('y', 'r2', 'f1', 2),
    gang('job', 2, { each }),
  ).start();
  expect(world.where('job')).toEqual(['x', 'y']);
});

const reasons = [
  { name: 'too few members', objects: gang('job', 2, { minimum: 7 }).objects, want: ['WaitingForGang', /2 of the 7/] },
  {
    name: 'a missing group',
    objects: gang('job', 2).pods,
    want: ['WaitingForGang', /^PodGroup default\/job does not exist/],
  },
  {
    name: 'a bad value',
    objects: gang('job', 2, { dialect: 'koordinator', minimum: 'two' }).pods,
    want: ['Invalid', /min-available.*two/],
  },
  {
    name: 'no node large enough',
    objects: gang('job', 2, { each: { gpu: 16 } }).objects,
    want: ['Unschedulable', /no node is large enough: job-0 needs 16 nvidia.com\/gpu, .* 8\./],
  },
  {
    name: 'too few nodes',
    objects: gang('job', 3, { each: { labels: { app: 'job' }, spec: apart('job', HOSTNAME) } }).objects,
    want: ['Unschedulable', /2 of the 3 .*anti-affinity rules\.$/],
  },
];
test.each(reasons)(
  'a gang is told of $name, and holds up no other pod',
  async ({ objects, want: [reason, message] }) => {
    const world = await new World(gpuNodes(2, 8), objects, pod('other')).start();
    expect(world.why('job')).toMatchObject({ reason, message: expect.stringMatching(message) });
    expect(world.where('other')).toHaveLength(1);
  },
);

test('a gang of 100,000 starts', async () => {
  const nodes = Array.from({ length: 1000 }, (_, index) => node(`n${index}`, { cpu: 100 }));
  const world = await new World(nodes, gang('job', 100_000, { each: { cpu: 1 } })).start();
  expect(world.where('job')).toHaveLength(100_000);
});
