// What one seed stands for: a small cluster, its jobs and how hard the API server misbehaves. Plain data.
import { DIALECTS } from '../support/objects.js';

/** How long faults and arrivals go on, in virtual time: long enough for a commit to time out twice. */
export const STORM_MS = 150_000;

const LINKABLE = ['koordinator', 'koordinatorGroup'];
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export function drawScenario(random) {
  const nodes = times(2 + random.below(4), (index) => drawNode(random, `node-${index}`));
  const jobs = times(2 + random.below(5), (index) => drawUnit(random, `job${index}`)).flat();
  for (const job of jobs) job.firstMinimum = job.minimum;
  return { nodes, jobs, rates: drawRates(random) };
}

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
    asks: { cpu: random.pick([1, 1, 2, 3, 4]), gpu: random.pick([0, 0, 1, 2, 4]), pods: 1 },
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
function drawRates(random) {
  const sometimes = (...rates) => (random.chance(0.5) ? 0 : random.pick(rates));
  return {
    latencyMs: sometimes(5, 100, 800),
    watchLagMs: sometimes(20, 1000, 8000),
    // The chance for each call.
    throttled: sometimes(0.05, 0.4),
    failed: sometimes(0.05, 0.4),
    refused: sometimes(0.03, 0.2),
    lost: sometimes(0.05, 0.3),
    crashed: sometimes(0.01, 0.06),
    /** The chance that a write is followed at once by a mishap, which so lands in the middle of a commit. */
    jinxed: sometimes(0.03, 0.15),
    /** The chance that every bind of a job's member is refused, and those of its replacements. */
    poisoned: sometimes(0.05, 0.15),
    mishaps: random.pick([0, 4, 12, 25]),
  };
}
