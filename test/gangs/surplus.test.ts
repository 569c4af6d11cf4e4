import { expect, test } from 'vitest';
import { gang, node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const onlyWaiting = (size) =>
  gang('job', size, {
    dialect: 'koordinator',
    minimum: 2,
    each: { cpu: 1, annotations: { 'gang.scheduling.koordinator.sh/match-policy': 'only-waiting' } },
  });

test('under only-waiting, members beyond the minimum start in batches of it', async () => {
  const job = onlyWaiting(5);
  const world = await new World(node('n'), job).start();
  expect(world.where('job')).toHaveLength(4);
  expect(world.why('job').message).toMatch(/1 of the 2 .* only-waiting/);
  await world.add(job.member(5)).settle();
  expect(world.where('job')).toHaveLength(6);
});

test('under only-waiting, a batch that does not fit sees no bind, and nor does a lone replacement', async () => {
  const world = await new World(node('n', { cpu: 3 }), onlyWaiting(4)).start();
  expect([world.where('job').length, world.why('job').reason]).toEqual([2, 'Unschedulable']);
  await world.remove('job-0', 'job-3').settle();
  expect([world.where('job').length, world.why('job').reason]).toEqual([1, 'WaitingForGang']);
});

test('a later batch takes its turn behind an older pod', async () => {
  const job = onlyWaiting(2);
  const world = await new World(node('n', { cpu: 2 }), job).start();
  await world.add(pod('older', { cpu: 2 })).settle();
  await world.add(job.member(2), job.member(3)).settle();
  await world.add(node('late', { cpu: 2 })).settle();
  expect(world.where('older')).toEqual(['late']);
});

test('a surplus member takes its turn although its gang lacks another role', async () => {
  const group = { spec: { minTaskMember: { leader: 1, worker: 1 } } };
  const job = gang('job', 0, { dialect: 'volcano', minimum: 2, group });
  const member = (name, task, cpu) => job.member(name, { cpu, annotations: { 'volcano.sh/task-spec': task } });
  const first = [member('leader', 'leader', 0), member('worker', 'worker', 1)];
  const world = await new World(node('n', { cpu: 1 }), job, first).start();
  await world.add(pod('older', { cpu: 1 })).settle();
  await world
    .remove('job-leader')
    .add(member('extra', 'worker', 1))
    .settle();
  await world.add(node('late', { cpu: 1 })).settle();
  expect([world.where('older'), world.where('job-extra')]).toEqual([['late'], []]);
});

test('members in flight count towards no minimum of a gang that has not started', async () => {
  const job = gang('job', 2, { dialect: 'volcano', minimum: 0 });
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const refused = { ok: false, status: 403, message: 'refused' };
  const holding = (api) => ({
    ...api,
    bind: (binding, options) => (binding.name === 'job-late' ? api.bind(binding, options) : held),
  });
  const world = await new World(node('n'), job).start({ wrap: holding });
  await world.add(gang('job', 0, { dialect: 'volcano', minimum: 3 }), job.member('late')).settle();
  expect(world.where('job')).toEqual([]);
  release(refused);
  await world.remove('job-0').settle();
  expect([world.where('job'), world.why('job-late').message]).toEqual([[], expect.stringMatching(/2 of the 3/)]);
});

test('with no minimum, a first member that fits nowhere blocks no other', async () => {
  const job = gang('job', 0, { dialect: 'volcano', minimum: 0, group: { spec: { minResources: { cpu: '1' } } } });
  const members = [job.member('a', { cpu: 9 }), job.member('b', { cpu: 1 }), job.member('c', { cpu: 1 })];
  const world = await new World(node('n'), job, members).start();
  expect(['a', 'b', 'c'].map((suffix) => world.where(`job-${suffix}`))).toEqual([[], ['n'], ['n']]);
});
