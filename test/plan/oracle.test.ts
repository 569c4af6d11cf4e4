import { expect, test } from 'vitest';
import { featuresOf, NEWEST_FEATURES } from '../../src/model/features.js';
import { labelsOf } from '../../src/model/labels.js';
import { parseNode } from '../../src/model/node.js';
import { parsePod } from '../../src/model/pod.js';
import { parseLabelMap } from '../../src/model/selector.js';
import { Oracle } from '../oracle/oracle.js';
import { gang, pod } from '../support/objects.js';
import { seeded } from '../support/random.js';
import { World } from '../support/world.js';
import { plainProfile, Planning } from './planning.js';
import {
  NAMESPACES,
  randomNode,
  randomProfile,
  randomTemplate,
  SERVICES,
  shuffled,
  THEMES,
  times,
} from './random-cluster.js';

const SIZES = [1, 2, 15, 16, 17, 33, 257];
const SEEDS = Number(process.env.SEEDS ?? 3);

const nameOf = ({ metadata }) => metadata.name;
const boundTo = (object, nodeName) => ({ ...object, spec: { ...object.spec, nodeName } });

function oracleOf(profile, nodes, running, features = NEWEST_FEATURES) {
  const oracle = new Oracle(profile, nodes.map(parseNode), {
    features,
    namespaces: new Map(NAMESPACES.map((namespace) => [nameOf(namespace), labelsOf(namespace)])),
    services: SERVICES.map(({ metadata, spec }) => ({ ...metadata, selector: parseLabelMap(spec.selector) })),
  });
  for (const object of running) oracle.add(parsePod(object), object.spec.nodeName);
  return oracle;
}

/** Lone pods and gangs of alike pods, each a list, in queue order. Few templates, so that rankings are reused. */
function randomUnits(random, theme, nodes, prefix, count) {
  const templates = times(1 + random.below(12), () => randomTemplate(random, theme, nodes.map(nameOf)));
  return times(count, (index) => {
    const { spec, ...template } = random.pick(templates);
    const each = {
      ...template,
      creationTimestamp: new Date(Date.UTC(2029, 0, 1, 0, 0, index)).toISOString(),
      spec: { ...spec, priority: index < 3 ? 10 : 0, preemptionPolicy: 'Never' },
    };
    const name = `${prefix}-${index}`;
    if (random.chance(0.85)) return [pod(name, { ...each, uid: name })];
    const size = random.pick([2, 3, 9]);
    return gang(name, size, { dialect: 'koordinator', namespace: each.namespace, each: { ...each, uid: '' } }).pods;
  });
}

/** Where members constrain one another, a search may place a gang that one pod at a time does not. */
const mayNeedSearch = ([{ spec }, ...others]) =>
  others.length > 0 && (spec.affinity.podAffinity || spec.affinity.podAntiAffinity || spec.topologySpreadConstraints);

/** Leaves out of `units` those that the oracle cannot judge. */
function expectedOf(oracle, units) {
  const want = new Map();
  for (const unit of units.splice(0)) {
    const choices = oracle.place(unit.map((object) => parsePod(object)));
    const { message } = choices.at(-1);
    if (message && mayNeedSearch(unit)) continue;
    units.push(unit);
    const wait = { message: unit.length === 1 ? message : expect.stringMatching(/^(needs|no node is large enough)/) };
    unit.forEach((object, index) => want.set(nameOf(object), message ? wait : choices[index]));
  }
  return want;
}

