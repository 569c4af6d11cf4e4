import { expect, test } from 'vitest';
import { gang, node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const oneCpu = { each: { cpu: 1 } };
const ownedBy = (uid) => ({
  cpu: 1,
  ownerReferences: [{ apiVersion: 'batch/v1', kind: 'Job', name: 'job', uid, controller: true }],
});
const restarts = [false, true];

async function restart(world, wanted) {
  if (!wanted) return world.settle();
  world.crash();
  return world.start();
}

test.each(restarts)('a retry starts although a peer has succeeded (after a restart: %s)', async (restarted) => {
  const job = gang('job', 3, oneCpu);
  const world = await new World(node('n'), job).start();
  await world.finish('job-0').finish('job-1', 'Failed').settle();
  await restart(world, restarted);
  await world.add(job.member('retry')).settle(0);
  expect(world.where('job-retry')).toEqual(['n']);
});

test.each(restarts)('replacements wait a little for each other, then go (after a restart: %s)', async (restarted) => {
  const job = gang('job', 4, oneCpu);
  const world = await new World(node('n'), job).start();
  await restart(world.remove('job-0', 'job-1'), restarted);
  await world.add(job.member('again')).settle(1000);
  expect(world.where('job')).toHaveLength(2);
  await world.settle();
  expect(world.where('job')).toHaveLength(3);
});

test('a gang that keeps losing members still gets its replacements', async () => {
  const job = gang('job', 30);
  const world = await new World(node('n'), job).start();
  await world.remove('job-29').settle();
  for (let index = 0; index < 10; index++)
    await world
      .remove(`job-${index}`)
      .add(job.member(`again-${index}`))
      .settle(2000);
  expect(world.where('job-again')).toHaveLength(10);
});

test('a long stream of surplus does not use up the grace for a later loss', async () => {
  const job = gang('job', 3, { each: { cpu: 1 } });
  const world = await new World(node('n'), job).start();
  for (let index = 0; index < 10; index++) await world.add(job.member(`extra-${index}`, { cpu: 0 })).settle(2000);
  await world.remove('job-extra', 'job-0', 'job-1').add(job.member('again')).settle(1000);
  expect(world.where('job-again')).toEqual([]);
});

test('replacements start together or not at all', async () => {
  const job = gang('job', 4, oneCpu);
  const world = await new World(node('n', { cpu: 4 }), job).start();
  await world
    .remove('job-0', 'job-1')
    .add(pod('squatter', { cpu: 1, spec: { nodeName: 'n' } }), job.member('a'), job.member('b'))
    .settle();
  expect([world.where('job').length, world.evicted.size]).toEqual([2, 0]);
  await world.remove('squatter').settle();
  expect(world.where('job')).toHaveLength(4);
});

test('a replacement goes ahead of an older pod', async () => {
  const job = gang('job', 2, oneCpu);
  const world = await new World(node('n', { cpu: 2 }), job).start();
  await world.add(pod('older', { cpu: 1, creationTimestamp: '2020-01-01T00:00:00Z' })).settle();
  await world.remove('job-1').add(job.member('again')).settle();
  expect([world.where('job-again'), world.where('older')]).toEqual([['n'], []]);
});

test.each(restarts)('a raised minimum is met in full (after a restart: %s)', async (restarted) => {
  const job = gang('job', 2, oneCpu);
  const world = await new World(node('n'), job).start();
  await restart(world.add(gang('job', 0, { minimum: 4 }), job.member(2)), restarted);
  expect(world.where('job')).toHaveLength(2);
  await world.add(job.member(3)).settle();
  expect(world.where('job')).toHaveLength(4);
});

test('a gang run again under its old name needs its whole minimum', async () => {
  const job = gang('job', 2, { each: ownedBy('first') });
  const world = await new World(node('n'), job).start();
  await world
    .finish('job')
    .add(job.member('a', ownedBy('second')))
    .settle();
  expect(world.why('job-a').message).toMatch(/1 of the 2/);
  await world.add(job.member('b', ownedBy('second'))).settle();
  expect(world.where('job')).toHaveLength(2);
});

test("a job's last retry starts after all its peers have succeeded", async () => {
  const job = gang('job', 3, { each: ownedBy('job') });
  const world = await new World(node('n'), job).start();
  await world.finish('job-2', 'Failed').finish('job').add(job.member('retry')).settle();
  expect(world.where('job')).toEqual(['n']);
});

test("a Kueue group's last retry starts although its pods have no controller, but a new run is whole", async () => {
  const job = gang('job', 3, { dialect: 'kueue' });
  const world = await new World(node('n'), job).start();
  await world.finish('job-2', 'Failed').finish('job').add(job.member('retry')).settle();
  expect(world.where('job')).toEqual(['n']);
  await world.finish('job').add(job.member('next')).settle();
  expect(world.why('job').message).toMatch(/1 of the 3/);
});

test('a member bound by hand does not start its gang', async () => {
  const job = gang('job', 2, { minimum: 4, ...oneCpu });
  const world = await new World(node('n'), job, job.member('manual', { spec: { nodeName: 'n' } })).start();
  expect(world.where('job')).toHaveLength(1);
});

test('a group made again under the same name brings its new minimum', async () => {
  const job = gang('job', 2, { minimum: 3, ...oneCpu });
  const world = await new World(node('n'), job).start();
  world.cluster.delete({ kind: 'pluginsGroup', namespace: 'default', name: 'job' });
  await world.settle();
  expect(world.why('job').message).toMatch(/does not exist/);
  await world.add(gang('job', 0, { minimum: 2 })).settle();
  expect(world.where('job')).toHaveLength(2);
});

test('standing in for Volcano, a pod gets time to be put in its group', async () => {
  const volcano = { spec: { schedulerName: 'volcano' } };
  const job = gang('job', 2, { dialect: 'volcano', each: volcano });
  const world = await new World(node('n')).start({ profiles: [{ name: 'volcano' }] });
  await world.add(pod('job-0', volcano), pod('lone', volcano)).settle(1000);
  await world.add(job.group, job.pods[0]).settle();
  expect([world.where('job'), world.where('lone')]).toEqual([[], ['n']]);
});

test('at rest it writes nothing and sets no timer', async () => {
  const world = await new World(
    node('n'),
    gang('running', 2, oneCpu),
    gang('waiting', 2, { each: { cpu: 7 } }),
    pod('large', { cpu: 9 }),
  ).start();
  await world.settle(120_000);
  const { writes } = world.cluster;
  await world.add(node('n', { annotations: { beat: '1' } }), node('useless', { cpu: '1m' })).settle(120_000);
  expect([world.cluster.writes - writes, world.clock.nextDueAt]).toEqual([0, undefined]);
});

test('a group whose pods move to another scheduler is left alone from then on', async () => {
  const job = gang('job', 2, { dialect: 'volcano' });
  const world = await new World(node('n'), job).start();
  await world.remove('job').settle();
  const [before] = structuredClone(world.cluster.objects('volcanoGroup'));
  await world
    .add([0, 1].map((index) => job.member(index, { spec: { schedulerName: 'other', nodeName: 'n' } })))
    .settle();
  expect(world.cluster.objects('volcanoGroup')).toEqual([before]);
});

test("YuniKorn's task groups hold without an application id", async () => {
  const { pods } = gang('job', 2, { dialect: 'yunikorn', ...oneCpu });
  const anonymous = pods.map((one) => ({ ...one, metadata: { ...one.metadata, labels: {} } }));
  const world = await new World(node('a', { cpu: 1 }), anonymous).start();
  expect(world.where('job')).toEqual([]);
  await world.add(node('b', { cpu: 1 })).settle();
  expect(world.where('job')).toEqual(['a', 'b']);
});

test('a minimum that members in flight already meet gives no empty plan', async () => {
  const job = gang('job', 0, { minimum: 1 });
  const world = await new World(node('n'), job, job.member('a', { cpu: 20 }), job.member('b', { cpu: 30 })).start();
  const { queue, planner } = world.scheduler;
  const [unit] = queue.units();
  const counted = [{ ...unit.pods[0], uid: 'in-flight' }];
  expect(await planner.plan({ ...unit, needs: [{ ...unit.needs[0], counted }] })).toMatchObject({ result: 'no-room' });
});

test("Volcano's queues are made although their CRD comes after that of its groups", async () => {
  const world = new World();
  world.cluster.setServed('volcanoQueue', false);
  await world.start({ profiles: [{ name: 'volcano' }] });
  world.cluster.setServed('volcanoQueue', true);
  await world.settle();
  expect(world.cluster.objects('volcanoQueue').map(({ metadata }) => metadata.name)).toEqual(['root', 'default']);
});

test.each([
  { policy: 'once-satisfied', want: 2 },
  { policy: 'waiting-and-running', want: 1 },
])('under $policy, one replacement for two lost members leaves $want running', async ({ policy, want }) => {
  const annotations = { 'gang.scheduling.koordinator.sh/match-policy': policy };
  const job = gang('job', 3, { dialect: 'koordinator', each: { annotations } });
  const world = await new World(node('n'), job).start();
  await world.remove('job-0', 'job-1').add(job.member('a')).settle();
  expect(world.where('job')).toHaveLength(want);
  await world.add(job.member('b')).settle();
  expect(world.where('job')).toHaveLength(3);
});
