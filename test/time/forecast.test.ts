import { expect, test } from 'vitest';
import { explain } from '../../src/inspect/explain/explain.js';
import { node, pod } from '../support/objects.js';
import { gpuNodes, gpus, queue } from '../support/sharing.js';
import { readFrom, viewerOn } from '../support/viewing.js';
import { World } from '../support/world.js';
import { heldForAnHour, HOUR, lasting, MINUTE, wide } from './world.js';

/** Minutes from the world's start: expected, then latest. */
function told(world, kind, name) {
  const { annotations = {} } = world.cluster.get({ kind, namespace: 'default', name }).metadata;
  const times = ['expected-start', 'latest-start'].map((key) => annotations[`tutti.scheduler/${key}`]);
  return times[0] && times.map((time) => Math.round((Date.parse(time) - Date.UTC(2030, 0, 1)) / MINUTE));
}

async function explained(world, name) {
  const viewer = await viewerOn(world);
  return readFrom(world, viewer, (scheduler) =>
    explain(scheduler.cache, scheduler, { kind: 'gang', namespace: 'default', name }),
  );
}

test('a gang is told on its PodGroup, and a lone pod on itself, each after those ahead', async () => {
  const busy = [0, 1].map((at) => lasting(`old-${at}`, 60, { spec: { nodeName: `n${at}` } }));
  const world = await new World(
    gpuNodes(2),
    busy,
    wide('big', 2, { activeDeadlineSeconds: 7200 }),
    lasting('last', 600),
  ).start();
  const [big, last] = [told(world, 'volcanoGroup', 'big'), told(world, 'pod', 'last')];
  expect([big[1], last[1]]).toEqual([60, 180]);
  expect(big[0]).toBeLessThan(40);
  expect(last[0]).toBeGreaterThan(big[0] + 45);
  expect(world.pods('big').map(({ status }) => status.nominatedNodeName)).toEqual([undefined, undefined]);
  expect((await explained(world, 'big')).forecast).toMatchObject({
    waitsFor: expect.arrayContaining(['default/old-0', 'default/old-1']),
    waitsForCount: 2,
  });
});

test('there is no forecast behind work that has no limit, and an earlier one is withdrawn', async () => {
  const world = await heldForAnHour().start();
  expect(told(world, 'volcanoGroup', 'big')).toEqual([30, 60]);
  await world.add(lasting('endless', undefined, { spec: { nodeName: 'n1' } })).settle(15 * MINUTE);
  expect(told(world, 'volcanoGroup', 'big')).toBeUndefined();
  expect((await explained(world, 'big')).forecast).toMatchObject({
    expectedStart: null,
    whyNone: 'the work ahead of it has no time limits',
    waitsFor: ['default/endless'],
  });
});

test('a forecast counts only the nodes that the job may use, and the cap of its queue', async () => {
  const pool = (name) => node(name, { gpu: 8, labels: { pool: name } });
  const inCapped = { annotations: { 'scheduling.volcano.sh/queue-name': 'capped' } };
  const world = await new World(
    ['a', 'b', 'c', 'd'].map(pool),
    queue('capped', { capability: gpus(8) }),
    [lasting('on-a', 20, { spec: { nodeName: 'a' } }), lasting('on-b', 200, { spec: { nodeName: 'b' } })],
    lasting('on-c', 100, { ...inCapped, spec: { nodeName: 'c' } }),
    lasting('choosy', 600, { spec: { nodeSelector: { pool: 'b' } } }),
    lasting('over', 600, { ...inCapped, spec: { nodeSelector: { pool: 'd' } } }),
  ).start();
  expect([told(world, 'pod', 'choosy')[1], told(world, 'pod', 'over')[1]]).toEqual([200, 100]);
});

test('a forecast is rewritten only when it moves by much, and never at rest', async () => {
  const world = await heldForAnHour(node('spare')).start();
  await world.add(pod('other', { cpu: 1, spec: { nodeName: 'spare' } })).settle(12 * MINUTE);
  expect(told(world, 'volcanoGroup', 'big')).toEqual([30, 60]);
  await world.add(lasting('long', 300, { spec: { nodeName: 'n1' } })).settle(12 * MINUTE);
  expect(told(world, 'volcanoGroup', 'big')[1]).toBe(312);
  const { writes } = world.cluster;
  await world.settle(4 * HOUR);
  expect(world.cluster.writes).toBe(writes);
});

test('the expected start follows how long jobs have really run', async () => {
  const world = await new World(gpuNodes(1)).start();
  for (let run = 0; run < 4; run++) {
    await world.add(lasting(`past${run}`, 600)).settle(10 * MINUTE);
    await world.finish(`past${run}`).settle(0);
  }
  await world.add(lasting('first', 600), lasting('second', 600)).settle(MINUTE);
  expect(told(world, 'pod', 'second')).toEqual([50, 640]);
});
