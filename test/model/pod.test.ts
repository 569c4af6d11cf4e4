import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';
import { isFinished, isLive, parsePod } from '../../src/model/pod.js';
import { gang, HOSTNAME, pod, type SizedOptions } from '../support/objects.js';

const parse = (options: SizedOptions = {}) => parsePod(pod('p', options));
const required = (...terms: object[]) => ({ requiredDuringSchedulingIgnoredDuringExecution: terms });
const apart = (term: object) => ({ affinity: { podAntiAffinity: required({ topologyKey: HOSTNAME, ...term }) } });

test('a bare manifest gets the defaults of the API server', () => {
  expect(parsePod({ metadata: { name: 'p' } })).toMatchObject({
    namespace: 'default',
    schedulerName: 'default-scheduler',
    priority: 0,
    phase: 'Pending',
    mayPreempt: true,
    preemptible: true,
    canEnd: false,
    gated: false,
    membership: undefined,
    problem: undefined,
  });
});

test('metadata, spec and status are read', () => {
  const parsed = parse({
    creationTimestamp: '1970-01-01T00:00:02Z',
    ownerReferences: [
      { apiVersion: 'v1', kind: 'ConfigMap', name: 'c', uid: '1' },
      { apiVersion: 'batch/v1', kind: 'Job', name: 'j', uid: '2', controller: true },
    ],
    spec: { priority: -5, preemptionPolicy: 'Never', restartPolicy: 'OnFailure', schedulingGates: [{ name: 'g' }] },
    status: {
      startTime: '1970-01-01T00:00:03Z',
      nominatedNodeName: 'n',
      conditions: [
        { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'full' },
        { type: 'DisruptionTarget', status: 'True', reason: 'PreemptionByScheduler' },
      ],
    },
  });
  expect(parsed).toMatchObject({
    createdAt: 2000,
    startedAt: 3000,
    controller: { kind: 'Job', name: 'j', uid: '2' },
    priority: -5,
    mayPreempt: false,
    canEnd: true,
    gated: true,
    nominatedNodeName: 'n',
    unscheduled: { reason: 'Unschedulable', message: 'full' },
    disruption: { reason: 'PreemptionByScheduler' },
  });
});

test.each([
  [{}, false, false],
  [{ spec: { nodeName: 'n' } }, true, false],
  [{ spec: { nodeName: 'n' }, deletionTimestamp: '2030-01-01T00:00:00Z' }, false, false],
  [{ spec: { nodeName: 'n' }, status: { phase: 'Unknown' } }, true, false],
  [{ spec: { nodeName: 'n' }, status: { phase: 'Failed' } }, false, true],
])('%j: live %s, finished %s', (options, wantLive, wantFinished) => {
  expect([isLive(parse(options)), isFinished(parse(options))]).toEqual([wantLive, wantFinished]);
});

