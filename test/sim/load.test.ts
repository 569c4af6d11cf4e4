import { describe, expect, test } from 'vitest';
import { runClaimController } from '../../src/sim/claim-controller.js';
import { VirtualClock } from '../../src/sim/clock.js';
import { EmbeddedCluster } from '../../src/sim/cluster.js';
import { addNodes } from '../../src/sim/input/added-nodes.js';
import { load } from '../../src/sim/input/load.js';
import { parseManifests } from '../../src/sim/input/manifests.js';
import { runVolumeController } from '../../src/sim/volume-controller.js';

const CONTAINERS = 'containers: [{name: c}]';
const workload = (kind: string, spec: string, rest = '') =>
  `{apiVersion: ${kind === 'Job' ? 'batch' : 'apps'}/v1, kind: ${kind}, metadata: {name: w}, spec: {template: {spec: {${CONTAINERS}}}, ${spec}}, ${rest}}`;
const pod = (metadata: string, spec = '') =>
  `{apiVersion: v1, kind: Pod, metadata: {${metadata}}, spec: {${CONTAINERS}, ${spec}}}`;

function loaded(...documents: string[]) {
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster(clock);
  const notes = load(cluster, parseManifests(`---\n${documents.join('\n---\n')}`, 'f'));
  return { clock, cluster, notes, podNames: cluster.objects('pod').map(({ metadata }) => metadata.name) };
}

describe('workloads', () => {
  test.each([
    {
      name: 'a Job runs no more than it has left',
      input: [workload('Job', 'parallelism: 5, completions: 3', 'status: {succeeded: 1}')],
      want: ['w-0', 'w-1'],
    },
    {
      name: 'a ReplicationController has pods',
      input: [workload('ReplicationController', 'replicas: 2').replace('apps/', '')],
      want: ['w-0', 'w-1'],
    },
    { name: 'a suspended Job has no pods', input: [workload('Job', 'suspend: true')], want: [] },
    {
      name: 'nor has a finished one',
      input: [workload('Job', '', "status: {conditions: [{type: Failed, status: 'True'}]}")],
      want: [],
    },
    {
      name: 'a StatefulSet starts at its first ordinal',
      input: [workload('StatefulSet', 'replicas: 2, ordinals: {start: 4}')],
      want: ['w-4', 'w-5'],
    },
    {
      name: 'namesakes each get their pods',
      input: [workload('Job', ''), workload('Deployment', '')],
      want: ['w-0', 'w-0-2'],
    },
    {
      name: 'a workload given twice counts once',
      input: [workload('Job', 'parallelism: 3'), workload('Job', '')],
      want: ['w-0'],
    },
    {
      name: "a dump holds a Job's pods",
      input: [workload('Job', ''), pod('name: p, ownerReferences: [{kind: Job, name: w}]')],
      want: ['p'],
    },
    {
      name: "a dump holds a Deployment's pods, without their ReplicaSet",
      input: [
        workload('Deployment', ''),
        pod('name: p, labels: {pod-template-hash: 5d}, ownerReferences: [{kind: ReplicaSet, name: w-5d}]'),
      ],
      want: ['p'],
    },
  ])('$name', ({ input, want }) => {
    expect(loaded(...input).podNames).toEqual(want);
  });

  test('too many pods are refused before any is made', () => {
    expect(() => loaded(workload('Deployment', 'replicas: 2000000000'))).toThrow(
      'f:2: Deployment w: workloads may expand to at most 1000000',
    );
  });
});

test('a PriorityClass may come later, or from a dumped pod, but must exist', () => {
  const { cluster } = loaded(
    pod('name: a', 'priorityClassName: later'),
    pod('name: b', 'priorityClassName: dumped'),
    pod('name: c', 'priorityClassName: dumped, priority: 7'),
    '{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: later}, value: "3"}',
  );
  expect(cluster.objects('pod')).toMatchObject([3, 7, 7].map((priority) => ({ spec: { priority } })));
  expect(() => loaded(pod('name: a', 'priorityClassName: none'))).toThrow(
    'f:2: Pod a: no PriorityClass with name none',
  );
});

