// Seeded nodes, pods and profiles that use every default plugin.
import { defaultProfile, FILTERS } from '../../src/model/settings.js';
import { parseNodeAffinity } from '../../src/model/selector.js';
import { GPU, HOSTNAME, node, object, ZONE } from '../support/objects.js';
import { plainProfile } from './planning.js';

const APPS = ['web', 'db', 'cache'];
const KEYS = [HOSTNAME, ZONE, ZONE, 'rack'];
const IMAGES = { 'small:1': 30e6, 'medium:1': 450e6, 'large:1': 2100e6 };
const WIDGETS = Array.from({ length: 40 }, (_, index) => `example.com/widget-${index}`);
/** Neighbours that doubles cannot tell apart, and sums that pass 2^63. */
const HUGE = [2n ** 53n, 2n ** 53n + 1n, 2n ** 54n + 1n, 2n ** 54n + 2n, 2n ** 62n + 1n].map(String);

export const NAMESPACES = [
  object('namespace', 'default', { labels: { team: 'red' } }),
  object('namespace', 'other', { labels: { team: 'blue' } }),
];
export const SERVICES = [object('service', 'web', { spec: { selector: { app: 'web' } } })];

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const maybe = (random, probability, make) => (random.chance(probability) ? make() : undefined);
const some = (random, items, probability) => items.filter(() => random.chance(probability));
const oneOrTwo = (random, make) => times(random.pick([1, 1, 2]), make);

