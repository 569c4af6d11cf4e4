import { expect, test } from 'vitest';
import { explanationLines } from '../../src/cli/explain/text.js';
import { explain } from '../../src/inspect/explain/explain.js';
import { jobRows } from '../../src/inspect/view/job-rows.js';
import { jobsIn } from '../../src/inspect/view/jobs.js';
import { lineOf } from '../../src/inspect/view/line.js';
import { busyCluster, ownedBy } from '../support/busy.js';
import { hamiNode, holding, share } from '../support/cards.js';
import { gang, GPU, node, pod } from '../support/objects.js';
import { gpuNodes, times } from '../support/sharing.js';
import { readFrom, viewerOn } from '../support/viewing.js';
import { World } from '../support/world.js';

async function rowsOn(world, budgetMs = 60_000) {
  const look = async (scheduler) =>
    jobRows(scheduler.cache, jobsIn(scheduler.cache), await lineOf(scheduler, budgetMs));
  return readFrom(world, await viewerOn(world), look);
}

async function ask(world, kind, name, namespace = 'default') {
  return readFrom(world, await viewerOn(world), (scheduler) =>
    explain(scheduler.cache, scheduler, { kind, namespace, name }),
  );
}

test('every job has its state, its place and its reason', async () => {
  expect(await rowsOn(new World(busyCluster()))).toMatchObject([
    {
      name: 'limping',
      state: 'short',
      nodes: ['gpu-3'],
      message: '1 of the 2 members that it needs are running: 1 is gone and not replaced',
    },
    {
      name: 'bert-pg',
      owner: 'pytorchjob/bert',
      state: 'waiting',
      position: 1,
      gpus: 16,
      message: expect.stringMatching(/^needs 16 nvidia.com\/gpu; 8 are free\./),
    },
    {
      name: 'huge-1f3',
      queue: 'research',
      state: 'waiting',
      position: 2,
      pods: 0,
      gpus: 64,
      message: expect.stringMatching(/cannot be admitted.*cap of 32/),
    },
    { name: 'held', state: 'gated', position: null, message: expect.stringContaining('example.com/hold') },
    { namespace: 'shop', name: 'ranker', state: 'running', nodes: ['gpu-0', 'gpu-1', 'gpu-2'], reason: null },
  ]);
});

test.each([
  [
    'is not ready',
    (world) => world.add(node('gpu-1', { gpu: 8, status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } })),
  ],
  [
    'is unreachable',
    (world) =>
      world.add(
        node('gpu-1', { gpu: 8, spec: { taints: [{ key: 'node.kubernetes.io/unreachable', effect: 'NoExecute' }] } }),
      ),
  ],
  ['has gone', (world) => world.cluster.delete({ kind: 'node', name: 'gpu-1' })],
])('a gang is short if a node of its own %s', async (_, harm) => {
  const world = new World(busyCluster());
  harm(world);
  const message = '2 of the 3 members that it needs are running: 1 is on a node that is down (gpu-1)';
  expect((await rowsOn(world)).find(({ name }) => name === 'ranker')).toMatchObject({
    state: 'short',
    running: 2,
    message,
  });
  expect(await ask(world, 'gang', 'ranker', 'shop')).toMatchObject({ state: 'short', reason: 'NodeDown', message });
});

test("lone pods are one job for each owner, under the owner's name", async () => {
  const web = (at) =>
    pod(`web-x${at}`, { ...ownedBy('apps/v1', 'ReplicaSet', `web-h${at}`), labels: { 'pod-template-hash': `h${at}` } });
  const batch = times(140, (at) => pod(`b${at}-x`, ownedBy('batch/v1', 'Job', `b${at}`)));
  const rows = await rowsOn(new World(web(1), web(2), batch));
  expect(rows).toHaveLength(141);
  expect(rows.find(({ name }) => name === 'web')).toMatchObject({ owner: 'deployment/web', pods: 2 });
});

test('on a full cluster each of many alike gangs is told what explain tells it', async () => {
  const jobs = times(60, (at) => gang(`g${100 + at}`, 2 + (at % 3), { dialect: 'labels', each: { gpu: 8 } }));
  const world = new World(gpuNodes(6), jobs);
  const rows = await rowsOn(world);
  expect(rows.filter(({ message }) => message.startsWith('It fits')).map(({ name }) => name)).toEqual(['g100', 'g101']);
  for (const { name, position, message } of [rows[2], rows[30], rows[59]])
    expect(await ask(world, 'gang', name)).toMatchObject({ message, line: { position } });
  expect((await rowsOn(world, 0)).map(({ position }) => position)).toEqual(rows.map(({ position }) => position));
});

test('explain finds a job by its owner, offers a smaller size and names the borrowers', async () => {
  const world = new World(busyCluster());
  const answer = await ask(world, 'pytorchjob', 'bert');
  expect(answer).toMatchObject({
    kind: 'gang',
    name: 'bert-pg',
    smallerSize: { members: 1, gpus: 8 },
    borrowers: [{ queue: 'product', resource: GPU, borrowed: '8', jobs: ['shop/ranker'] }],
  });
  expect(explanationLines(answer, false).join('\n')).toMatch(
    /queue product, 8 nvidia.com\/gpu above.*shop\/ranker[^]*start now with 1 member \(8 GPUs\)/,
  );
  expect(await ask(world, 'vcjob', 'huge')).toMatchObject({
    state: 'waiting',
    line: { position: 2 },
    remedy: { quota: [{ limit: 'cap', to: '72' }] },
  });
  expect(await ask(world, 'job', 'held')).toMatchObject({ state: 'gated' });
  await expect(ask(world, 'rayjob', 'bert')).rejects.toThrow(
    'there is no pod or PodGroup of rayjob/bert in the namespace default; try job/bert',
  );
});

test('explain shows the cards of a running pod', async () => {
  const world = new World(
    hamiNode('n', 2),
    pod('p', { ...share(25), annotations: holding('n-1', 25), spec: { nodeName: 'n' } }),
  );
  expect((await ask(world, 'pod', 'p')).devices).toEqual([
    { id: 'n-1', node: 'n', type: 'NVIDIA-A100', holders: 1, percent: 25 },
  ]);
});
