import { expect, test } from 'vitest';
import { parseGroup } from '../../src/model/group.js';
import { GROUP_KINDS } from '../../src/model/kinds.js';
import { parseNode } from '../../src/model/node.js';
import { parsePod } from '../../src/model/pod.js';
import { parseQueue } from '../../src/model/queue.js';
import { DIALECTS, gang, object } from '../support/objects.js';
import { type Random, seeded } from '../support/random.js';

const JUNK = [null, true, -1, 0.5, 1e300, '', '__proto__', 'a\nb', 'x'.repeat(5000), [], [null], {}, { toString: 1 }];
const selector = { matchLabels: { a: 'b' }, matchExpressions: [{ key: 'k', operator: 'In', values: ['v'] }] };
const term = { labelSelector: selector, namespaces: ['ml'], topologyKey: 'k', matchLabelKeys: ['a'] };
const container = { name: 'c', image: 'i', ports: [{ hostPort: 1 }], resources: { requests: { cpu: '1' } } };

/** The fields of every kind at once, since each parser ignores the others'. */
const spec = {
  containers: [container],
  initContainers: [container],
  tolerations: [{ key: 'k', operator: 'Exists' }],
  affinity: {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [selector] } },
    podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] },
  },
  topologySpreadConstraints: [term],
  volumes: [{ rbd: { monitors: ['m'] } }, { name: 'v', ephemeral: {} }],
  resourceClaims: [{ name: 'r' }],
  taints: [{ key: 'k' }],
  minMember: 2,
  minResources: { cpu: '1' },
  minTaskMember: { a: 1 },
  scheduleTimeoutSeconds: 5,
  subGroupPolicy: [{ name: 'a', subGroupSize: 2, ...term }],
  subGroups: [{ name: 'a', minMember: 1, parent: 'b' }],
  networkTopology: { mode: 'hard', highestTierAllowed: 1 },
  schedulingPolicy: { gang: { minCount: 1 } },
  resources: { gpu: { quota: 1, limit: 2 } },
  max: { cpu: '1' },
};
const status = {
  containerStatuses: [container],
  conditions: [{ type: 'PodScheduled', status: 'False' }],
  images: [{ names: ['i'], sizeBytes: 1 }],
};

function damage<T>(value: T, random: Random): T {
  if (random.chance(0.06)) return random.pick(JUNK) as T;
  if (Array.isArray(value)) return value.map((item) => damage(item, random)) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, damage(item, random)])) as T;
}

test('no damage makes a parser throw, or say anything long or on two lines', () => {
  const random = seeded(11);
  for (let round = 0; round < 1500; round++) {
    const { labels, annotations } = gang('job', 1, { dialect: random.pick(DIALECTS), links: ['ml/b'] }).pods[0]!
      .metadata;
    const damaged = object('pod', 'p', {
      spec: damage(spec, random),
      status: damage(status, random),
      labels: damage(labels, random),
      annotations: damage(annotations, random),
    });
    parseNode(damaged);
    const pod = parsePod(damaged);
    const problems = [
      pod.problem,
      pod.membership?.declared?.problem,
      ...GROUP_KINDS.map((kind) => parseGroup(kind, damaged).spec.problem),
      ...(['volcanoQueue', 'kaiQueue', 'elasticQuota'] as const).map((kind) => parseQueue(kind, damaged).problem),
    ];
    for (const problem of problems) expect(problem ?? '').toMatch(/^.{0,400}$/);
  }
}, 30_000);

test('a label may be called __proto__', () => {
  const parsed = parsePod(JSON.parse('{"metadata":{"name":"p","labels":{"__proto__":"x"}}}'));
  expect([...parsed.labels]).toEqual([['__proto__', 'x']]);
});
