import { describe, expect, test } from 'vitest';
import { describeGang, parseGroup } from '../../src/model/group.js';
import type { GroupKind } from '../../src/model/kinds.js';
import { parsePod } from '../../src/model/pod.js';
import { DIALECTS, gang, GPU, object, type ObjectOptions, pod } from '../support/objects.js';

const K = 'gang.scheduling.koordinator.sh';
const LIGHT = 'pod-group.scheduling.sigs.k8s.io';
const TASK_GROUPS = 'yunikorn.apache.org/task-groups';

const parse = (options: ObjectOptions) => parsePod(pod('p', options));
const specOf = (kind: GroupKind, spec: ObjectOptions['spec']) => parseGroup(kind, object(kind, 'job', { spec })).spec;
const koordinator = (key: string, value: string) =>
  parse({ annotations: { [`${K}/name`]: 'job', [`${K}/min-available`]: '2', [`${K}/${key}`]: value } }).membership!
    .declared!;
const yunikorn = (groups: unknown, labels = {}) =>
  parse({
    labels: { applicationId: 'app', ...labels },
    annotations: {
      [TASK_GROUPS]: typeof groups === 'string' ? groups : JSON.stringify(groups),
      'yunikorn.apache.org/schedulingPolicyParameters': 'gangSchedulingStyle=Hard placeholderTimeoutInSeconds=9',
    },
  }).membership!.declared!;

test.each(DIALECTS)('%s declares a gang and its minimum', (dialect) => {
  const { groupKind, group, pods } = gang('job', 1, { dialect, minimum: 100_000, namespace: 'ml' });
  const membership = parsePod(pods[0]!).membership!;
  const parsed = group && parseGroup(groupKind!, group);
  expect(describeGang(membership.gang)).toBe('ml/job');
  expect(membership.needsGroup).toBe(group !== undefined);
  if (parsed) expect([parsed.gang, parsed.kind]).toEqual([membership.gang, membership.groupKind]);
  expect(parsed?.spec ?? membership.declared).toMatchObject({
    minimum: 100_000,
    timeoutMs: 60_000,
    problem: undefined,
  });
});

test.each(DIALECTS)('%s refuses a gang past the limit', (dialect) => {
  const { groupKind, group, pods } = gang('job', 1, { dialect, minimum: 1_000_001 });
  const spec = group ? parseGroup(groupKind!, group).spec : parsePod(pods[0]!).membership!.declared!;
  expect(spec.problem).toMatch(/1000001.*limit is 1000000/);
});

test.each(['volcanoGroup', 'kaiGroup'] as const)("a %s's queue name is one short line", (kind) => {
  for (const queue of ['a\nb', 'q'.repeat(254)])
    expect(specOf(kind, { queue })).toMatchObject({
      queue: undefined,
      problem: expect.stringMatching(/^the queue.*$/),
    });
});

test('namesakes are one gang only among the dialects that Koordinator reads', () => {
  const ids = DIALECTS.map((dialect) => parsePod(gang('job', 1, { dialect }).pods[0]!).membership!.gang);
  expect(new Set(ids).size).toBe(DIALECTS.length - 2);
});

test("a user's own gang outranks a group that a controller added", () => {
  const { membership } = parse({ annotations: { 'scheduling.k8s.io/group-name': 'auto', [`${K}/name`]: 'mine' } });
  expect(membership).toMatchObject({ name: 'mine', declared: undefined, needsGroup: false });
});

test('specKey changes with the meaning of the spec, and with nothing else', () => {
  const key = (minResources: object, status = {}) =>
    parseGroup('volcanoGroup', object('volcanoGroup', 'job', { spec: { minResources }, status })).specKey;
  expect(key({ cpu: '1', memory: '1Ki' })).toBe(key({ memory: 1024, cpu: '1000m' }, { phase: 'Running' }));
  expect(key({ cpu: '1' })).not.toBe(key({ cpu: '2' }));
});

