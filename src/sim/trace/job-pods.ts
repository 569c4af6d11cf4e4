// The pods that stand for a trace's jobs on one cluster.
import type { ApiObject } from '../../model/kinds.js';
import { isUsable, parseNode, PASSING_TAINT } from '../../model/node.js';
import { GPU, inUnits, isAccelerator } from '../../model/quantity.js';
import { quote } from '../../model/raw.js';
import type { Node } from '../../model/types.js';
import type { EmbeddedCluster } from '../cluster.js';
import { timestamp } from '../objects.js';
import { QUEUE_KINDS } from '../usage.js';
import type { TraceJob } from './csv.js';

type Marks = Partial<ApiObject['metadata']>;

const GANG = 'gang.scheduling.koordinator.sh';
const MARKS: Readonly<Record<(typeof QUEUE_KINDS)[number], (queue: ApiObject['metadata']) => Marks>> = {
  volcanoQueue: ({ name }) => ({ annotations: { 'scheduling.volcano.sh/queue-name': name } }),
  kaiQueue: ({ name }) => ({ labels: { 'kai.scheduler/queue': name } }),
  elasticQuota: ({ namespace }) => ({ namespace }),
  koordinatorQuota: ({ name }) => ({ labels: { 'quota.scheduling.koordinator.sh/name': name } }),
};

export class JobPods {
  /** The resource that `gpus` stands for, and how much of it the cluster has. */
  readonly resource: string;
  readonly total: number;
  /** How much each node that can take pods has, the largest first. */
  readonly #sizes: readonly number[];
  readonly #spec: object;
  readonly #queues = new Map<string | undefined, Marks>();

  /** A cluster with no queues gets one of equal weight for each that the trace names. */
  constructor(cluster: EmbeddedCluster, jobs: readonly TraceJob[], schedulerName: string) {
    const nodes = cluster.objects('node').map((node) => parseNode(node));
    this.resource = gpuResourceOf(nodes);
    const sizes = nodes.map(({ allocatable }) => inUnits(this.resource, allocatable.get(this.resource) ?? 0n));
    this.total = sizes.reduce((sum, size) => sum + size, 0);
    this.#sizes = sizes.filter((size, at) => size > 0 && isUsable(nodes[at]!)).sort((a, b) => b - a);
    const keys = new Set(
      nodes.flatMap(({ taints }) => taints.flatMap(({ key }) => (PASSING_TAINT.test(key) ? [] : key))),
    );
    const tolerations = [...keys].map((key) => ({ key, operator: 'Exists' }));
    this.#spec = { schedulerName, restartPolicy: 'Never', terminationGracePeriodSeconds: 0, tolerations };
    const hasQueues = QUEUE_KINDS.some((kind) => cluster.objects(kind).length > 0);
    for (const { job, queue: name } of jobs) {
      if (name === undefined || this.#queues.has(name)) continue;
      if (!hasQueues) {
        cluster.setServed('volcanoQueue', true);
        cluster.apply({ apiVersion: 'scheduling.volcano.sh/v1beta1', kind: 'Queue', metadata: { name }, spec: {} });
      }
      const [marks] = QUEUE_KINDS.flatMap((kind) =>
        cluster.objects(kind).flatMap(({ metadata }) => (metadata.name === name ? MARKS[kind](metadata) : [])),
      );
      if (!marks && name !== 'default')
        throw new Error(`job ${quote(job)} is in the queue ${quote(name)}, which the cluster lacks`);
      this.#queues.set(name, marks ?? {});
    }
  }

  /** A gang takes the largest nodes of which there are enough. Undefined if there are none. */
  podsOf(job: TraceJob, gang: string, createdAt: number): ApiObject[] | undefined {
    const { gpus, limit_s, priority = 0 } = job;
    const perNode = this.#sizes.find((size, larger) => size * (larger + 1) >= gpus);
    if (perNode === undefined) return undefined;
    const count = Math.max(1, Math.ceil(gpus / perNode));
    const requests = { [this.resource]: String(Math.min(gpus, perNode)) };
    const containers = [{ name: 'job', image: 'job', resources: { requests, limits: requests } }];
    const spec = { ...this.#spec, containers, priority, ...(limit_s && { activeDeadlineSeconds: Math.ceil(limit_s) }) };
    const marks = this.#queues.get(job.queue);
    const annotations = { ...marks?.annotations, [`${GANG}/name`]: gang, [`${GANG}/min-available`]: String(count) };
    const metadata = { namespace: 'replay', ...marks, annotations, creationTimestamp: timestamp(createdAt) };
    return Array.from({ length: count }, (_, index) => ({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...metadata, name: `${gang}-${index}` },
      spec,
    }));
  }
}

/** Of the extended resources, one that is named as a GPU, or else the first. */
function gpuResourceOf(nodes: readonly Node[]): string {
  const offered = nodes.flatMap(({ allocatable }) =>
    [...allocatable].flatMap(([name, amount]) => (amount > 0n ? name : [])),
  );
  const names = [...new Set(offered)].filter(isAccelerator).sort();
  const name = names.find((one) => one === GPU) ?? names.find((one) => one.endsWith('/gpu')) ?? names[0];
  if (!name) throw new Error('no node of the cluster has GPUs, or any other extended resource');
  return name;
}
