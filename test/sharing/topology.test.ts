import { describe, expect, test } from 'vitest';
import { gang, HOSTNAME, node, object, pod, ZONE } from '../support/objects.js';
import { World } from '../support/world.js';

const range = (count) => Array.from({ length: count }, (_, index) => index);
/** `{a: 2}` is the nodes a0 and a1, in the rack `a`. */
const racks = (sizes, labels = {}, size = {}) =>
  Object.entries(sizes).flatMap(([rack, count]) =>
    range(count).map((index) => node(`${rack}${index}`, { gpu: 8, ...size, labels: { rack, ...labels } })),
  );
const asks = (how, level = 'rack') => ({ annotations: { [`kueue.x-k8s.io/podset-${how}-topology`]: level } });
const job = (size, how, { name = 'job', level = 'rack', ...options } = {}) =>
  gang(name, size, { each: { gpu: 8, ...asks(how, level) }, ...options });
const racksOf = (world, key = 'job') =>
  world
    .where(key)
    .map((name) => name[0])
    .join('');
const levels = (kind, ...keys) => object(kind, 'main', { spec: { levels: keys.map((nodeLabel) => ({ nodeLabel })) } });
const blocks = [
  racks({ a: 2, b: 2, c: 2 }, { block: 'x' }),
  racks({ d: 3, e: 3, f: 1 }, { block: 'y' }),
  racks({ g: 4 }, { block: 'z' }),
];

describe('levels that are labels', () => {
  test.each([
    { name: 'the tightest rack', sizes: { a: 2, b: 6, c: 3 }, gang: job(3, 'required'), want: 'ccc' },
    { name: 'no rack', sizes: { a: 2, b: 6, c: 3 }, gang: job(7, 'required'), want: '' },
    { name: 'a preference that one rack meets', sizes: { a: 5, b: 2 }, gang: job(2, 'preferred'), want: 'bb' },
    { name: 'the fewest racks', sizes: { a: 1, b: 4, c: 1, d: 3, e: 2 }, gang: job(7, 'preferred'), want: 'bbbbddd' },
    { name: 'the tightest last rack', sizes: { a: 4, b: 3, c: 1 }, gang: job(5, 'preferred'), want: 'aaaac' },
    {
      name: 'room for the surplus',
      sizes: { a: 2, b: 4, c: 5 },
      gang: job(4, 'required', { minimum: 2 }),
      want: 'bbbb',
    },
    { name: 'surplus stays inside', sizes: { a: 2, b: 3 }, gang: job(5, 'required', { minimum: 2 }), want: 'bbb' },
    {
      name: 'a label that no node has',
      sizes: { a: 1, b: 1 },
      gang: job(2, 'preferred', { level: 'row' }),
      want: 'ab',
    },
  ])('$name', async ({ sizes, gang, want }) => {
    expect(racksOf(await new World(racks(sizes), gang).start())).toBe(want);
  });

  test.each([
    { size: 4, want: 'gggg' },
    { size: 5, want: 'dddee' },
    { size: 11, want: 'dddeeefgggg' },
  ])('a preference for $size widens by the Topology', async ({ size, want }) => {
    const nodes = size === 11 ? blocks.slice(1) : blocks;
    const world = await new World(nodes, levels('kueueTopology', 'block', 'rack'), job(size, 'preferred')).start();
    expect(racksOf(world)).toBe(want);
  });

  test('racks of one name in two blocks are two racks', async () => {
    const nodes = ['x', 'y'].map((block) => node(block, { gpu: 8, labels: { block, rack: '1' } }));
    const world = await new World(nodes, levels('kueueTopology', 'block', 'rack'), job(2, 'required')).start();
    expect(world.why('job').message).toMatch(/1 of the 2 members .* in one "rack"/);
  });

  test('a gang waits for a node with the label', async () => {
    const world = await new World(node('bare', { gpu: 8 }), job(1, 'required')).start();
    expect(world.why('job')).toMatchObject({
      reason: 'Unschedulable',
      message: expect.stringContaining('"rack", and no node is in any'),
    });
    expect(racksOf(await world.add(racks({ a: 1 })).settle())).toBe('a');
  });

  test.each([
    { how: 'required', want: 'b' },
    { how: 'preferred', want: 'ab' },
  ])('a replacement for a $how rack goes back there, or else: $want', async ({ how, want }) => {
    const members = job(2, how);
    const world = await new World(racks({ a: 1, b: 2 }), members).start();
    await world.finish('job-0', 'Failed').add(members.member('second')).settle(20_000);
    expect(racksOf(world)).toBe('bb');
    const [nodeName] = world.where('job-second');
    world.finish('job-second', 'Failed').add(pod('squatter', { gpu: 8, spec: { nodeName } }), members.member('third'));
    expect(racksOf(await world.settle(20_000))).toBe(want);
  });

  test('members that keep apart are counted one to a node', async () => {
    const term = { labelSelector: { matchLabels: { app: 'x' } }, topologyKey: HOSTNAME };
    const spec = { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
    const members = gang('job', 3, { each: { gpu: 1, labels: { app: 'x' }, spec, ...asks('required') } });
    expect(racksOf(await new World(racks({ a: 2, b: 4, c: 3 }), members).start())).toBe('ccc');
  });
});

describe('several requests in one unit', () => {
  test('a gang gives up its tightest rack when its partner can use no other', async () => {
    const links = ['default/one', 'default/two'];
    const each = { gpu: 8, ...asks('required') };
    const world = new World(
      racks({ a: 2 }, { fast: 'yes' }),
      racks({ b: 3 }),
      gang('one', 2, { dialect: 'koordinator', links, each }),
      gang('two', 2, { dialect: 'koordinator', links, each: { ...each, spec: { nodeSelector: { fast: 'yes' } } } }),
    );
    await world.start();
    expect([racksOf(world, 'one'), racksOf(world, 'two')]).toEqual(['bb', 'aa']);
  });

  test('a launcher with no request may go outside, and workers move over for it', async () => {
    const members = gang('job', 0, { minimum: 3 });
    const workers = range(2).map((index) => members.member(`worker-${index}`, { gpu: 8, cpu: 4, ...asks('required') }));
    const launcher = members.member('launcher', { cpu: 8, spec: { nodeSelector: { [HOSTNAME]: 'a0' } } });
    const world = await new World(racks({ a: 3 }), members, workers, launcher).start();
    expect(world.where('job-worker')).toEqual(['a1', 'a2']);
  });

  test.each([0, 2])('mixed shapes pass over racks whose room only adds up, with %i workers', async (workers) => {
    const members = gang('job', 0, { minimum: 3 });
    const pods = [6, 6, 4].map((gpu, index) => members.member(index, { gpu, ...asks('required') }));
    const tooSmall = racks(Object.fromEntries(range(40).map((index) => [`a${index}-`, 2])));
    const world = new World(tooSmall, racks({ y: 4, z: 3 }), members, pods);
    expect(racksOf(await world.start({ engine: { workers, visitsPerHop: 1 } }))).toBe('zzz');
  });
});

describe('required affinity between members', () => {
  const near = (app) => ({
    affinity: {
      podAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: [
          { labelSelector: { matchLabels: { app } }, topologyKey: ZONE },
        ],
      },
    },
  });
  const zones = [racks({ a: 11 }, { [ZONE]: 'a' }, { cpu: 128 }), racks({ b: 12 }, { [ZONE]: 'b' })];

  test.each([
    { size: 12, want: 'b'.repeat(12) },
    { size: 13, want: '' },
  ])('$size that seek one another', async ({ size, want }) => {
    const world = await new World(
      zones,
      gang('job', size, { each: { gpu: 8, cpu: 1, labels: { app: 'x' }, spec: near('x') } }),
    ).start();
    expect(racksOf(world)).toBe(want);
    expect(world.why('job')?.message ?? '').not.toContain('cut short');
  });

  test('a leader goes where its followers fit', async () => {
    const members = gang('job', 11, { minimum: 12, each: { gpu: 8, spec: near('leader') } });
    const leader = members.member('leader', { labels: { app: 'leader' }, spec: { affinity: {} } });
    expect(racksOf(await new World(zones, members, leader).start())).toBe('b'.repeat(12));
  });
});

