// What a share of a card counts as, where that depends on the card.
import { expect, test } from 'vitest';
import { parsePod } from '../../src/model/pod.js';
import { runDevicePlugin } from '../../src/sim/device-plugin.js';
import { ALLOCATED, hamiNode, holding, REGISTER, share } from '../support/cards.js';
import { gang, GPU, node, pod } from '../support/objects.js';
import { counts, evicted, queue, times } from '../support/sharing.js';
import { World } from '../support/world.js';

const inQueue = (name) => ({ 'scheduling.volcano.sh/queue-name': name });
const oneCard = (name, devmem) =>
  hamiNode(name, 1, { annotations: { [REGISTER]: JSON.stringify([{ id: name, count: 10, devmem, health: true }]) } });
const mib = (amount) => ({ gpu: 1, resources: { 'nvidia.com/gpumem': amount } });
const holder = (name, card, amount, annotations) =>
  pod(name, {
    ...mib(amount),
    annotations: { ...annotations, [ALLOCATED]: `${card},NVIDIA,${amount},0:;` },
    spec: { nodeName: card },
  });

function served(...objects) {
  const world = new World(objects);
  runDevicePlugin(world.cluster);
  return world;
}

test.each([
  { name: 'percent', ask: share(33) },
  { name: 'MiB', ask: mib(5000) },
])('shares in $name that come to another size on their card can come and go', async ({ ask }) => {
  const world = await served(
    oneCard('small', 15_109),
    oneCard('large', 80_000),
    holder('full', 'large', 80_000),
  ).start();
  for (let at = 0; at < 30; at++) {
    expect((await world.add(pod(`p${at}`, ask)).settle()).where(`p${at}`)).toEqual(['small']);
    await world.finish(`p${at}`).settle();
  }
});

test.each([
  ['500m', []],
  ['1', ['theirs']],
])('a queue that deserves %s reclaims a whole small card from %j', async (deserved, want) => {
  const world = served(
    [oneCard('small', 16_000), oneCard('large', 80_000), holder('full', 'large', 80_000, inQueue('c'))],
    [queue('a', { deserved: { [GPU]: deserved } }), queue('b'), queue('c', { reclaimable: false })],
    [holder('theirs', 'small', 16_000, inQueue('b')), pod('ours', { ...mib(16_000), annotations: inQueue('a') })],
  );
  expect(evicted(await world.start())).toEqual(want);
});

test('a share takes a larger card if a smaller one would pass its cap', async () => {
  const asking = pod('p', { ...mib(16_000), annotations: inQueue('a') });
  const world = served(
    oneCard('small', 16_000),
    oneCard('large', 80_000),
    queue('a', { capability: { [GPU]: '500m' } }),
    asking,
  );
  expect((await world.start()).where('p')).toEqual(['large']);
});

test.each([
  [80, 'Inqueue'],
  [120, 'Pending'],
])('under a cap of one GPU, minResources of four shares of %i%% in all are %s', async (percent, phase) => {
  const minResources = { [GPU]: '4', 'nvidia.com/gpumem-percentage': `${percent}` };
  const job = gang('job', 0, { dialect: 'volcano', minimum: 4, group: { spec: { queue: 'a', minResources } } });
  const world = served(hamiNode('n', 4), queue('a', { capability: { [GPU]: '1' } }), job);
  await world.start({ profiles: [{ standsInForVolcano: true }] });
  expect(world.cluster.objects('volcanoGroup')[0].status.phase).toBe(phase);
});

const vgpuNode = node('n', {
  resources: { 'volcano.sh/vgpu-number': 10, 'volcano.sh/vgpu-memory': 16_000, 'volcano.sh/vgpu-cores': 100 },
  annotations: { 'volcano.sh/node-vgpu-register': 'card,10,16000,NVIDIA-T4,true,hami-core:' },
});
const vgpu = (memory) => ({ 'volcano.sh/vgpu-number': 1, 'volcano.sh/vgpu-memory': memory });

test("a share that is stated in Volcano's own keys reclaims", async () => {
  const annotations = { ...inQueue('b'), 'volcano.sh/vgpu-ids-new': 'card,NVIDIA,16000,0:' };
  const theirs = pod('theirs', { resources: vgpu(16_000), annotations, spec: { nodeName: 'n' } });
  const ours = pod('ours', { resources: vgpu(8000), annotations: inQueue('a') });
  const world = served(vgpuNode, queue('a', { deserved: vgpu(8000) }), queue('b'), theirs, ours);
  expect(evicted(await world.start())).toEqual(['theirs']);
});

test('mutex needs an idle card, among other policies too', async () => {
  const annotations = { 'hami.io/gpu-scheduler-policy': 'mutex,binpack' };
  const old = pod('old', { ...share(10), annotations: holding('n-0', 10), spec: { nodeName: 'n' } });
  const world = served(
    hamiNode('n', 2),
    old,
    times(2, (at) => pod(`p-${at}`, { ...share(10), annotations })),
  );
  expect(counts(await world.start(), 'p')).toEqual([1]);
});

test("HAMi's bind phase says nothing of a pod on Volcano's cards", () => {
  const annotations = {
    'volcano.sh/vgpu-ids-new': 'card,NVIDIA,8000,0:',
    'volcano.sh/bind-phase': 'allocating',
    'hami.io/bind-phase': 'success',
  };
  expect(parsePod(pod('p', { resources: vgpu(8000), annotations, spec: { nodeName: 'n' } })).handover.phase).toBe(
    'allocating',
  );
});
