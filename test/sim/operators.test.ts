import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseGroup } from '../../src/model/group.js';
import { GROUP_KINDS } from '../../src/model/kinds.js';
import { parsePod } from '../../src/model/pod.js';
import { VirtualClock } from '../../src/sim/clock.js';
import { EmbeddedCluster } from '../../src/sim/cluster.js';
import { load } from '../../src/sim/input/load.js';
import { parseManifests } from '../../src/sim/input/manifests.js';
import { simulate } from '../../src/simulation/simulate.js';
import { ownedBy } from '../support/busy.js';
import { GPU, object, pod } from '../support/objects.js';

const FOLDER = 'examples/operators';
const read = (name) => parseManifests(readFileSync(`${FOLDER}/${name}.yaml`));
const numbered = (prefix, count, first = 0) => Array.from({ length: count }, (_, at) => `${prefix}-${first + at}`);

function expanded(objects) {
  const cluster = new EmbeddedCluster(new VirtualClock());
  const notes = load(cluster, objects);
  const groups = GROUP_KINDS.flatMap((kind) => cluster.objects(kind).map((group) => parseGroup(kind, group)));
  return { notes, groups, pods: cluster.objects('pod').map((pod) => parsePod(pod)) };
}

/** The example, with more in its job's spec and labels. */
function edited(name, spec, labels = {}) {
  const objects = read(name);
  const job = objects.pop();
  return [...objects, { ...job, metadata: { ...job.metadata, labels }, spec: { ...job.spec, ...spec } }];
}

const WANT = {
  jaxjob: [[2], numbered('train-worker', 2)],
  jobset: [[], [...numbered('train-workers-0', 2), ...numbered('train-workers-1', 2)]],
  leaderworkerset: [
    [2, 2],
    ['serve-0', 'serve-0-1', 'serve-1', 'serve-1-1'],
  ],
  mpijob: [[3], ['train-launcher', ...numbered('train-worker', 2)]],
  mxjob: [[4], ['train-scheduler-0', 'train-server-0', ...numbered('train-worker', 2)]],
  paddlejob: [[2], numbered('train-worker', 2)],
  pytorchjob: [[4], ['train-master-0', ...numbered('train-worker', 3)]],
  raycluster: [[3], ['tune-head', ...numbered('tune-gpu-worker', 2)]],
  rayjob: [[3], ['tune-head', ...numbered('tune-gpu-worker', 2), 'tune-submitter']],
  sparkapplication: [[1], ['etl-driver', ...numbered('etl-exec', 3, 1)]],
  tfjob: [[3], ['train-ps-0', ...numbered('train-worker', 4)]],
  trainjob: [[2], numbered('train-node-0', 2)],
  'volcano-job': [[3], ['train-server-0', ...numbered('train-worker', 3)]],
  xgboostjob: [[3], ['train-master-0', ...numbered('train-worker', 2)]],
};

test.each(readdirSync(FOLDER).map((file) => file.replace('.yaml', '')))(
  '%s has its pods and its minimum, and starts',
  async (name) => {
    const { groups, pods } = expanded(read(name));
    expect([groups.map(({ spec }) => spec.minimum), pods.map(({ name }) => name)]).toEqual(WANT[name]);
    expect([...new Set(pods.map(({ membership }) => membership?.gang))]).toEqual(
      groups.length > 0 ? groups.map(({ gang }) => gang) : [undefined],
    );
    expect((await simulate({ objects: read(name) })).placements).toHaveLength(pods.length);
  },
);

test("Spark's pods ask for their overhead too, and the group for all of them", () => {
  const { pods, groups } = expanded(read('sparkapplication'));
  const mebibytes = (amounts) => Number(amounts.get('memory') >> 20n);
  expect(pods.slice(0, 2).map(({ shape }) => mebibytes(shape.requests))).toEqual([512 + 384, 10_240 + 4096]);
  expect([mebibytes(groups[0].spec.minResources), groups[0].spec.minResources.get(GPU)]).toEqual([
    896 + 3 * 14_336,
    3000n,
  ]);
});