describe('HyperNodes', () => {
  const hyperNode = (name, tier, type, ...selectors) =>
    object('hyperNode', name, {
      spec: { tier, tierName: `t${tier}`, members: selectors.map((selector) => ({ type, selector })) },
    });
  const named = (...names) => names.map((name) => ({ exactMatch: { name } }));
  const tree = [
    hyperNode('a', 1, 'Node', { regexMatch: { pattern: '^az?[[:digit:]]+$' } }),
    hyperNode('b', 1, 'Node', { labelMatch: { matchLabels: { rack: 'b' } } }),
    hyperNode('c', 1, 'Node', ...named('c0', 'c1')),
    hyperNode('east', 2, 'HyperNode', ...named('a', 'c', 'missing')),
  ];
  const within = (size, networkTopology) =>
    gang('job', size, { dialect: 'volcano', each: { gpu: 8 }, group: { spec: { networkTopology } } });
  const nodes = racks({ a: 2, b: 3, c: 2 });

  test.each([
    { size: 4, request: { highestTierAllowed: 1 }, want: '' },
    { size: 4, request: { highestTierAllowed: 2 }, want: 'aacc' },
    { size: 3, request: { highestTierAllowed: 2 }, want: 'bbb' },
    { size: 4, request: { highestTierName: 't2' }, want: 'aacc' },
    { size: 5, request: { highestTierAllowed: 9 }, want: '' },
    { size: 5, request: { mode: 'soft' }, want: 'aabbb' },
  ])('$size with $request', async ({ size, request, want }) => {
    expect(racksOf(await new World(nodes, tree, within(size, request)).start())).toBe(want);
  });

  test('a node that arrives later joins its HyperNode', async () => {
    const world = await new World(nodes, tree, within(4, { highestTierAllowed: 1 })).start();
    expect(racksOf(await world.add(racks({ az: 2 })).settle())).toBe('aaaa');
  });

  test.each([
    { objects: [], says: /no.* to use/ },
    {
      objects: [hyperNode('p', 1, 'HyperNode', ...named('q')), hyperNode('q', 2, 'HyperNode', ...named('p'))],
      says: /"p", "q" form a cycle/,
    },
    { objects: [hyperNode('p', 1, 'Node', { regexMatch: { pattern: '(?=a' } })], says: /"p" has the invalid pattern/ },
  ])('a hard request says $says, and a soft one goes ahead', async ({ objects, says }) => {
    expect((await new World(nodes, objects, within(2, { mode: 'soft' })).start()).where('job')).toHaveLength(2);
    const world = await new World(nodes, objects, within(2, { highestTierAllowed: 1 })).start();
    expect(world.why('job').message).toMatch(says);
    expect(racksOf(await world.add(tree).settle())).toBe('aa');
  });
});

