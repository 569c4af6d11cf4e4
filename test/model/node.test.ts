import { expect, test } from 'vitest';
import { parseNode, sameNode } from '../../src/model/node.js';
import { type SizedOptions, node } from '../support/objects.js';

test('a node is read', () => {
  const images = [{ names: ['app:1', 'app@sha256:0'], sizeBytes: 7 }];
  const spec = { unschedulable: true, taints: [{ key: 'k', effect: 'NoSchedule' }] };
  expect(parseNode(node('n', { cpu: '1500m', memory: 'broken', spec, status: { images } }))).toMatchObject({
    allocatable: new Map(Object.entries({ cpu: 1500n, pods: 110n })),
    taints: [{ key: 'k', value: '', effect: 'NoSchedule' }],
    unschedulable: true,
    images: new Map(Object.entries({ 'app:1': 7, 'app@sha256:0': 7 })),
  });
});

test.each<[SizedOptions, boolean]>([
  [{ resourceVersion: '9', annotations: { a: 'b' }, status: { conditions: [{ type: 'Ready' }] } }, true],
  [{ cpu: '8000m' }, true],
  [{ uid: 'another' }, false],
  [{ cpu: 9 }, false],
  [{ gpu: 1 }, false],
  [{ labels: { a: 'b' } }, false],
  [{ spec: { unschedulable: true } }, false],
  [{ spec: { taints: [{ key: 'k' }] } }, false],
  [{ status: { images: [{ names: ['app:1'], sizeBytes: 1 }] } }, true],
])('after %j, same is %s', (options, want) => {
  expect(sameNode(parseNode(node('n')), parseNode(node('n', options)))).toBe(want);
});