test.each<[ObjectOptions, object]>([
  [{ annotations: { 'volcano.sh/preemptable': 'True' } }, { preemptible: true }],
  [{ labels: { 'volcano.sh/preemptable': 'perhaps' } }, { preemptible: false }],
  [{ labels: { 'kai.scheduler/preemptibility': 'non-preemptible' } }, { preemptible: false }],
  [{ labels: { 'quota.scheduling.koordinator.sh/preemptible': 'false' } }, { preemptible: false }],
  [{ annotations: { 'yunikorn.apache.org/allow-preemption': 'false' } }, { preemptible: false }],
  [{ annotations: { 'scheduling.volcano.sh/queue-name': 'ml' } }, { queue: 'volcanoQueue/ml' }],
  [{ labels: { 'kai.scheduler/queue': 'ml' } }, { queue: 'kaiQueue/ml' }],
  [
    { labels: { 'kueue.x-k8s.io/queue-name': 'ml', applicationId: 'app' } },
    { queue: undefined, membership: undefined },
  ],
  [
    { annotations: { 'kueue.x-k8s.io/podset-required-topology': 'rack' } },
    { topology: { source: 'kueue', required: ['rack'], preferred: [] } },
  ],
  [
    {
      labels: { 'volcano.sh/task-spec': 'ps' },
      annotations: { 'scheduling.k8s.io/group-name': 'job', 'volcano.sh/task-priority': '7' },
    },
    { membership: { role: 'ps', rank: 7 } },
  ],
  [
    {
      labels: { 'kueue.x-k8s.io/pod-group-name': 'job' },
      annotations: { 'kueue.x-k8s.io/pod-group-total-count': '4', 'kueue.x-k8s.io/pod-group-fast-admission': 'true' },
    },
    { membership: { declared: { minimum: 1 } } },
  ],
])('the marks %j mean %j', (options, want) => expect(parse(options)).toMatchObject(want));

describe('Koordinator', () => {
  test("the PodGroup's label outranks the lightweight labels, which outrank the annotations", () => {
    const annotations = { [`${K}/name`]: 'annotated', [`${K}/min-available`]: '2' };
    const labels = { [`${LIGHT}/name`]: 'light', [`${LIGHT}/min-available`]: '3' };
    expect(parse({ annotations, labels }).membership).toMatchObject({ name: 'light', declared: { minimum: 3 } });
    expect(parse({ annotations, labels: { ...labels, [LIGHT]: 'object' } }).membership).toMatchObject({
      name: 'object',
      declared: undefined,
      needsGroup: true,
    });
  });

  test.each([
    ['waiting-time', '1h5m0.5s', { timeoutMs: 3_900_500 }],
    ['waiting-time', '250ms', { timeoutMs: 250 }],
    ['waiting-time', '-5s', { timeoutMs: 60_000 }],
    ['waiting-time', '99999h', { timeoutMs: 2 ** 31 - 1 }],
    ['mode', 'NonStrict', { minimum: 2, countsRunning: true }],
    ['waiting-time', '30', { timeoutMs: 60_000, problem: undefined }],
    ['match-policy', 'whenever', { countsRunning: true, problem: undefined }],
    ['match-policy', 'only-waiting', { countsRunning: false }],
    ['groups', '["ml/b","default/job","default/a","ml/b"]', { links: ['koordinator/default/a', 'koordinator/ml/b'] }],
    ['groups', 'null', { links: [] }],
    [
      'network-topology-spec',
      '{"gatherStrategy":[{"layer":"spine","strategy":"MustGather"},{"layer":"block","strategy":"PreferGather"}]}',
      { topology: { source: 'koordinator', topologyName: 'default', required: ['spine'], preferred: ['block'] } },
    ],
  ])('%s: %s', (key, value, want) => expect(koordinator(key, value)).toMatchObject({ ...want, problem: undefined }));

  test.each([
    ['min-available', 'two', /"two"/],
    ['min-available', '-1', /"-1"/],
    ['groups', '[a', /"\[a".*not valid JSON/],
    ['groups', '["a"]', /namespace\/name/],
    ['groups', JSON.stringify(Array.from({ length: 1001 }, (_, index) => `a/${index}`)), /1001 gangs/],
    ['groups', ' '.repeat(200_000), /200000 characters/],
    ['network-topology-spec', '{"gatherStrategy":[{"layer":"L"}]}', /MustGather/],
    ['network-topology-spec', '{"gatherStrategy":[{"podCountMultiple":2}]}', /podCountMultiple is not/],
  ])('a bad %s is named (%#)', (key, value, want) => {
    const { problem } = koordinator(key, value);
    expect(problem).toContain(`${K}/${key}`);
    expect(problem).toMatch(want);
  });

  test('a PodGroup carries links too', () => {
    const { group } = gang('job', 2, { dialect: 'koordinatorGroup', links: ['default/job', 'ml/b'] });
    expect(parseGroup('koordinatorGroup', group!).spec.links).toEqual(['koordinator/ml/b']);
  });
});