describe('levels that an object lists', () => {
  const kai = (size, constraint) =>
    gang('job', size, {
      dialect: 'kai',
      each: { gpu: 8 },
      group: { spec: { topologyConstraint: { topology: 'main', ...constraint } } },
    });

  test('KAI: a required block with a preferred rack', async () => {
    const world = await new World(
      blocks,
      kai(5, { requiredTopologyLevel: 'block', preferredTopologyLevel: 'rack' }),
    ).start();
    expect(world.why('job').message).toContain('Topology "main" does not exist');
    await world.add(levels('kaiTopology', 'rack')).settle();
    expect(world.why('job').message).toContain('has no level "block"');
    expect(racksOf(await world.add(levels('kaiTopology', 'block', 'rack')).settle())).toBe('dddee');
  });

  test.each([
    { name: 'none is named', topology: undefined, served: true },
    { name: 'the cluster does not serve them', topology: 'main', served: false },
  ])('KAI: a level is a plain label if $name', async ({ topology, served }) => {
    const world = new World(blocks, kai(5, { topology, requiredTopologyLevel: 'block' }));
    world.cluster.setServed('kaiTopology', served);
    const nodes = (await world.start()).where('job').map((name) => world.cluster.get({ kind: 'node', name }));
    expect([nodes.length, new Set(nodes.map(({ metadata }) => metadata.labels.block)).size]).toEqual([5, 1]);
  });

  test('Koordinator: layers follow their parents', async () => {
    const networkTopologySpec = [
      { topologyLayer: 'Rack', parentTopologyLayer: 'Block', labelKey: ['other', 'rack'] },
      { topologyLayer: 'Block', labelKey: ['block'] },
    ];
    const gatherStrategy = [{ layer: 'Block', strategy: 'MustGather' }];
    const annotations = { 'gang.scheduling.koordinator.sh/network-topology-spec': JSON.stringify({ gatherStrategy }) };
    const members = gang('job', 6, { dialect: 'koordinator', each: { gpu: 8, annotations } });
    const topology = object('koordinatorTopology', 'default', { spec: { networkTopologySpec } });
    expect(racksOf(await new World(blocks, topology, members).start())).toBe('aabbcc');
  });

  test("Kubernetes' own PodGroup", async () => {
    const group = { spec: { schedulingConstraints: { topology: [{ key: 'rack' }] } } };
    expect(
      racksOf(await new World(blocks, gang('job', 4, { dialect: 'native', each: { gpu: 8 }, group })).start()),
    ).toBe('gggg');
  });
});

describe('preemption', () => {
  const urgent = { priorityClassName: 'urgent' };
  const priorityClass = { ...object('priorityClass', 'urgent'), value: 1000 };
  const filler = (nodeName) => pod(`on-${nodeName}`, { gpu: 8, spec: { nodeName } });

  test.each([{ launchers: 0 }, { launchers: 1 }])(
    'frees one rack, with $launchers launchers outside the request',
    async ({ launchers }) => {
      const members = gang('job', 0, { minimum: 3 + launchers, each: { spec: urgent } });
      const workers = range(3).map((index) => members.member(`worker-${index}`, { gpu: 8, ...asks('required') }));
      const others = range(launchers).map(() => members.member('launcher', { cpu: 1 }));
      const world = new World(
        priorityClass,
        racks({ a: 2, b: 3 }),
        ['a0', 'b0', 'b1'].map(filler),
        members,
        workers,
        others,
      );
      await world.start();
      expect([...world.evicted].sort()).toEqual(['on-b0', 'on-b1']);
      expect(racksOf(await world.remove(...world.evicted).settle(), 'job-worker')).toBe('bbb');
    },
  );

  test('a nomination does not outlast the rack that it was made in', async () => {
    const members = gang('job', 2, { each: { gpu: 8, spec: urgent, ...asks('required') } });
    const world = await new World(priorityClass, racks({ a: 2 }), filler('a0'), members).start();
    await world
      .add(node('a1', { gpu: 8, labels: { rack: 'b' } }))
      .remove('on-a0')
      .settle();
    expect(world.where('job')).toEqual([]);
  });
});
