import { expect, test } from 'vitest';
import { parseNode } from '../../src/model/node.js';
import { parsePod } from '../../src/model/pod.js';
import { Oracle } from '../oracle/oracle.js';
import { gang, HOSTNAME, node, ZONE } from '../support/objects.js';
import { seeded } from '../support/random.js';
import { plainProfile, Planning } from './planning.js';
import { shuffled, times } from './random-cluster.js';

const SEEDS = 64 * Number(process.env.SEEDS ?? 3);

function gangOf(members) {
  const job = gang('job', 0, { dialect: 'koordinator', minimum: members.length, each: { uid: '' } });
  return members.map((options, index) => job.member(index, options));
}

/** Whether the members can be placed one after another, in any order, on any nodes. */
function packingExists(oracle, pods, nodesFor, placed = pods.map(() => ''), failed = new Set()) {
  if (!placed.includes('')) return true;
  if (failed.has(placed.join())) return false;
  failed.add(placed.join());
  return pods.some(
    (pod, index) =>
      placed[index] === '' &&
      nodesFor(pod).some((name) => {
        if (oracle.objections(pod, name).length > 0) return false;
        oracle.add(pod, name);
        const exists = packingExists(oracle, pods, nodesFor, placed.with(index, name), failed);
        oracle.remove(pod, name);
        return exists;
      }),
  );
}

/** Plans one gang, and checks any placement against the oracle's filters. */
async function plan(nodes, members) {
  const objects = gangOf(members);
  const outcomes = await new Planning().put([...nodes, ...objects]).drain();
  const pods = objects.map((object) => parsePod(object));
  const oracle = new Oracle(plainProfile(), nodes.map(parseNode));
  const { message } = outcomes.get('job-0');
  const valid = message !== undefined || packingExists(oracle, pods, ({ name }) => [outcomes.get(name).node]);
  expect(valid, `the placement ${JSON.stringify([...outcomes])} breaks a rule`).toBe(true);
  return { message, exists: () => packingExists(oracle, pods, () => nodes.map(({ metadata }) => metadata.name)) };
}

const gpuNodes = (sizes) => sizes.map((gpu, index) => node(`n${index}`, { gpu }));
const copies = (count, items) => times(count, () => items).flat();

test.each([
  { name: '4, 3, 3, 2, 2, 2 on two 8s', nodes: [8, 8], members: [4, 3, 3, 2, 2, 2], fits: true },
  { name: '10 copies of that', nodes: copies(20, [8]), members: copies(10, [4, 3, 3, 2, 2, 2]), fits: true },
  { name: '200 copies of that', nodes: copies(400, [8]), members: copies(200, [4, 3, 3, 2, 2, 2]), fits: true },
  { name: 'one GPU too many', nodes: [8, 8], members: [4, 3, 3, 2, 2, 2, 1], fits: false },
  { name: 'the right total in the wrong pieces', nodes: [8, 8], members: [5, 5, 6], fits: false },
  { name: 'even members on odd nodes', nodes: copies(30, [7]), members: copies(31, [4, 2]), fits: false },
])('$name', async ({ nodes, members, fits }) => {
  const { message } = await plan(
    gpuNodes(nodes),
    members.map((gpu) => ({ gpu })),
  );
  if (fits) expect(message).toBeUndefined();
  else expect(message).toMatch(/must start together fit\.(?!.*cut short)/);
});

const own = { matchLabels: { app: 'job' } };
const required = (terms) => ({ requiredDuringSchedulingIgnoredDuringExecution: terms });
const RULES = {
  resources: () => ({}),
  'node selectors': (random) => (random.chance(0.4) ? { nodeSelector: { [ZONE]: random.pick(['a', 'b']) } } : {}),
  'anti-affinity': (random) => {
    const topologyKey = random.pick([HOSTNAME, HOSTNAME, ZONE]);
    const labelSelector = { matchLabels: { role: `${random.below(3)}` } };
    return random.chance(0.5) ? { affinity: { podAntiAffinity: required([{ labelSelector, topologyKey }]) } } : {};
  },
  'affinity to the gang': () => ({ affinity: { podAffinity: required([{ labelSelector: own, topologyKey: ZONE }]) } }),
  spread: () => ({
    topologySpreadConstraints: [
      { labelSelector: own, topologyKey: ZONE, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' },
    ],
  }),
};

test.each(Object.keys(RULES))('a gang starts exactly when brute force finds a packing: %s', async (rule) => {
  const seen = { started: 0, waited: 0 };
  for (let seed = 0; seed < SEEDS; seed++) {
    const random = seeded(seed);
    const nodes = times(2 + random.below(2), (index) =>
      node(`n${index}`, { gpu: 5 + random.below(4), cpu: 6 + random.below(3), labels: { [ZONE]: 'aba'[index] } }),
    );
    const roles = times(1 + random.below(4), (role) => ({
      gpu: 1 + random.below(4),
      cpu: 1 + random.below(4),
      labels: { app: 'job', role: `${role}` },
      spec: RULES[rule](random),
    }));
    const { message, exists } = await plan(
      nodes,
      times(3 + random.below(4), () => random.pick(roles)),
    );
    if (message) expect(exists(), `seed ${seed}: ${message}`).toBe(false);
    expect(message ?? '', `seed ${seed}`).not.toContain('cut short');
    seen[message ? 'waited' : 'started']++;
  }
  expect(Math.min(seen.started, seen.waited)).toBeGreaterThan(SEEDS / 10);
});

test('a gang cut from its nodes with nothing to spare starts', async () => {
  for (let seed = 0; seed < SEEDS / 4; seed++) {
    const random = seeded(seed);
    const pieces = times(2 + random.below(10), () => times(2 + random.below(3), () => 1 + random.below(6)));
    const nodes = gpuNodes(pieces.map((sizes) => sizes.reduce((a, b) => a + b)));
    const members = shuffled(random, pieces.flat()).map((gpu) => ({ gpu }));
    expect((await plan(nodes, members)).message, `seed ${seed}`).toBeUndefined();
  }
});

test('the search tells apart amounts that doubles do not', async () => {
  const unit = 2n ** 57n;
  const sized = (amount) => ({ resources: { 'example.com/huge': `${amount}` } });
  const members = [4n, 3n, 3n, 2n, 2n, 2n].map((size) => sized(size * unit));
  const nodesShortBy = (short) => [node('a', sized(8n * unit)), node('b', sized(8n * unit - short))];
  expect((await plan(nodesShortBy(0n), members)).message).toBeUndefined();
  expect((await plan(nodesShortBy(1n), members)).message).toMatch(/5 of the 6 members/);
});

test('a search that meets its bound says so', async () => {
  // Even sizes leave a unit spare on each odd node, and proving that takes every subset of 60 sizes.
  const sizes = times(60, (index) => 1000 + 2 * index * index);
  const total = sizes.reduce((a, b) => a + b);
  const odd = 2 * Math.floor(total / 20) + 1;
  const nodes = gpuNodes([...copies(9, [odd]), total - 9 * odd]);
  const { message } = await plan(
    nodes,
    sizes.map((gpu) => ({ gpu })),
  );
  expect(message).toContain('was cut short at its limit, so one may exist');
});
