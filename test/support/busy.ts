// A small full cluster with a job in each state.
import { gang, GPU, node, object, pod } from './objects.js';

const VOLCANO = { schedulerName: 'volcano' };
const gpus = (count) => ({ [GPU]: `${count}` });
export const ownedBy = (apiVersion, kind, name) => ({
  ownerReferences: [{ apiVersion, kind, name, uid: name, controller: true }],
});

/** Its members take a whole node each, and those that are given one run there. */
export function teamJob(name, queue, minimum, nodeNames, { namespace = 'default', group = {}, each = {} } = {}) {
  const job = gang(name, 0, {
    dialect: 'volcano',
    namespace,
    minimum,
    group: { ...group, spec: { queue, ...group.spec } },
    each: { gpu: 8, ...each },
  });
  return [
    job.group,
    ...nodeNames.map((nodeName, at) => job.member(at, { spec: { ...VOLCANO, ...(nodeName && { nodeName }) } })),
  ];
}

export const busyCluster = () => [
  ...[0, 1, 2, 3, 4].map((at) => node(`gpu-${at}`, { gpu: 8, labels: { rack: `r${at >> 1}` } })),
  object('volcanoQueue', 'research', { spec: { deserved: gpus(24), capability: gpus(32) } }),
  object('volcanoQueue', 'product', { spec: { deserved: gpus(16) } }),
  ...teamJob('ranker', 'product', 3, ['gpu-0', 'gpu-1', 'gpu-2'], { namespace: 'shop' }),
  ...teamJob('limping', 'research', 2, ['gpu-3']),
  ...teamJob('bert-pg', 'research', 2, [undefined, undefined], {
    each: ownedBy('kubeflow.org/v1', 'PyTorchJob', 'bert'),
  }),
  ...teamJob('huge-1f3', 'research', 8, [], {
    group: { ...ownedBy('batch.volcano.sh/v1alpha1', 'Job', 'huge'), spec: { minResources: gpus(64) } },
  }),
  pod('held', {
    annotations: { 'scheduling.volcano.sh/queue-name': 'research' },
    spec: { ...VOLCANO, schedulingGates: [{ name: 'example.com/hold' }] },
  }),
];
