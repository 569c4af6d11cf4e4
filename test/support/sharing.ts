// Builders for the tests of queues and preemption.
import { GPU, gang, node, object, pod } from './objects.js';

export const gpus = (count) => ({ [GPU]: `${count}` });
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const gpuNodes = (count, gpu = 8) => times(count, (index) => node(`n${index}`, { gpu, cpu: 64 }));
export const queue = (name, spec = {}, status = undefined) => object('volcanoQueue', name, { spec, status });
export const quota = (namespace, spec) => object('elasticQuota', 'quota', { namespace, spec });

/** A lone pod, already running if it is given a node. */
export const lone = (name, priority, { nodeName, spec, ...size }) =>
  pod(name, { ...size, spec: { priority, ...(nodeName && { nodeName }), ...spec } });

/** A Volcano gang whose members take one GPU each unless told otherwise. */
export const job = (name, size, { queue = 'default', priority = 0, minimum = size, spec, ...each } = {}) =>
  gang(name, size, {
    dialect: 'volcano',
    minimum,
    group: { spec: { queue, ...spec } },
    each: { gpu: 1, ...each, spec: { priority } },
  });

/** A KAI queue that limits only GPUs. */
export function kaiQueue(name, gpu, spec = {}) {
  const amounts = (given = {}) => ({ quota: -1, limit: -1, overQuotaWeight: 1, ...given });
  return object('kaiQueue', name, {
    spec: { resources: { gpu: amounts(gpu), cpu: amounts(), memory: amounts() }, ...spec },
  });
}

export const kaiJob = (name, size, queue, spec = {}) =>
  gang(name, size, { dialect: 'kai', group: { spec: { queue, ...spec } }, each: { gpu: 1 } });

export const evicted = (world) => [...world.evicted].sort();
export const counts = (world, ...names) => names.map((name) => world.where(name).length);
export const drain = (world) => world.remove(...world.evicted).settle();
