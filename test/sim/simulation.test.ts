import { expect, test } from 'vitest';
import { simulate } from '../../src/index.js';
import { defaultSettings } from '../../src/model/settings.js';

const node = (name: string, cpu: number) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name },
  status: { capacity: { cpu, pods: 110 } },
});
const pod = (name: string, cpu: number, spec = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, ...metadata },
  spec: { containers: [{ name: 'c', resources: { requests: { cpu } } }], ...spec },
});

test('the older pod of a dump gets the room that running pods leave', async () => {
  const report = await simulate({
    objects: [
      node('n', 4),
      pod('running', 1, { nodeName: 'n' }),
      { ...pod('done', 4, { nodeName: 'n' }), status: { phase: 'Succeeded' } },
      pod('a-young', 2, {}, { creationTimestamp: '2024-02-01T00:00:00Z' }),
      pod('z-old', 2, { schedulerName: 'other' }, { creationTimestamp: '2024-01-01T00:00:00Z' }),
    ],
  });
  expect(report).toMatchObject({
    alreadyBound: 1,
    placements: [{ name: 'z-old', node: 'n' }],
    waits: [{ name: 'a-young', reason: 'Unschedulable', message: expect.stringContaining('Insufficient cpu') }],
    resources: [{ name: 'cpu', used: '3', waiting: '2', allocatable: '4', percent: 75 }, { name: 'pods' }],
  });
});

test('a victim leaves, whatever its grace and finalizers, and the preemptor starts', async () => {
  const victim = pod('low', 4, { nodeName: 'n', terminationGracePeriodSeconds: 3600 }, { finalizers: ['tracking'] });
  expect(await simulate({ objects: [node('n', 4), victim, pod('high', 4, { priority: 9 })] })).toMatchObject({
    placements: [{ name: 'high', node: 'n' }],
    evictions: [{ name: 'low', node: 'n' }],
    waits: [],
  });
});

test('a quota caps its namespace, and its use is reported', async () => {
  const spec = { min: { cpu: 3 }, max: { cpu: 3, memory: '1Gi' } };
  const quota = { apiVersion: 'scheduling.x-k8s.io/v1alpha1', kind: 'ElasticQuota', metadata: { name: 'q' }, spec };
  expect(await simulate({ objects: [node('n', 8), quota, pod('a', 2), pod('b', 2)] })).toMatchObject({
    waits: [{ name: 'b', reason: 'WaitingForQueue' }],
    queues: [{ name: 'default/q', resources: [{ name: 'cpu', used: '2', waiting: '2', cap: '3' }, { cap: '1Gi' }] }],
  });
});

test('a gang starts from a dump that lacks its queue', async () => {
  const member = (name: string) =>
    pod(name, 1, { schedulerName: 'volcano' }, { annotations: { 'scheduling.k8s.io/group-name': 'g' } });
  const spec = { minMember: 2, queue: 'team' };
  const group = { apiVersion: 'scheduling.volcano.sh/v1beta1', kind: 'PodGroup', metadata: { name: 'g' }, spec };
  expect(await simulate({ objects: [node('n', 8), group, member('a'), member('b')] })).toMatchObject({
    placements: [{ gang: 'g' }, { gang: 'g' }],
    notes: [expect.stringContaining('volcanoQueue/team')],
  });
});

test('pods that the scheduler leaves alone have a reason too', async () => {
  const objects = [
    node('n', 8),
    pod('a', 1, { schedulingGates: [{ name: 'g' }] }),
    pod('b', 1, { schedulerName: 'x' }),
  ];
  const { waits } = await simulate({ objects, settings: defaultSettings() });
  expect(waits.map(({ reason }) => reason)).toEqual(['SchedulingGated', 'OtherScheduler']);
});