test.each([
  ['leaderworkerset', { startupPolicy: 'LeaderReady' }, {}, { minimum: 1, minResources: new Map([[GPU, 8000n]]) }],
  [
    'raycluster',
    { enableInTreeAutoscaling: true },
    { 'volcano.sh/queue-name': 'q' },
    { minimum: 2, queue: 'volcanoQueue/q' },
  ],
  [
    'pytorchjob',
    { runPolicy: { schedulingPolicy: { queue: 'q', priorityClass: 'high' } } },
    {},
    { queue: 'volcanoQueue/q', priorityClassName: 'high' },
  ],
  ['pytorchjob', {}, { 'kai.scheduler/queue': 'q' }, { minimum: 4, queue: 'kaiQueue/q' }],
  [
    'volcano-job',
    {},
    {},
    {
      roles: [
        { name: 'server', minimum: 1 },
        { name: 'worker', minimum: 2 },
      ],
    },
  ],
  [
    'volcano-job',
    { minAvailable: 4, networkTopology: { mode: 'hard', highestTierAllowed: 1 } },
    {},
    { minimum: 4, topology: { required: [1] } },
  ],
])('%s with %j and %j', (name, spec, labels, want) => {
  expect(expanded(edited(name, spec, labels)).groups[0].spec).toMatchObject(want);
});

test('a job that does not fit starts no pod', async () => {
  const { placements, waits } = await simulate({ objects: read('pytorchjob').slice(1) });
  expect([placements.length, waits.length, waits[0].message]).toEqual([
    0,
    4,
    expect.stringMatching(/^needs 16 nvidia.com\/gpu; 8 are free\./),
  ]);
});

test('what was assumed, or left out, is noted', () => {
  expect(expanded(read('trainjob').toSpliced(2, 1)).notes).toEqual([
    expect.stringMatching(/^TrainJob train: assumed that the runtime "torch"/),
  ]);
  expect(expanded(edited('pytorchjob', { runPolicy: { suspend: true } }))).toMatchObject({
    pods: [],
    notes: [expect.stringContaining('suspended')],
  });
});

test("a dumped job gets no second set of pods, and a pending one's pods join its own group", () => {
  const [job] = read('volcano-job').slice(-1);
  const ownerReferences = [{ apiVersion: job.apiVersion, kind: 'Job', name: 'train', uid: 'u', controller: true }];
  const group = object('volcanoGroup', 'train-u', { ownerReferences, spec: { minMember: 3 } });
  expect(expanded([job, group, pod('train-0', { ownerReferences })]).pods).toHaveLength(1);
  const { groups, pods } = expanded([job, group]);
  expect([groups.length, pods.map(({ membership }) => membership.name)]).toEqual([1, Array(4).fill('train-u')]);
  expect(expanded([{ ...job, status: { state: { phase: 'Completed' } } }]).pods).toEqual([]);
});

test('a bad count names the job', () => {
  expect(() => expanded(edited('leaderworkerset', { replicas: -1 }))).toThrow(
    'LeaderWorkerSet serve: a number of pods must be',
  );
  expect(() => expanded(edited('leaderworkerset', { replicas: 1e9 }))).toThrow('at most 1000000 pods');
});

test('jobs of two kinds that share a name are two gangs', () => {
  const { groups } = expanded([...read('pytorchjob'), ...read('tfjob')]);
  expect(groups.map(({ name, spec }) => [name, spec.minimum])).toEqual([
    ['train', 4],
    ['train-2', 3],
  ]);
});

test('a job that is submitted again is not taken for its finished namesake, and one that is scaled gets a note', () => {
  const [job] = read('jaxjob').slice(-1);
  const old = (phase) => pod('old', { ...ownedBy(job.apiVersion, job.kind, 'train'), status: { phase } });
  expect(expanded([old('Failed'), job]).pods).toHaveLength(3);
  expect(expanded([old('Running'), { ...job, metadata: { name: 'train', uid: 'train' } }]).notes).toEqual([
    expect.stringContaining('it has pods already'),
  ]);
});

test("Spark's settings count wherever they are written", () => {
  const sparkConf = {
    'spark.dynamicAllocation.enabled': 'true',
    'spark.dynamicAllocation.minExecutors': '5',
    'spark.executor.resource.gpu.amount': '2',
  };
  expect(expanded(edited('sparkapplication', { executor: {}, sparkConf })).groups[0].spec.minResources.get(GPU)).toBe(
    10_000n,
  );
});