test('an unknown kind is noted', () => {
  const { notes } = loaded('{apiVersion: v1, kind: Secret, metadata: {name: s}, spec: 1}');
  expect(notes).toEqual(['skipped 1 of kind Secret (v1), which tutti does not read']);
});

test('an added node is a healthy copy, with only the DaemonSet pods', () => {
  const { cluster } = loaded(
    `{apiVersion: v1, kind: Node, metadata: {name: n, uid: u, labels: {zone: a}}, status: {capacity: {cpu: '4'}},
      spec: {unschedulable: true, taints: [{key: gpu}, {key: node.kubernetes.io/unschedulable}]}}`,
    pod('name: agent, ownerReferences: [{kind: DaemonSet, name: d}]', 'nodeName: n'),
    pod('name: work', 'nodeName: n'),
  );
  expect(() => addNodes(cluster, { count: 1, like: 'm' })).toThrow('there is no node "m" to copy: the input has n');
  addNodes(cluster, { count: 1 });
  const copy = cluster.get({ kind: 'node', name: 'n-copy-1' });
  expect(copy).toMatchObject({
    metadata: { labels: { zone: 'a', 'kubernetes.io/hostname': 'n-copy-1' } },
    status: { allocatable: { cpu: '4' } },
  });
  expect(copy?.spec).toEqual({ taints: [{ key: 'gpu' }] });
  expect(cluster.objects('pod').slice(2)).toMatchObject([
    { metadata: { name: 'agent-copy-1' }, spec: { nodeName: 'n-copy-1' } },
  ]);
});

test('a volume is bound at once, or provisioned in the zone of the selected node', async () => {
  const size = 'resources: {requests: {storage: 2Gi}}';
  const { cluster, clock } = loaded(
    '{apiVersion: v1, kind: Node, metadata: {name: n, labels: {topology.kubernetes.io/zone: a}}}',
    '{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: late}, provisioner: x, volumeBindingMode: WaitForFirstConsumer}',
    ...[1, 9, 3].map(
      (gi) =>
        `{apiVersion: v1, kind: PersistentVolume, metadata: {name: v${gi}}, spec: {capacity: {storage: ${gi}Gi}}}`,
    ),
    `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: now}, spec: {${size}}}`,
    workload(
      'StatefulSet',
      `volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: late, ${size}}}]`,
    ),
  );
  runVolumeController(cluster);
  await clock.advance(0);
  expect(cluster.objects('volumeClaim')).toMatchObject([
    { spec: { volumeName: 'v3' } },
    { status: { phase: 'Pending' } },
  ]);
  cluster.patch(
    { kind: 'volumeClaim', name: 'data-w-0' },
    { metadata: { annotations: { 'volume.kubernetes.io/selected-node': 'n' } } },
  );
  await clock.advance(0);
  expect(cluster.objects('volume').at(-1)?.spec).toMatchObject({
    claimRef: { name: 'data-w-0' },
    nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [{ values: ['a'] }] }] } },
  });
});

test('a device claim is made from its template, and goes with its pod', async () => {
  const { cluster, clock } = loaded(
    '{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: t}, spec: {spec: {devices: {}}}}',
    pod('name: p', 'resourceClaims: [{name: gpu, resourceClaimTemplateName: t}]'),
  );
  runClaimController(cluster);
  await clock.advance(0);
  expect(cluster.objects('pod')[0]?.status).toMatchObject({
    resourceClaimStatuses: [{ name: 'gpu', resourceClaimName: 'p-gpu' }],
  });
  cluster.patch({ kind: 'resourceClaim', name: 'p-gpu' }, { metadata: { finalizers: ['protect'] } });
  cluster.delete({ kind: 'pod', name: 'p' });
  await clock.advance(0);
  expect(cluster.objects('resourceClaim')).toEqual([]);
});
