// What one seed stands for: a small cluster, its jobs and how hard the API server misbehaves. Plain data.
import { DIALECTS } from '../support/objects.js';
import type { Random } from '../support/random.js';
import type { Job } from './types.js';

/** How long faults and arrivals go on, in virtual time: long enough for a commit to time out twice. */
export const STORM_MS = 150_000;

const LINKABLE = ['koordinator', 'koordinatorGroup'];
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export function drawScenario(random) {
  const nodes = times(2 + random.below(4), (index) => drawNode(random, `node-${index}`));
  const jobs = times(2 + random.below(5), (index) => drawUnit(random, `job${index}`)).flat();
  const scenario = { nodes, jobs, queues: [], features: {}, settings: {}, rates: drawRates(random) };
  for (const [feature, add] of Object.entries(FEATURES))
    if ((scenario.features[feature] = random.chance(0.3))) add(random, scenario);
  for (const job of jobs) Object.assign(job, { firstMinimum: job.minimum, firstSize: job.shapes.length });
  return scenario;
}

/** The jobs, grouped by their links. */
const unitsOf = (jobs) =>
  [...new Set(jobs.map((job) => job.links ?? job))].map((key) => jobs.filter((job) => (job.links ?? job) === key));

const isLinked = (job, jobs: Job[]): boolean => job.links || job.follows || jobs.some(({ follows }) => follows === job);

const claimed =
  (resource, offers, asks) =>
  (random, { nodes, jobs }) => {
    for (const { room } of nodes) room[resource] = random.pick(offers);
    for (const shape of new Set(jobs.flatMap(({ shapes }) => shapes))) shape.asks[resource] = random.pick(asks);
  };

