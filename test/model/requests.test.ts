import { expect, test } from 'vitest';
import { featuresOf } from '../../src/model/features.js';
import { parsePod } from '../../src/model/pod.js';
import { pod } from '../support/objects.js';

const asking = (name: string, cpu: string, rest = {}) => ({ name, resources: { requests: { cpu } }, ...rest });
const sidecar = (name: string, cpu: string) => asking(name, cpu, { restartPolicy: 'Always' });
const infeasible = [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }];
const cpuUnder = (minor, spec, status) =>
  parsePod(pod('p', { spec, status }), undefined, featuresOf(minor)).shape.requests.get('cpu');

test.each([
  { name: 'containers add up', spec: { containers: [asking('a', '1'), asking('b', '2')] }, want: 3000n },
  { name: 'the sum is rounded once', spec: { containers: [asking('a', '500u'), asking('b', '500u')] }, want: 1n },
  { name: 'a zero is left out', spec: { containers: [asking('a', '0')] }, want: undefined },
  {
    name: 'a limit stands in for a request',
    spec: { containers: [{ resources: { limits: { cpu: 2 } } }] },
    want: 2000n,
  },
  {
    name: 'an init container runs beside earlier sidecars only',
    spec: { initContainers: [sidecar('s', '1'), asking('i', '8'), sidecar('t', '2')], containers: [asking('a', '1')] },
    want: 9000n,
  },
  {
    name: 'sidecars run beside the containers',
    spec: { initContainers: [asking('i', '2'), sidecar('s', '2')], containers: [asking('a', '1')] },
    want: 3000n,
  },
  {
    name: 'a pod-level request replaces the sum, and overhead is added',
    spec: { containers: [asking('a', '1')], resources: { requests: { cpu: '4' } }, overhead: { cpu: '250m' } },
    want: 4250n,
  },
  {
    name: 'a pod-level limit does not replace what containers ask',
    spec: { containers: [asking('a', '1')], resources: { limits: { cpu: '4' } } },
    want: 1000n,
  },
  {
    name: 'an init container counts at its old size until its resize is applied',
    spec: { initContainers: [asking('i', '1')], containers: [asking('a', '1')] },
    status: { initContainerStatuses: [asking('i', '7')] },
    want: 7000n,
  },
  {
    name: 'so does a pod-level request',
    spec: { containers: [asking('a', '1')], resources: { requests: { cpu: '2' } }, overhead: { cpu: '1' } },
    status: { resources: { requests: { cpu: '5' } }, allocatedResources: { cpu: '6' } },
    want: 7000n,
  },
  {
    name: 'a pod-level request that grows counts at once',
    spec: { resources: { requests: { cpu: '8' } } },
    status: { resources: { requests: { cpu: '2' } }, allocatedResources: { cpu: '2' } },
    want: 8000n,
  },
  {
    name: 'an infeasible pod-level resize is not charged',
    spec: { resources: { requests: { cpu: '64' } } },
    status: { resources: { requests: { cpu: '2' } }, conditions: infeasible },
    want: 2000n,
  },
  {
    name: 'cpu from a claim is added, as 1.36 writes it',
    spec: { containers: [asking('a', '1')] },
    status: { nodeAllocatableResourceClaimStatuses: [{ resources: { cpu: '4' } }] },
    want: 5000n,
  },
  {
    name: 'cpu from a claim is added, as 1.37 writes it',
    spec: { containers: [asking('a', '1')] },
    status: {
      nodeAllocatableResourceClaimStatuses: [
        { mapping: [{ name: 'cpu', quantity: '4' }] },
        { containers: ['a', 'b'], overhead: [{ name: 'cpu', perPod: '1', perContainer: '100m' }] },
      ],
    },
    want: 6200n,
  },
  {
    name: 'an infeasible resize is not charged',
    spec: { containers: [asking('a', '64')] },
    status: { containerStatuses: [asking('a', '2')], conditions: infeasible },
    want: 2000n,
  },
])('$name', ({ spec, status, want }) => {
  expect([cpuUnder(34, spec, status), cpuUnder(37, spec, status)]).toEqual([want, want]);
});

test.each([
  {
    name: 'two containers that swap sizes',
    spec: { containers: [asking('a', '1'), asking('b', '4')] },
    status: { containerStatuses: [asking('b', '1'), asking('a', '4')] },
    want: [8000n, 5000n],
  },
  {
    name: 'what is set aside for a container that has not started',
    spec: { containers: [asking('a', '1')] },
    status: { containerStatuses: [{ name: 'a', allocatedResources: { cpu: '4' } }] },
    want: [1000n, 4000n],
  },
  {
    name: 'a container with no status, in an infeasible resize',
    spec: { containers: [asking('a', '64'), asking('b', '1')] },
    status: { containerStatuses: [asking('a', '2')], conditions: infeasible },
    want: [3000n, 2000n],
  },
  {
    name: "the pod's own status beside its containers'",
    spec: { containers: [asking('a', '1')] },
    status: {
      containerStatuses: [asking('a', '6')],
      resources: { requests: { cpu: '2' } },
      allocatedResources: { cpu: '3' },
    },
    want: [6000n, 3000n],
  },
])('1.36 and 1.37 disagree on $name', ({ spec, status, want }) => {
  expect([cpuUnder(36, spec, status), cpuUnder(37, spec, status)]).toEqual(want);
});

test('a status that arrives with the bind changes the size', () => {
  const waiting = parsePod(pod('p', { cpu: 1, generation: 1 }));
  const status = { nodeAllocatableResourceClaimStatuses: [{ resources: { cpu: '4' } }] };
  const bound = parsePod(pod('p', { cpu: 1, generation: 1, spec: { nodeName: 'n' }, status }), waiting);
  expect(bound.shape.requests.get('cpu')).toBe(5000n);
});

test('the score pads an omitted request, but not a zero', () => {
  const { scored } = parsePod(pod('p', { spec: { containers: [asking('a', '0'), { name: 'b' }] } })).shape;
  const want = { cpu: 100n, memory: 400n << 20n };
  expect(scored).toEqual({ incoming: want, placed: want });
});

test('the score counts pod-level requests only once the pod is placed', () => {
  expect(parsePod(pod('p', { spec: { resources: { requests: { cpu: '2' } } } })).shape.scored).toEqual({
    incoming: { cpu: 100n, memory: 200n << 20n },
    placed: { cpu: 2000n, memory: 200n << 20n },
  });
});