describe('sharing', () => {
  test('the members of a gang share their parts', () => {
    const [a, b] = gang('job', 2, { dialect: 'yunikorn', each: { cpu: 1 } }).pods.map((one) => parsePod(one));
    for (const part of ['shape', 'labels', 'membership', 'volumes'] as const) expect(a![part]).toBe(b![part]);
  });

  test('a shape is one object however it is spelled', () => {
    const one = parse({ cpu: '1', spec: { nodeSelector: { a: '1', b: '2' } } });
    const other = parse({ cpu: '1000m', namespace: 'other', spec: { nodeSelector: { b: '2', a: '1' } } });
    expect(other.shape).toBe(one.shape);
  });

  test('each field that affects placement makes its own shape', () => {
    const variants: SizedOptions[] = [
      {},
      { cpu: 1 },
      { spec: { overhead: { cpu: 2 } } },
      { spec: { resources: { requests: { cpu: 3 } } } },
      { spec: { nodeSelector: { a: '1' } } },
      { spec: { tolerations: [{ key: 'a' }] } },
      { spec: { tolerations: [{ key: 'a', effect: 'NoSchedule' }] } },
      { spec: { initContainers: [{ image: 'setup' }] } },
      { spec: { containers: [{ ports: [{ containerPort: 80 }] }] } },
      { spec: { containers: [{ ports: [{ containerPort: 80 }] }], hostNetwork: true } },
      { spec: apart({ labelSelector: {} }) },
      { spec: apart({ labelSelector: {} }), namespace: 'other' },
      { spec: apart({ labelSelector: {}, matchLabelKeys: ['rev'] }), labels: { rev: '1' } },
      { spec: apart({ labelSelector: {}, matchLabelKeys: ['rev'] }), labels: { rev: '2' } },
      { spec: { topologySpreadConstraints: [{ topologyKey: HOSTNAME }] } },
    ];
    expect(new Set(variants.map((options) => parse(options).shape)).size).toBe(variants.length);
  });

  test('a resize is followed through the spec and then the status', () => {
    const version = (generation: number, cpu: number, held: number) =>
      pod('p', {
        generation,
        cpu,
        spec: { nodeName: 'n' },
        status: { containerStatuses: [{ name: 'main', resources: { requests: { cpu: held } } }] },
      });
    let parsed = parse({ generation: 1, cpu: 4 });
    const charged = [version(1, 4, 4), version(2, 1, 4), version(2, 1, 1), version(3, 2, 1)].map((object) =>
      (parsed = parsePod(object, parsed)).shape.requests.get('cpu'),
    );
    expect(charged).toEqual([4000n, 4000n, 1000n, 2000n]);
  });

  test('a changed spec is noticed where the server sets no generation', () => {
    const changed = parsePod(pod('p', { spec: { nodeSelector: { a: '1' } } }), parse());
    expect(changed.shape.nodeSelector).toHaveLength(1);
  });

  test('changed labels are noticed', () => {
    const before = parse({ labels: { a: '1', b: '2' } });
    expect(parsePod(pod('p', { labels: { a: '1' } }), before).labels).toEqual(new Map([['a', '1']]));
  });

  test('a shape that no pod has is let go, and one in use is kept', async () => {
    setFlagsFromString('--expose-gc');
    const gone = new WeakRef(parse({ cpu: '7777m' }).shape);
    const kept = parse({ cpu: '8888m' }).shape;
    for (let memory = 1; memory <= 1100; memory++) parse({ memory });
    await nextTurn();
    runInNewContext('gc')();
    expect(gone.deref()).toBeUndefined();
    expect(parse({ cpu: '8888m' }).shape).toBe(kept);
  });
});

describe('rules', () => {
  test('label keys are folded in once, whether or not the server has done it', () => {
    const keys = { matchLabelKeys: ['rev', 'absent'], mismatchLabelKeys: ['tenant'] };
    const labels = { rev: '7', tenant: 'a' };
    const matchExpressions = [
      { key: 'rev', operator: 'In', values: ['7'] },
      { key: 'tenant', operator: 'NotIn', values: ['a'] },
    ];
    const offline = parse({ labels, spec: apart({ labelSelector: {}, ...keys }) });
    expect(offline.shape.podAffinity.apart[0]!.pods.selector).toEqual(matchExpressions);
    expect(parse({ labels, spec: apart({ labelSelector: { matchExpressions }, ...keys }) }).shape).toBe(offline.shape);
  });

  test.each([
    [{}, ['default'], undefined],
    [{ namespaces: ['b', 'a'] }, ['a', 'b'], undefined],
    [{ namespaceSelector: {} }, [], []],
  ])('the term %j looks in %j and %j', (term, namespaces, namespaceSelector) => {
    expect(parse({ spec: apart(term) }).shape.podAffinity.apart[0]!.pods).toMatchObject({
      namespaces,
      namespaceSelector,
    });
  });

  test('preferred anti-affinity has a negative weight', () => {
    const side = {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 5, podAffinityTerm: { topologyKey: 'k' } }],
    };
    const { preferred } = parse({ spec: { affinity: { podAffinity: side, podAntiAffinity: side } } }).shape.podAffinity;
    expect(preferred.map(({ weight }) => weight)).toEqual([5, -5]);
  });

  test('a spread rule has defaults, and an empty selector counts no pods', () => {
    const constraint = { topologyKey: 'k', maxSkew: 2, whenUnsatisfiable: 'DoNotSchedule', labelSelector: {} };
    expect(parse({ spec: { topologySpreadConstraints: [constraint] } }).shape.spread).toMatchObject([
      {
        maxSkew: 2,
        hard: true,
        minDomains: 1,
        honorsAffinity: true,
        honorsTaints: false,
        pods: { selector: undefined },
      },
    ]);
  });

  test('ports come from containers and sidecars, and images from all', () => {
    const { ports, images } = parse({
      spec: {
        initContainers: [
          { image: 'host:5000/init', ports: [{ hostPort: 1 }] },
          { image: 'proxy:2', restartPolicy: 'Always', ports: [{ hostPort: 2, protocol: 'UDP', hostIP: '10.0.0.1' }] },
        ],
        containers: [{ image: 'app', ports: [{ hostPort: 3 }, { containerPort: 4 }] }],
      },
    }).shape;
    expect(ports).toEqual([
      { protocol: 'UDP', port: 2, ip: '10.0.0.1' },
      { protocol: 'TCP', port: 3, ip: '0.0.0.0' },
    ]);
    expect(images).toEqual(['host:5000/init:latest', 'proxy:2', 'app:latest']);
  });
});

