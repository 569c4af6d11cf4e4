import { expect, test } from 'vitest';
import { gang, node, object, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const range = (count) => Array.from({ length: count }, (_, index) => index);
const gpuNodes = (count) => range(count).map((index) => node(`n${index}`, { gpu: 8, cpu: 64 }));
const on = (nodeName, size) => pod(`on-${nodeName}`, { ...size, spec: { nodeName } });
const model = (name) => node(name, { gpu: 4, labels: { model: name } });
const insisting = (name, gpu) => pod(`z-${name}`, { gpu, spec: { nodeSelector: { model: name } } });
const everyone = { profiles: [{ packing: 'all' }] };

test.each([
  { packing: 'gangs', members: true, size: { gpu: 2, cpu: 8 }, wantNodes: 2 },
  { packing: 'gangs', members: true, size: { cpu: 8 }, wantNodes: 4 },
  { packing: 'gangs', members: false, size: { gpu: 2, cpu: 8 }, wantNodes: 4 },
  { packing: 'none', members: true, size: { gpu: 2, cpu: 8 }, wantNodes: 4 },
  { packing: 'all', members: false, size: { gpu: 2, cpu: 8 }, wantNodes: 2 },
  { packing: 'all', members: false, size: { cpu: 4 }, wantNodes: 1 },
])('packing $packing, in a gang $members, $size: $wantNodes nodes', async ({ packing, members, size, wantNodes }) => {
  const pods = members ? gang('job', 8, { each: size }) : range(8).map((index) => pod(`job-${index}`, size));
  const world = await new World(gpuNodes(4), pods).start({ profiles: [{ packing }] });
  expect(world.where('job')).toHaveLength(8);
  expect(new Set(world.where('job')).size).toBe(wantNodes);
});

test("a gang's headless Service does not spread it", async () => {
  const service = object('service', 'job', { spec: { clusterIP: 'None', selector: { app: 'job' } } });
  const world = await new World(
    gpuNodes(4),
    service,
    gang('job', 8, { each: { gpu: 2, labels: { app: 'job' } } }),
  ).start();
  expect(new Set(world.where('job')).size).toBe(2);
});

const preferring = (name) => ({
  affinity: {
    nodeAffinity: {
      preferredDuringSchedulingIgnoredDuringExecution: [
        { weight: 1, preference: { matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }] } },
      ],
    },
  },
});

test.each([
  {
    name: 'fills the smallest hole',
    others: [gpuNodes(3), on('n1', { gpu: 2 }), on('n2', { gpu: 6 })],
    size: { gpu: 2 },
    want: 'n2',
  },
  {
    name: 'opens the smaller node',
    others: [gpuNodes(1), node('small', { gpu: 4, cpu: 64 })],
    size: { gpu: 2 },
    want: 'small',
  },
  {
    name: 'does not take the last CPU beside free GPUs',
    others: [
      gpuNodes(2),
      on('n0', { gpu: 2, cpu: 32 }),
      on('n1', { gpu: 1, cpu: 1 }),
      node('full', { gpu: 40 }),
      on('full', { gpu: 40 }),
    ],
    size: { gpu: 1, cpu: 32 },
    want: 'n1',
  },
  {
    name: 'keeps a CPU pod off GPU nodes',
    others: [gpuNodes(1), node('plain', { cpu: 96 })],
    size: { cpu: 2 },
    want: 'plain',
  },
  {
    name: 'leaves a model to a pod that waits for it',
    others: [model('a'), model('b'), insisting('a', 4)],
    size: { gpu: 1 },
    want: 'b',
  },
  {
    name: 'opens a node rather than take a scarce model',
    others: [model('a'), model('b'), on('a', { gpu: 1 }), insisting('a', 3)],
    size: { gpu: 1 },
    want: 'b',
  },
  {
    name: 'pays no heed to a pod that no node could take',
    others: [model('a'), model('b'), insisting('a', 5)],
    size: { gpu: 1 },
    want: 'a',
  },
  {
    name: "yields to the pod's own preference",
    others: [gpuNodes(2), on('n0', { gpu: 4 })],
    size: { gpu: 1, spec: preferring('n1') },
    want: 'n1',
  },
  {
    name: 'knows no accelerator by name',
    others: [
      range(2).map((index) => node(`n${index}`, { resources: { 'example.com/tpu': 4 } })),
      on('n1', { resources: { 'example.com/tpu': 1 } }),
    ],
    size: { resources: { 'example.com/tpu': 1 } },
    want: 'n1',
  },
])('$name', async ({ others, size, want }) => {
  expect((await new World(pod('job', size), others).start(everyone)).where('job')).toEqual([want]);
});

test('the mix follows pods as they come and go', async () => {
  const world = await new World(model('a'), model('b')).start(everyone);
  const place = async (name) => {
    const [where] = (await world.add(pod(name, { gpu: 1 })).settle()).where(name);
    await world.finish(name).settle();
    return where;
  };
  expect(await place('before')).toBe('a');
  await world.add(insisting('a', 3)).settle();
  expect(await place('during')).toBe('b');
  await world.finish('z-a').settle();
  expect(await place('after')).toBe('a');
});