describe('YuniKorn', () => {
  const groups = [
    { name: 'driver', minMember: 1, minResource: { cpu: '1' } },
    { name: 'executor', minMember: 3, minResource: { cpu: '500m', [GPU]: 1 } },
  ];

  test('task groups are the roles of one gang', () => {
    expect(yunikorn(groups)).toMatchObject({
      minimum: 4,
      timeoutMs: 9000,
      roles: [
        { name: 'driver', minimum: 1 },
        { name: 'executor', minimum: 3 },
      ],
    });
  });

  test('a Spark driver starts alone, with room for its executors', () => {
    const minResources = new Map(Object.entries({ cpu: 2500n, [GPU]: 3000n }));
    expect(yunikorn(groups, { 'spark-role': 'driver' })).toMatchObject({ minimum: 1, roles: [], minResources });
  });

  test.each([
    [{}, /list of task groups/],
    [[{ minMember: 1 }], /no name/],
    [[{ name: 'a', minMember: 0 }], /"a".* is 0/],
    [[groups[0], groups[0]], /"driver" twice/],
    [Array(1001).fill({}), /1001 entries/],
    [`[{"name":"a","minMember":${'['.repeat(50_000)}${']'.repeat(50_000)}}]`, /whole number/],
  ])('bad task groups are named (%#)', (written, want) => expect(yunikorn(written).problem).toMatch(want));
});

test.each<[GroupKind, Record<string, unknown>, object]>([
  ['pluginsGroup', { scheduleTimeoutSeconds: 0 }, { timeoutMs: 60_000, queue: undefined }],
  [
    'pluginsGroup',
    { scheduleTimeoutSeconds: 5, minResources: { cpu: 2 } },
    { timeoutMs: 5000, minResources: new Map([['cpu', 2000n]]) },
  ],
  ['volcanoGroup', {}, { minimum: 0, queue: 'volcanoQueue/default', preemptible: undefined, topology: undefined }],
  ['volcanoGroup', { minMember: 3, minTaskMember: { ps: 1 } }, { roles: [{ type: 'role', name: 'ps', minimum: 1 }] }],
  ['volcanoGroup', { minMember: 3, minTaskMember: { ps: 1, worker: 3 } }, { minimum: 3, roles: [] }],
  [
    'volcanoGroup',
    { subGroupPolicy: [{ name: 'tp', matchLabelKeys: ['shard'], subGroupSize: 4, minSubGroups: 2 }] },
    { minimum: 8, roles: [{ type: 'parts', selector: [], keys: ['shard'], size: 4, minimum: 2 }] },
  ],
  ['volcanoGroup', { networkTopology: { highestTierAllowed: 0 } }, { topology: { required: [0], preferred: [] } }],
  [
    'volcanoGroup',
    { networkTopology: { mode: 'soft', highestTierName: 'leaf' } },
    { topology: { required: [], preferred: ['leaf'] } },
  ],
  ['kaiGroup', { queue: 'ml', preemptibility: 'non-preemptible' }, { queue: 'kaiQueue/ml', preemptible: false }],
  [
    'kaiGroup',
    {
      minMember: 1,
      subGroups: [
        { name: 'decode', minMember: 1 },
        { name: 'workers', parent: 'decode', minMember: 4 },
      ],
    },
    { minimum: 4, roles: [{ name: 'workers', minimum: 4 }] },
  ],
  [
    'kaiGroup',
    { topologyConstraint: { topology: 'net', requiredTopologyLevel: 'zone', preferredTopologyLevel: 'rack' } },
    { topology: { source: 'kai', topologyName: 'net', required: ['zone'], preferred: ['rack'] } },
  ],
  [
    'nativeGroup',
    { schedulingPolicy: { basic: {} }, schedulingConstraints: { topology: [{ key: 'rack' }] } },
    { minimum: 0, topology: { source: 'native', required: ['rack'] } },
  ],
])('%s %j', (kind, spec, want) => expect(specOf(kind, spec)).toMatchObject({ ...want, problem: undefined }));

test.each<[GroupKind, Record<string, unknown>, RegExp]>([
  ['pluginsGroup', { minMember: 1.5 }, /spec.minMember is 1.5/],
  ['pluginsGroup', { minResources: { cpu: '1e999' } }, /spec.minResources is "1e999"/],
  ['volcanoGroup', { networkTopology: { mode: 'firm' } }, /mode is "firm"/],
  [
    'volcanoGroup',
    { subGroupPolicy: [{ name: 'tp', networkTopology: { highestTierAllowed: 1 } }] },
    /"tp".*whole group/,
  ],
  ['volcanoGroup', { subGroupPolicy: [{ subGroupSize: 2000, minSubGroups: 2000 }] }, /4000000 members/],
  ['kaiGroup', { subGroups: [{ name: 'a', topologyConstraint: { requiredTopologyLevel: 'rack' } }] }, /"a".*topology/],
  ['nativeGroup', { parentCompositePodGroupName: 'all' }, /"all".*composite/],
  ['nativeGroup', {}, /schedulingPolicy is missing/],
])('%s %j has a problem', (kind, spec, want) => expect(specOf(kind, spec).problem).toMatch(want));