test('volumes and device claims are read', () => {
  const parsed = parse({
    spec: {
      volumes: [
        { name: 'a', persistentVolumeClaim: { claimName: 'data' } },
        { name: 'b', ephemeral: {} },
        { name: 'c', emptyDir: {} },
        { name: 'd', awsElasticBlockStore: { volumeID: 'v', readOnly: true } },
        { name: 'e', rbd: { monitors: ['m1', 'm2'], image: 'i', readOnly: true } },
      ],
      resourceClaims: [
        { name: 'named', resourceClaimName: 'shared' },
        ...['made', 'unmade', 'needless'].map((name) => ({ name, resourceClaimTemplateName: 't' })),
      ],
    },
    status: { resourceClaimStatuses: [{ name: 'made', resourceClaimName: 'p-made' }, { name: 'needless' }] },
  });
  expect(parsed.volumes).toEqual([
    { type: 'claim', claimName: 'data', ephemeral: false },
    { type: 'claim', claimName: 'p-b', ephemeral: true },
    { type: 'disk', id: 'ebs/v', shareable: false, csiDriver: 'ebs.csi.aws.com' },
    { type: 'disk', id: 'rbd/m1/rbd/i', shareable: true },
    { type: 'disk', id: 'rbd/m2/rbd/i', shareable: true },
  ]);
  expect(parsed.deviceClaims).toEqual([
    { name: 'named', claimName: 'shared', template: undefined },
    { name: 'made', claimName: 'p-made', template: 't' },
    { name: 'unmade', claimName: undefined, template: 't' },
  ]);
});

const like = { matchExpressions: [{ key: 'k', operator: 'Like' }] };
test.each<[SizedOptions, RegExp]>([
  [{ cpu: 'lots' }, /"cpu".*"lots"/],
  [{ resources: { 'volcano.sh/gpu-memory': 1 } }, /gpu-memory.*older GPU-sharing plugin/],
  [{ spec: { workloadRef: { name: 'w' } } }, /workloadRef.*"w"/],
  [{ spec: apart({ labelSelector: like }) }, /labelSelector.*Like/],
  [
    {
      spec: {
        affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [like] } } },
      },
    },
    /operator "Like"/,
  ],
  [{ annotations: { 'gpu-fraction': '0.5' } }, /gpu-fraction is "0.5"/],
  [{ annotations: { 'kueue.x-k8s.io/podset-slice-required-topology': 'rack' } }, /slice.*"rack"/],
  [{ annotations: { 'pod-group-name': 'a\nb' } }, /gang name "a\\nb"/],
  [{ annotations: { 'volcano.sh/queue-name': 'q'.repeat(9999) } }, /queue name "q{80}…" .* 253/],
])('a pod that cannot be judged says why (%#)', (options, want) => expect(parse(options).problem).toMatch(want));
