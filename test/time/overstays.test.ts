import { expect, test } from 'vitest';
import { evicted, gpuNodes, kaiQueue } from '../support/sharing.js';
import { World } from '../support/world.js';
import { heldForAnHour, HOUR, lasting, limited, MINUTE, wide } from './world.js';

const SHORTEST = { profiles: [{ order: 'shortest' }] };
const graceful = { terminationGracePeriodSeconds: 5 };
const liar = (more) => lasting('liar', undefined, { ...limited('5m'), spec: graceful, ...more });

test.each([
  [{}, ['job-other', 'job-timed']],
  [{ 'volcano.sh/preemptable': 'false' }, []],
])("a member's limit evicts a partner marked %j: %j", async (annotations, want) => {
  const job = wide('job', 0, graceful, { minimum: 2 });
  const world = new World(gpuNodes(2), job, job.member('other', { annotations }), job.member('timed', limited('5m')));
  expect(evicted(await world.start({ ...SHORTEST, settleMs: 10 * MINUTE }))).toEqual(want);
});

test.each([
  ['1m', ['n1']],
  ['10h', []],
])('under a minimum runtime of %s, a limit of 5m backfills on %j', async (preemptMinRuntime, want) => {
  const world = await heldForAnHour(kaiQueue('k', { quota: 0, overQuotaWeight: 0 }, { preemptMinRuntime })).start();
  await world.add(liar({ labels: { 'kai.scheduler/queue': 'k' } })).settle(MINUTE);
  expect(world.where('liar')).toEqual(want);
});

test('a copy of a marked pod is not held to the mark', async () => {
  const annotations = { 'tutti.scheduler/evict-after': 'v1 2030-01-01T00:01:00Z another-uid' };
  const world = new World(gpuNodes(1), liar({ annotations }));
  expect((await world.start({ ...SHORTEST, settleMs: HOUR })).where('liar')).toEqual(['n0']);
});

test('taking the limit off a pod that backfilled does not save it', async () => {
  const world = await (await heldForAnHour().start()).add(liar()).settle();
  const metadata = { annotations: { 'tutti.scheduler/time-limit': null } };
  world.cluster.patch({ kind: 'pod', namespace: 'default', name: 'liar' }, { metadata });
  await (await world.settle(HOUR)).finish('old').settle(MINUTE);
  expect(world.where('big')).toEqual(['n0', 'n1']);
});

test('an overstayer gives way to a holder that comes later', async () => {
  const world = await (await heldForAnHour().start()).add(liar()).settle(20 * MINUTE);
  await world.remove('big').finish('old').settle();
  expect((await world.add(wide('again', 2)).settle(MINUTE)).where('again')).toEqual(['n0', 'n1']);
});

test('once a limit that no one enforces has passed, the hold and the forecast stop counting on it', async () => {
  const early = lasting('early', undefined, { ...limited('30m'), spec: { nodeName: 'n0' } });
  const world = new World(gpuNodes(3), early, lasting('sure', 600, { spec: { nodeName: 'n1' } }), wide('big', 2));
  await world.start({ settleMs: 45 * MINUTE });
  const { annotations } = world.cluster.get({ kind: 'volcanoGroup', namespace: 'default', name: 'big' }).metadata;
  expect(annotations['tutti.scheduler/latest-start']).toBe('2030-01-01T10:00:00Z');
  expect((await world.add(lasting('guest', 20)).settle()).where('guest')).toEqual(['n2']);
});

test('a driver that reaches its limit takes its executors with it', async () => {
  const app = wide('app', 0, graceful, { minimum: 1 });
  const driver = app.member('driver', { labels: { 'spark-role': 'driver' }, ...limited('5m') });
  const world = new World(gpuNodes(2), app, driver, app.member('executor'));
  expect(evicted(await world.start({ ...SHORTEST, settleMs: 10 * MINUTE }))).toEqual(['app-driver', 'app-executor']);
});