/** Each is laid over some seeds. */
const FEATURES = {
  follows(random: Random, { jobs }) {
    const gangs = jobs.filter((job) => job.dialect && !job.needsHead);
    while (unitsOf(gangs).length < 2) {
      const gang = drawGang(random, `extra${gangs.length}`, 'koordinator', 3);
      gangs.push({ ...gang, arrivesAt: random.pick([0, random.below(STORM_MS)]) });
      jobs.push(gangs.at(-1));
    }
    for (const gang of gangs) gang.dialect = random.pick(LINKABLE);
    const units = unitsOf(gangs);
    for (const ring of units.filter(({ length }) => length === 3))
      ring.forEach((gang, at) => (gang.next = gang.links[(at + 1) % 3]));
    // Each names an earlier unit, so that no further ring is made.
    for (let at = 1; at < units.length; at++)
      if (at === 1 || random.chance(0.4)) random.pick(units[at]).follows = random.pick(units[random.below(at)]);
  },
  drivers(random: Random, { jobs }) {
    for (let count = random.pick([1, 1, 2]); count > 0; count--) {
      const job = drawGang(random, `driver${count}`, random.pick(['plugins', 'volcano']), 4);
      const [driver, executor] = times(2, () => ({
        ...job.shapes[0],
        asks: { cpu: random.pick([1, 2, 3]), gpu: 0, pods: 1 },
      }));
      const shapes = job.shapes.map((_, index) => (index === 0 ? driver : executor));
      const promised = shapes.reduce((sum, { asks }) => sum + asks.cpu, 0);
      const arrivesAt = random.pick([0, 0, random.below(STORM_MS)]);
      jobs.push({ ...job, shapes, minimum: 1, needsHead: false, promised, arrivesAt });
    }
  },
  priorities(random, { nodes, jobs }) {
    for (const unit of unitsOf(jobs)) {
      const priority = random.pick([0, 10, 100]);
      for (const job of unit)
        Object.assign(job, { priority, arrivesAt: Math.min(job.arrivesAt + priority * 200, STORM_MS) });
    }
    // Work of no priority fills the cluster first, so that the rest has to preempt.
    for (const index of nodes.keys()) {
      if (random.chance(0.4)) continue;
      const filler = drawGang(random, `filler${index}`, random.pick(DIALECTS), 3);
      const shape = { ...drawShape(random), asks: { cpu: 3, gpu: random.pick([0, 2]), pods: 1 } };
      jobs.push({ ...filler, shapes: filler.shapes.map(() => shape), arrivesAt: 0 });
    }
  },
  queues(random, { jobs, queues }) {
    const deserved = random.pick([undefined, 4, 8]);
    for (const name of ['first', 'second']) queues.push({ name, deserved, cap: random.pick([8, 12, 100]) });
    for (const unit of unitsOf(jobs)) {
      const queue = random.pick(queues);
      for (const job of unit) job.queue = queue;
    }
  },
  topology(random, { jobs }) {
    for (const job of jobs)
      if (job.dialect && !isLinked(job, jobs) && !job.needsHead && !job.promised && random.chance(0.6))
        Object.assign(job, { dialect: 'kueue', oneZone: true });
  },
  devices: claimed('device', [0, 2, 4], [0, 1, 1, 2]),
  volumes: claimed('volume', [0, 2, 3], [0, 1]),
  spread(random: Random, { jobs }) {
    for (const job of jobs) {
      if (!job.dialect || job.oneZone || job.shapes.some(({ zone }) => zone) || random.chance(0.4)) continue;
      job.spread = random.pick(['zone', 'name']);
    }
  },
  budgets(random: Random, scenario) {
    for (const job of scenario.jobs) job.slack = random.pick([undefined, undefined, 0, 1]);
    // A reclaim comes before any choice by priority, whatever it does to a budget.
    if (scenario.features.queues) return;
    const job = drawJob(random, 'latecomer', random.pick([1, 1, 2, 3]));
    const shapes = job.shapes.fill({ ...job.shapes[0], asks: { cpu: random.pick([3, 4, 7]), gpu: 0, pods: 1 } });
    const dialect = shapes.length > 1 ? 'labels' : undefined;
    scenario.latecomer = { ...job, dialect, minimum: shapes.length, priority: 1000 };
    scenario.jobs.push(scenario.latecomer);
  },
  foreign(random: Random, { jobs }) {
    const ours: Job[] = jobs.filter(({ arrivesAt }) => arrivesAt !== undefined);
    for (const tie of ['none', 'shuns', 'joins']) {
      const other = random.pick(ours.filter(({ spread }) => spread || tie !== 'joins'));
      if (!other) continue;
      const job = drawJob(random, `foreign-${tie}`, 1);
      jobs.push({
        ...job,
        namespace: other.namespace,
        foreign: true,
        replaces: 'never',
        ...(tie !== 'none' && { [tie]: other }),
      });
    }
  },
  // Important work that evicts no one must wait for jobs to end, which is what holds are for.
  polite(random: Random, { jobs, latecomer }) {
    for (const unit of unitsOf(jobs.filter((job) => !job.foreign && job !== latecomer))) {
      const more = random.chance(0.4) ? { polite: true, priority: random.pick([10, 50]) } : { finite: true };
      for (const job of unit) Object.assign(job, more);
    }
  },
  weights(random: Random, { queues, settings }) {
    settings.reclaimsByWeight = true;
    for (const queue of queues) Object.assign(queue, { deserved: undefined, weight: random.pick([1, 2, 3]) });
  },
  // As Volcano's Job controller and Kubeflow do, their owners make no pod until the group is `Inqueue`.
  podless(random: Random, { jobs, settings }) {
    settings.standsInForVolcano = true;
    for (const job of jobs) {
      if (!job.dialect || isLinked(job, jobs) || job.oneZone || job.promised || job.arrivesAt === undefined) continue;
      if (random.chance(0.3)) continue;
      const cpus = job.shapes.map(({ asks }) => asks.cpu).sort();
      job.dialect = 'volcano';
      job.admittedFor = cpus.slice(0, job.minimum).reduce((sum, cpu) => sum + cpu, 0);
    }
  },
  limits(random: Random, { nodes, jobs, queues, settings, latecomer }) {
    if (random.chance(0.25)) settings.order = 'shortest';
    const common = { queue: queues[0], finite: true };
    // One long job keeps a wide one waiting, and short ones that come later are let into its held room.
    const sized = (name: string, count: number, cpu: number, more: object): Job => ({
      ...drawJob(random, name, 1),
      ...{ dialect: 'labels', minimum: count, shapes: times(count, () => ({ asks: { cpu, gpu: 0, pods: 1 } })) },
      ...common,
      ...more,
    });
    const wide = nodes.filter(({ tainted }) => !tainted).length || 1;
    jobs.push(
      sized('long', 1, 3, { arrivesAt: 0, limit: { seconds: random.pick([120, 1e8]), isDeadline: true } }),
      sized('wide', wide, 4, { arrivesAt: 10_000, priority: 20, polite: true }),
      sized('brief', random.pick([1, 2]), 2, { arrivesAt: 30_000, limit: { seconds: 20, isDeadline: false } }),
    );
    for (const job of jobs.filter((one: Job) => !one.foreign && one !== latecomer)) {
      if (random.chance(0.7))
        job.limit ??= { seconds: random.pick([30, 100, 1e8, 2e8]), isDeadline: random.chance(0.5) };
      job.finite ||= job.limit !== undefined;
      job.ranksBySize = settings.order === 'shortest';
      // Its replacements would be evicted in turn, for ever.
      if (job.ranksBySize && job.limit?.isDeadline === false) job.replaces = 'never';
    }
  },
};

