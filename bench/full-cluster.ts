// A GPU cluster with no room left and a deep backlog, for the benchmarks and the load test.
import type { ApiObject } from '../dist/model/kinds.js';
import { gang, GPU, object } from '../test/support/objects.js';
import type { Random } from '../test/support/random.js';
import { gpuNode, RACK, times } from './workloads.js';

const QUEUES = 20;
/** Pods, and GPUs for each. */
const SIZES = [
  [1, 1],
  [1, 1],
  [1, 2],
  [1, 4],
  [2, 4],
  [1, 8],
  [1, 8],
  [2, 8],
  [2, 8],
  [4, 8],
  [4, 8],
  [8, 8],
  [16, 8],
] as const;
const PRIORITIES = { low: 10, mid: 50, high: 90 };

export interface Job {
  readonly name: string;
  readonly group: ApiObject;
  readonly pods: readonly ApiObject[];
}

/** Twenty Volcano queues, each running at the share that it deserves. A fifth of the larger jobs that wait need one rack. */
export class FullCluster {
  readonly fixtures: ApiObject[];
  readonly running: Job[] = [];
  #made = 0;

  constructor(
    nodes: number,
    private readonly random: Random,
  ) {
    const deserved = { [GPU]: `${Math.floor((nodes * 8) / QUEUES)}` };
    this.fixtures = [
      ...Object.entries(PRIORITIES).map(([name, value]) => ({ ...object('priorityClass', name), value })),
      ...times(QUEUES, (index) => object('volcanoQueue', `q${index}`, { spec: { deserved } })),
      ...times(nodes, (index) => gpuNode(`node-${index}`, index, { cpu: 128, memory: '1024Gi' })),
    ];
    for (let at = 0; at < nodes;) {
      const [size, gpu] = random.pick(SIZES);
      const queue = Math.floor((at * QUEUES) / nodes);
      const taken = gpu < 8 ? 1 : size;
      if (at + taken > Math.ceil(((queue + 1) * nodes) / QUEUES)) continue;
      const nodeOf = (index: number): string => `node-${at + (index % taken)}`;
      for (let used = 0; used < 8 * taken; used += size * gpu)
        this.running.push(this.#job(size, gpu, random.pick(['mid', 'high']), queue, nodeOf));
      at += taken;
    }
  }

  arrival(): Job {
    const { random } = this;
    const [size, gpu] = random.pick(SIZES);
    return this.#job(size, gpu, random.pick(['low', 'mid']), random.below(QUEUES));
  }

  /** Takes one of the jobs that ran at the start. */
  nextToEnd(): Job {
    return this.running.splice(this.random.below(this.running.length), 1)[0]!;
  }

  #job(
    size: number,
    gpu: number,
    priorityClassName: keyof typeof PRIORITIES,
    queue: number,
    nodeOf?: (index: number) => string,
  ): Job {
    const { random } = this;
    const name = `job-${this.#made++}`;
    const inOneRack = !nodeOf && size > 1 && random.chance(0.2);
    const each = {
      gpu,
      cpu: gpu * random.pick([4, 8, 12]),
      memory: `${gpu * random.pick([32, 64, 96])}Gi`,
      ...(inOneRack && { annotations: { 'kueue.x-k8s.io/podset-required-topology': RACK } }),
      spec: { restartPolicy: 'Never', priorityClassName },
    };
    const job = gang(name, 0, {
      dialect: 'volcano',
      minimum: size,
      each,
      group: { spec: { queue: `q${queue}`, priorityClassName } },
    });
    return {
      name,
      group: job.group!,
      pods: times(size, (index) => job.member(index, nodeOf && { spec: { nodeName: nodeOf(index) } })),
    };
  }
}
