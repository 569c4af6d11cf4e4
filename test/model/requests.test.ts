import { expect, test } from 'vitest';
import { parsePod } from '../../src/model/pod.js';
import { pod } from '../support/objects.js';

const asking = (name: string, cpu: string, rest = {}) => ({ name, resources: { requests: { cpu } }, ...rest });
const sidecar = (name: string, cpu: string) => asking(name, cpu, { restartPolicy: 'Always' });
const infeasible = [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }];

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
    name: 'a resize charges the larger side of each container',
    spec: { containers: [asking('a', '1'), asking('b', '3')] },
    status: { containerStatuses: [asking('b', '1'), asking('a', '2', { allocatedResources: { cpu: '4' } })] },
    want: 7000n,
  },
  {
    name: 'an infeasible resize is not charged',
    spec: { containers: [asking('a', '64')] },
    status: { containerStatuses: [asking('a', '2')], conditions: infeasible },
    want: 2000n,
  },
  {
    name: 'a status without resources is ignored',
    spec: { containers: [asking('a', '1')] },
    status: { containerStatuses: [{ name: 'a', allocatedResources: { cpu: '4' } }] },
    want: 1000n,
  },
])('$name', ({ spec, status, want }) => {
  expect(parsePod(pod('p', { spec, status })).shape.requests.get('cpu')).toBe(want);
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
