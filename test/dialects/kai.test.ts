import { expect, test } from 'vitest';
import { parseQueue } from '../../src/model/queue.js';
import { object } from '../support/objects.js';
import { evicted, gpuNodes, lone } from '../support/sharing.js';
import { World } from '../support/world.js';

const kaiQueue = (name, { gpu = {}, cpu = {}, ...spec } = {}) => {
  const amounts = (given) => ({ quota: -1, limit: -1, overQuotaWeight: 1, ...given });
  const resources = { gpu: amounts({ quota: 0, ...gpu }), cpu: amounts(cpu), memory: amounts({}) };
  return object('kaiQueue', name, { spec: { resources, ...spec } });
};
const inQueue = (name, size = { gpu: 1 }) => ({ ...size, labels: { 'kai.scheduler/queue': name } });

test.each([
  { name: 'a plain pod', marks: { labels: { 'runai-gpu-group': 'g' } }, want: ['holder'] },
  { name: 'a reservation pod', marks: { namespace: 'kai-resource-reservation' }, want: [] },
  {
    name: 'a reservation pod in a namespace of another name',
    marks: { labels: { app: 'kai-resource-reservation', 'runai-gpu-group': 'g' } },
    want: [],
  },
])('with the only GPU held by $name, the victims are $want', async ({ marks, want }) => {
  const holder = lone('holder', 0, { gpu: 1, nodeName: 'n0', ...marks });
  const world = await new World(gpuNodes(1, 1), holder, lone('urgent', 1000, { gpu: 1 })).start();
  expect(evicted(world)).toEqual(want);
});

test.each([
  { name: 'is 0 if the GPUs have 0', gpu: { overQuotaWeight: 0 }, want: 0 },
  { name: 'is 0 if the GPUs have none', gpu: { overQuotaWeight: undefined }, want: 0 },
  { name: "is the cpu's if it may use no GPU", gpu: { limit: 0 }, want: 5 },
])("a queue's weight $name", ({ gpu, want }) => {
  expect(parseQueue('kaiQueue', kaiQueue('q', { gpu, cpu: { overQuotaWeight: 5 } })).weight).toBe(want);
});

test('a queue with children takes pods too', async () => {
  const queues = [kaiQueue('lab'), kaiQueue('team', { parentQueue: 'lab' })];
  const world = await new World(gpuNodes(1), queues, lone('p', 0, inQueue('lab'))).start();
  expect(world.where('p')).toEqual(['n0']);
});
