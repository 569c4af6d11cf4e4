// What a seed of the full profile stands for: a GPU cluster with no room left, and hundreds of units that wait.
import type { Random } from '../support/random.js';
import { drawRates, times } from './scenario.js';
import type { Job, Queue } from './types.js';

export const BURSTS = 10;
/** More than any cluster here has. */
export const UNCAPPED = 1000;
const ARRIVALS_PER_BURST = 2;
const GPUS = 8;
/** Pods, and GPUs for each. */
const SIZES = [...times(4, () => [1, 8]), [1, 1], [1, 2], [1, 4], [1, 4], [2, 4], [2, 8], [3, 8]];
const LARGE_SIZES = [
  [1, 8],
  [3, 8],
  [4, 8],
  [6, 4],
];

export function drawFullCluster(random: Random) {
  // The names say nothing of a node's zone or of what runs on it.
  const numbers = times(12 + random.below(7), (index: number) => index);
  const nodes = numbers.slice().map((index: number) => ({
    name: `node-${numbers.splice(random.below(numbers.length), 1)}`,
    room: { cpu: GPUS, gpu: GPUS, pods: 110 },
    zone: 'ab'[index % 2],
    tainted: false,
  }));
  const total = nodes.length * GPUS;
  const hasShares = random.chance(0.6);
  const queues: Queue[] = times(random.pick([1, 2, 3, 4]), (index: number) => ({
    name: `queue-${index}`,
    deserved: hasShares ? random.pick([undefined, 16, 32]) : undefined,
    sharesGpus: true,
    cap: index === 1 ? 40 : UNCAPPED,
  }));
  const draw = (name: string, sizes: number[][], more: Partial<Job>): Job => ({
    ...drawJob(random, name, random.pick(sizes)),
    queue: random.pick(queues),
    ...more,
  });

  const jobs: Job[] = [];
  for (let gpus = 0; gpus < total; gpus += jobs.at(-1)!.shapes.length * jobs.at(-1)!.shapes[0].asks.gpu)
    jobs.push(draw(`old${jobs.length}`, SIZES, { priority: 50, arrivesAt: 0, finite: random.chance(0.9) }));
  for (let count = 280 + random.below(60); count > 0; count--)
    jobs.push(draw(`job${count}`, SIZES, { arrivesAt: random.pick([10_000, 40_000, 100_000]) }));
  const arrivals = times(BURSTS * ARRIVALS_PER_BURST, (index: number) =>
    draw(`new${index}`, SIZES, { priority: random.pick([0, 50, 100]), burst: index % BURSTS }),
  );

  // Each of these outranks all else and evicts no one, so only a hold can get it its room.
  const own = { name: 'reserved', deserved: UNCAPPED, sharesGpus: true, cap: UNCAPPED };
  const large = times(BURSTS, (index: number) =>
    draw(`large${index}`, LARGE_SIZES, { priority: 1000, polite: true, queue: random.pick([queues[0], own]) }),
  );
  for (const job of large) job.minimum = job.shapes.length;
  jobs.push(...arrivals, ...large);
  for (const job of jobs) Object.assign(job, { firstMinimum: job.minimum, firstSize: job.shapes.length });

  const limits = random.chance(0.5);
  // None of these runs out during a seed.
  for (const job of limits ? jobs : [])
    if (job.finite) job.limit = { seconds: random.pick([1, 2, 3]) * 1e8, isDeadline: random.chance(0.5) };
  // There are a hundred times as many writes as in a small cluster, and each may bring a crash or a mishap.
  const rates = drawRates(random);
  Object.assign(rates, { crashed: rates.crashed / 50, jinxed: rates.jinxed / 50, poisoned: rates.poisoned / 10 });
  const evicts = random.chance(0.6);
  const settings = { preemption: evicts, reclaim: evicts };
  return { nodes, jobs, queues: [...queues, own], features: { limits }, rates, settings, large };
}

function drawJob(random: Random, name: string, [size, gpu]: number[]): Job {
  // Memory is never short. It differs so that few units are alike, as in a real backlog.
  const shape = { asks: { cpu: gpu, gpu, pods: 1 }, memory: `${1 + random.below(1000)}Mi` };
  const oneZone = size > 1 && random.chance(0.3);
  const dialect = oneZone ? 'kueue' : random.pick(['volcano', 'plugins', size > 1 ? 'labels' : undefined, undefined]);
  return {
    name,
    namespace: 'default',
    dialect: dialect ?? (size > 1 ? 'volcano' : undefined),
    oneZone,
    shapes: times(size, () => shape),
    minimum: size > 1 && !oneZone && random.chance(0.15) ? size - 1 : size,
    priority: random.pick([0, 0, 10, 50]),
    polite: random.chance(0.2),
    replaces: random.pick(['new-name', 'never']),
    finite: true,
    graceSeconds: random.pick([0, 2, 5]),
  };
}