function drawNode(random, name) {
  return {
    name,
    room: { cpu: random.pick([4, 8, 8]), gpu: random.pick([0, 4, 8, 8]), pods: random.pick([3, 110, 110]) },
    zone: random.pick(['a', 'b']),
    tainted: random.chance(0.15),
  };
}

function drawShape(random) {
  return {
    asks: { cpu: random.pick([1, 1, 1, 2, 2, 3, 4]), gpu: random.pick([0, 0, 0, 1, 2, 4]), pods: 1 },
    zone: random.chance(0.15) ? random.pick(['a', 'b']) : undefined,
    tolerant: random.chance(0.5),
    hostPort: random.chance(0.08),
    /** No two pods of the job may share a node. */
    apart: random.chance(0.12),
  };
}

/** A lone pod, a gang, or gangs that name each other. */
function drawUnit(random, name) {
  const common = { arrivesAt: random.pick([0, random.below(10_000), random.below(STORM_MS)]) };
  if (random.chance(0.25)) return [{ ...drawJob(random, name, 1), ...common }];
  if (random.chance(0.75)) return [{ ...drawGang(random, name, random.pick(DIALECTS), 5), ...common }];
  const gangs = times(random.pick([2, 2, 3]), (index) => ({
    ...drawGang(random, `${name}${'abc'[index]}`, random.pick(LINKABLE), 3),
    ...common,
    arrivesAt: common.arrivesAt + random.pick([0, random.below(5000)]),
  }));
  const links = gangs.map((gang) => `${gang.namespace}/${gang.name}`);
  return gangs.map((gang) => ({ ...gang, links }));
}

function drawJob(random, name, size) {
  const shape = drawShape(random);
  return {
    name,
    namespace: random.pick(['red', 'blue']),
    shapes: times(size, () => shape),
    minimum: 1,
    priority: 0,
    /** What the owner calls the replacement of a pod, if it makes one. */
    replaces: random.pick(['new-name', 'new-name', 'same-name', 'same-name', 'never']),
    finite: random.chance(0.5),
    graceSeconds: random.pick([0, 2, 30]),
  };
}

function drawGang(random, name, dialect, largest) {
  const size = 2 + random.below(largest - 1);
  const job = drawJob(random, name, size);
  const mix = random.pick(['alike', 'alike', 'head', 'all']);
  const shapes = job.shapes.map((shape, index) =>
    mix === 'all' || (mix === 'head' && index === 0) ? drawShape(random) : shape,
  );
  return {
    ...job,
    dialect,
    shapes,
    minimum: random.chance(0.3) ? 1 + random.below(size) : size,
    /** The first member is a role of its own, which the minimum must include. */
    needsHead: dialect === 'volcano' && mix === 'head',
    timeoutSeconds: random.pick([undefined, 10]),
  };
}

/** Each kind of fault is off for many seeds, so that it cannot hide what another would show. */
export function drawRates(random) {
  const sometimes = (...rates) => (random.chance(0.5) ? 0 : random.pick(rates));
  return {
    latencyMs: sometimes(5, 100, 800),
    watchLagMs: sometimes(20, 1000, 8000),
    // The chance for each call.
    throttled: sometimes(0.05, 0.4),
    failed: sometimes(0.05, 0.4),
    refused: sometimes(0.03, 0.2),
    lost: sometimes(0.05, 0.3),
    crashed: sometimes(0.03, 0.12),
    /** The chance that a write is followed at once by a mishap, which so lands in the middle of a commit. */
    jinxed: sometimes(0.08, 0.3),
    /** The chance that every bind of a job's member is refused, and those of its replacements. */
    poisoned: sometimes(0.1, 0.25),
    mishaps: random.pick([0, 4, 12, 25]),
  };
}