export function shuffled(random, items) {
  return items
    .map((item) => [random.below(2 ** 30), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);
}

/** What a test's pods may ask for, beyond cpu, memory and GPUs. */
export const THEMES = ['resources', 'widgets', 'huge', 'node rules', 'spread', 'pod affinity', 'everything'];
const has = (theme, feature) => theme === feature || theme === 'everything';

export function randomNode(random, name, theme) {
  const taints = ['NoSchedule', 'NoExecute', 'PreferNoSchedule', 'PreferNoSchedule'].map((effect, index) => ({
    key: `taint-${index}`,
    value: random.pick(['', 'yes']),
    effect,
  }));
  const images = some(random, Object.entries(IMAGES), 0.4).map(([image, sizeBytes]) => ({ names: [image], sizeBytes }));
  return node(name, {
    uid: `${name}-${random.below(2)}`,
    cpu: random.pick(['2', '3500m', '8', '8', '64']),
    memory: random.pick(['4Gi', '7777Mi', '32Gi', '32Gi', '1Ti']),
    gpu: random.pick([undefined, 0, 4, 8]),
    resources: {
      pods: random.pick([3, 110, 110]),
      ...(random.chance(0.7) && { 'ephemeral-storage': '100Gi' }),
      ...(has(theme, 'widgets') && Object.fromEntries(some(random, WIDGETS, 0.8).map((w) => [w, random.below(6)]))),
      ...(has(theme, 'huge') && { 'example.com/huge': random.pick(HUGE) }),
    },
    labels: {
      ...(random.chance(0.9) && { [ZONE]: `zone-${random.below(3)}` }),
      ...(random.chance(0.8) && { rack: `${random.below(7)}` }),
      ...(random.chance(0.5) && { disk: random.pick(['ssd', 'hdd']) }),
    },
    ...(has(theme, 'node rules') && { status: { images } }),
    ...(!['resources', 'widgets', 'huge'].includes(theme) && {
      spec: { taints: some(random, taints, 0.12), unschedulable: random.chance(0.05) },
    }),
  });
}

function nodeTerm(random, nodeNames) {
  if (nodeNames.length > 0 && random.chance(0.2)) {
    const values = [random.pick(nodeNames)];
    return { matchFields: [{ key: 'metadata.name', operator: random.pick(['In', 'In', 'NotIn']), values }] };
  }
  const expression = () =>
    random.pick([
      { key: ZONE, operator: random.pick(['In', 'NotIn']), values: oneOrTwo(random, () => `zone-${random.below(4)}`) },
      { key: 'disk', operator: random.pick(['Exists', 'DoesNotExist']) },
      { key: random.pick(['rack', 'rack', 'disk']), operator: random.pick(['Gt', 'Lt']), values: ['3'] },
    ]);
  return { matchExpressions: oneOrTwo(random, expression) };
}

function nodeAffinity(random, nodeNames) {
  return {
    requiredDuringSchedulingIgnoredDuringExecution: maybe(random, 0.4, () => ({
      nodeSelectorTerms: oneOrTwo(random, () => nodeTerm(random, nodeNames)),
    })),
    preferredDuringSchedulingIgnoredDuringExecution: times(random.below(3), () => ({
      weight: 1 + random.below(100),
      preference: nodeTerm(random, nodeNames),
    })),
  };
}

function podSelector(random) {
  if (random.chance(0.1)) return random.pick([{}, undefined]);
  if (random.chance(0.7)) return { matchLabels: { app: random.pick(APPS) } };
  return { matchExpressions: [{ key: 'app', operator: random.pick(['In', 'NotIn']), values: APPS.slice(1) }] };
}

function podTerms(random, hardChance) {
  const term = () => ({
    labelSelector: podSelector(random),
    topologyKey: random.pick(KEYS),
    namespaces: maybe(random, 0.15, () => ['other']),
    namespaceSelector: maybe(random, 0.2, () => random.pick([{}, { matchLabels: { team: 'red' } }])),
  });
  return {
    requiredDuringSchedulingIgnoredDuringExecution: maybe(random, hardChance, () => oneOrTwo(random, term)),
    preferredDuringSchedulingIgnoredDuringExecution: maybe(random, 0.3, () =>
      oneOrTwo(random, () => ({ weight: 1 + random.below(100), podAffinityTerm: term() })),
    ),
  };
}

function spreadConstraints(random) {
  return some(random, [HOSTNAME, ZONE, 'rack'], 0.4).map((topologyKey) => {
    const hard = random.chance(0.5);
    return {
      topologyKey,
      maxSkew: 1 + random.below(3),
      whenUnsatisfiable: hard ? 'DoNotSchedule' : 'ScheduleAnyway',
      labelSelector: podSelector(random),
      minDomains: hard ? maybe(random, 0.2, () => 4) : undefined,
      nodeAffinityPolicy: random.pick([undefined, 'Ignore']),
      nodeTaintsPolicy: random.pick([undefined, 'Honor']),
    };
  });
}

/** Options for `pod` or for a gang's `each`. */
export function randomTemplate(random, theme, nodeNames) {
  const nodeRules = has(theme, 'node rules') || theme === 'spread';
  const container = (index) => ({
    name: `c${index}`,
    image: random.pick(Object.keys(IMAGES)),
    ports: maybe(random, has(theme, 'node rules') ? 0.15 : 0, () => [
      {
        containerPort: 1,
        hostPort: 80 + index,
        protocol: random.pick(['TCP', 'TCP', 'UDP']),
        hostIP: random.pick([undefined, '127.0.0.1', '127.0.0.2']),
      },
    ]),
    resources: {
      requests: {
        cpu: random.pick([undefined, '0', '100m', '333m', '1', '2', '5']),
        memory: random.pick([undefined, '0', '100M', '1Gi', '3Gi']),
        [GPU]: random.pick([undefined, undefined, undefined, '1', '2']),
        'ephemeral-storage': maybe(random, 0.15, () => '30Gi'),
        ...(has(theme, 'widgets') && Object.fromEntries(some(random, WIDGETS, 0.04).map((name) => [name, '1']))),
        ...(has(theme, 'huge') && random.chance(0.4) && { 'example.com/huge': random.pick(['1', ...HUGE]) }),
      },
    },
  });
  const toleration = () =>
    random.pick([
      { operator: 'Exists' },
      { operator: 'Exists', effect: 'NoSchedule' },
      { key: `taint-${random.below(4)}`, operator: 'Exists' },
      { key: `taint-${random.below(4)}`, value: 'yes' },
    ]);
  const spec = {
    containers: oneOrTwo(random, container),
    tolerations: maybe(random, nodeRules ? 0.4 : 0, () => oneOrTwo(random, toleration)),
    nodeSelector: maybe(random, nodeRules ? 0.15 : 0, () => ({ disk: 'ssd' })),
    topologySpreadConstraints: maybe(random, has(theme, 'spread') ? 0.6 : 0, () => spreadConstraints(random)),
    affinity: {
      nodeAffinity: maybe(random, nodeRules ? 0.4 : 0, () => nodeAffinity(random, nodeNames)),
      podAffinity: maybe(random, has(theme, 'pod affinity') ? 0.5 : 0, () => podTerms(random, 0.3)),
      podAntiAffinity: maybe(random, has(theme, 'pod affinity') ? 0.5 : 0, () => podTerms(random, 0.15)),
    },
  };
  const related = has(theme, 'spread') || has(theme, 'pod affinity');
  return {
    namespace: random.pick(['default', 'default', 'other']),
    labels: { app: related ? random.pick(APPS) : 'plain' },
    spec: JSON.parse(JSON.stringify(spec)),
  };
}

export function randomProfile(random) {
  if (random.chance(0.25)) return plainProfile();
  const resources = ['cpu', 'memory', ...some(random, [GPU, 'ephemeral-storage', WIDGETS[0]], 0.4)];
  const soft = { hard: false, minDomains: 1, honorsAffinity: true, honorsTaints: false };
  return plainProfile({
    strategy: {
      type: random.pick(['LeastAllocated', 'MostAllocated', 'RequestedToCapacityRatio']),
      resources: resources.map((name) => ({ name, weight: 1 + random.below(5) })),
      shape: [random.below(20), 30 + random.below(30), 80 + random.below(21)].map((utilization) => ({
        utilization,
        score: random.below(11),
      })),
    },
    weights: Object.fromEntries(
      Object.entries(defaultProfile().weights).map(([name, usual]) => [name, random.pick([usual, usual, 0, 7])]),
    ),
    filters: new Set(FILTERS.filter((name) => name === 'SchedulingGates' || random.chance(0.96))),
    balancedResources: random.pick([['cpu', 'memory'], resources, ['memory', GPU]]),
    ignoredResources: some(random, [GPU], 0.1),
    ignoredResourceGroups: some(random, ['example.com'], 0.1),
    addedAffinity: maybe(random, 0.15, () => parseNodeAffinity(JSON.parse(JSON.stringify(nodeAffinity(random, []))))),
    defaultSpread: random.pick(['System', 'System', [{ ...soft, topologyKey: 'rack', maxSkew: 2 }]]),
    hardPodAffinityWeight: random.pick([0, 1, 50]),
    ignorePreferredTermsOfExistingPods: random.chance(0.2),
  });
}