async function compare({ seed, theme, size, workers = 0, batches = 4, unitsPerBatch = 40, ...given }) {
  const random = seeded(seed);
  const profile = given.profile ?? randomProfile(random);
  const planning = new Planning(profile, workers);
  const features = featuresOf(seed % 2 === 0 ? 34 : 37);
  planning.cache.setFeatures(features);
  const newNode = (index) => randomNode(random, `n${index}`, theme);
  let nodes = times(size, newNode);
  let running = [];
  planning.put(shuffled(random, [...NAMESPACES, ...SERVICES, ...nodes]));

  for (let batch = 0; batch < batches; batch++) {
    const units = randomUnits(random, theme, nodes, `b${batch}`, unitsPerBatch);
    const want = expectedOf(oracleOf(profile, nodes, running, features), units);
    const pods = units.flat();
    const got = await planning.put(shuffled(random, pods)).drain();
    for (const [name, outcome] of want) expect(got.get(name), `seed ${seed}, pod ${name}`).toEqual(outcome);

    const nodeOf = (object) => got.get(nameOf(object)).node;
    running.push(...pods.filter(nodeOf).map((object) => boundTo(object, nodeOf(object))));
    const ended = new Set(running.filter(() => random.chance(0.25)));
    running = running
      .filter((object) => !ended.has(object))
      .map((object) =>
        random.chance(0.1)
          ? { ...object, metadata: { ...object.metadata, deletionTimestamp: '2030-01-01T00:00:00Z' } }
          : object,
      );
    // A name may be new, belong to a node that changes, or come back to the pods that it left behind.
    const changed = new Map(
      times(1 + random.below(size), () => newNode(random.below(2 * size))).map((node) => [nameOf(node), node]),
    );
    const removed = nodes.filter(() => random.chance(0.15));
    nodes = [...nodes.filter((node) => !removed.includes(node) && !changed.has(nameOf(node))), ...changed.values()];
    planning.remove(shuffled(random, [...pods.filter((object) => !nodeOf(object)), ...ended, ...removed]));
    planning.put(shuffled(random, [...running, ...changed.values()]));
  }
  return planning;
}

for (const [index, theme] of THEMES.entries()) {
  test.each(SIZES)(`batches come out as in the oracle: ${theme}, %i nodes`, async (size) => {
    for (let run = 0; run < SEEDS; run++) await compare({ seed: 1e6 * run + 1000 * index + size, theme, size });
  });
}

for (const workers of [1, 3]) {
  test.each(SIZES)(`batches come out as in the oracle on ${workers} workers, %i nodes`, async (size) => {
    let hops = 0;
    for (const [index, theme] of ['widgets', 'huge', 'resources', 'everything'].entries())
      hops += (await compare({ seed: 77 * workers + 1000 * index + size, theme, size, workers })).hops;
    expect(hops).toBeGreaterThan(0);
  });
}

test.each([
  [1, 'LeastAllocated', 'resources'],
  [2, 'LeastAllocated', 'everything'],
  [3, 'MostAllocated', 'resources'],
  [4, 'MostAllocated', 'everything'],
])('blocks that are skipped hold no better node: seed %i, %s, %s', async (seed, type, theme) => {
  const profile = plainProfile({
    strategy: { ...plainProfile().strategy, type },
    weights: { ...plainProfile().weights, TaintToleration: 0, NodeAffinity: 0, ImageLocality: 0 },
  });
  await compare({ seed, theme, size: 2600, batches: 3, unitsPerBatch: 60, profile });
});

test('a round that touches more nodes than the ledger remembers comes out as in the oracle', async () => {
  const { cache } = await compare({ seed: 5, theme: 'resources', size: 700, batches: 1, unitsPerBatch: 1500 });
  // A quarter of the pods have ended by now, and the ledger remembers 2,048 touches.
  expect([...cache.ledger.podInfos()].length).toBeGreaterThan(1600);
});

test.each([0, 1, 3])(
  'the whole loop binds as the oracle does, over several rounds, with %i workers',
  async (workers) => {
    const random = seeded(workers);
    const profile = { ...randomProfile(random), preemption: false };
    const nodes = times(33, (index) => randomNode(random, `n${index}`, 'node rules'));
    const units = randomUnits(random, 'node rules', nodes, 'job', 300);
    const want = expectedOf(oracleOf(profile, nodes, []), units);
    const world = new World(shuffled(random, [...nodes, ...units.flat()]));
    await world.start({ profiles: [profile], engine: { workers, visitsPerHop: 1 } });
    const got = world.pods('job').map((object) => [nameOf(object), object.spec.nodeName]);
    expect(new Map(got)).toEqual(new Map([...want].map(([name, { node }]) => [name, node])));
  },
);
