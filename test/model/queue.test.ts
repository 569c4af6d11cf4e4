import { expect, test } from 'vitest';
import { parsePriorityClass } from '../../src/model/priority-class.js';
import { parseQueue, type QueueKind } from '../../src/model/queue.js';
import { GPU, object, type ObjectOptions } from '../support/objects.js';

const amounts = (values: Record<string, bigint> = {}) => new Map(Object.entries(values));

test.each<[QueueKind, ObjectOptions, object]>([
  [
    'volcanoQueue',
    {},
    { id: 'volcanoQueue/q', weight: 1, cap: amounts(), open: true, reclaimable: true, problem: undefined },
  ],
  ['volcanoQueue', { spec: { parent: 'root' }, status: { state: 'Closing' } }, { parent: undefined, open: false }],
  [
    'volcanoQueue',
    {
      spec: {
        parent: 'lab',
        weight: 3,
        reclaimable: false,
        capability: { [GPU]: 0 },
        guarantee: { resource: { cpu: 2 } },
      },
    },
    {
      parent: 'volcanoQueue/lab',
      weight: 3,
      reclaimable: false,
      cap: amounts({ [GPU]: 0n }),
      guarantee: amounts({ cpu: 2000n }),
    },
  ],
  ['volcanoQueue', { spec: { deserved: { cpu: 'x' } } }, { problem: expect.stringMatching(/spec.deserved is "x"/) }],
  [
    'volcanoQueue',
    { spec: { affinity: { nodeGroupAffinity: { requiredDuringSchedulingIgnoredDuringExecution: 'a' } } } },
    { problem: expect.stringMatching(/must be a list of node groups/) },
  ],
  [
    'volcanoQueue',
    { spec: { affinity: { nodeGroupAffinity: { preferredDuringSchedulingIgnoredDuringExecution: ['a'] } } } },
    { problem: undefined },
  ],
  ['kaiQueue', {}, { priority: 100, weight: 0, deserved: amounts(), cap: amounts({ [GPU]: 0n, cpu: 0n, memory: 0n }) }],
  [
    'kaiQueue',
    {
      spec: {
        parentQueue: 'lab',
        resources: {
          gpu: { quota: 1, limit: 2.5, overQuotaWeight: 2 },
          cpu: { quota: 500, limit: -1 },
          memory: { limit: 1.5 },
        },
      },
    },
    {
      parent: 'kaiQueue/lab',
      weight: 2,
      deserved: amounts({ [GPU]: 1000n, cpu: 500n }),
      cap: amounts({ [GPU]: 2500n, memory: 1_500_000n }),
    },
  ],
  ['kaiQueue', { spec: { resources: { gpu: { limit: -2 } } } }, { problem: expect.stringMatching(/gpu.limit is -2/) }],
  ['elasticQuota', { namespace: 'ml' }, { id: 'elasticQuota/ml', name: 'ml/q', cap: amounts() }],
  [
    'elasticQuota',
    { spec: { min: { cpu: 1 }, max: { cpu: 3 } } },
    { deserved: amounts({ cpu: 1000n }), guarantee: amounts(), cap: amounts({ cpu: 3000n, memory: 0n }) },
  ],
])('%s %j', (kind, options, want) => expect(parseQueue(kind, object(kind, 'q', options))).toMatchObject(want));

test('a PriorityClass is read', () => {
  const written = { ...object('priorityClass', 'polite'), value: 7, globalDefault: true, preemptionPolicy: 'Never' };
  expect(parsePriorityClass(written)).toEqual({ name: 'polite', value: 7, globalDefault: true, mayPreempt: false });
});
