import { expect, test } from 'vitest';
import { gang, node } from '../support/objects.js';
import { World } from '../support/world.js';

const volcano = (minimum, spec) => gang('job', 0, { dialect: 'volcano', minimum, group: { spec }, each: { cpu: 1 } });
const task = (name) => ({ annotations: { 'volcano.sh/task-spec': name } });
const withLeader = volcano(3, { minTaskMember: { leader: 1, worker: 2 } });
const leader = withLeader.member('leader', task('leader'));
const workers = [0, 1, 2, 3].map((index) => withLeader.member(`worker-${index}`, task('worker')));

test("surplus workers leave a lost leader's room to its replacement", async () => {
  const world = await new World(node('n', { cpu: 3 }), withLeader, leader, workers.slice(0, 3)).start();
  await world.remove('job-leader').settle(2000);
  await world.add(leader).settle();
  expect([world.where('job-leader'), world.where('job-worker')]).toEqual([['n'], ['n', 'n']]);
});

test('with no replacement in sight, the surplus goes on one by one', async () => {
  const world = await new World(node('n', { cpu: 3 }), withLeader, leader, workers).start();
  await world.remove('job-leader').settle();
  expect(world.where('job-worker')).toHaveLength(3);
});

const inParts = volcano(2, {
  subGroupPolicy: [{ name: 'p', matchLabelKeys: ['part'], subGroupSize: 2, minSubGroups: 1 }],
});
const part = (name, ...indexes) =>
  indexes.map((index) => inParts.member(`${name}-${index}`, { labels: { part: name } }));

test('a subgroup beyond the minimum starts whole or not at all, and blocks no other', async () => {
  const large = [0, 1].map((index) => inParts.member(`b-${index}`, { cpu: 2, labels: { part: 'b' } }));
  const world = await new World(node('n', { cpu: 5 }), inParts, part('a', 0, 1), large, part('c', 0, 1)).start();
  expect(['job-a', 'job-b', 'job-c'].map((key) => world.where(key).length)).toEqual([2, 0, 2]);
  expect(world.pods('job-b').map(({ status }) => status.conditions[0].reason)).toEqual([
    'Unschedulable',
    'Unschedulable',
  ]);
  await world.add(node('late', { cpu: 2 })).settle();
  expect([world.where('job-b'), world.why('job-b').message]).toEqual([[], expect.stringContaining('Insufficient cpu')]);
  await world.add(node('later', { cpu: 2 })).settle();
  expect(world.where('job-b')).toEqual(['late', 'later']);
});

test('a subgroup waits for its last member, and then takes replacements and extras singly', async () => {
  const world = await new World(node('n'), inParts, part('a', 0, 1), part('b', 0)).start();
  expect(world.why('job-b')).toMatchObject({
    reason: 'WaitingForGang',
    message: expect.stringContaining('1 of the 2'),
  });
  await world.add(part('b', 1, 2)).settle();
  expect(world.where('job-b')).toHaveLength(3);
  await world.remove('job-b-0', 'job-b-1').add(part('b', 3)).settle();
  expect(world.where('job-b')).toHaveLength(2);
});

test('a minimum above what the subgroups ask for is made up of whole subgroups', async () => {
  const job = volcano(3, { subGroupPolicy: [{ name: 'p', matchLabelKeys: ['part'], subGroupSize: 2 }] });
  const world = await new World(node('n', { cpu: 3 }), job, part('a', 0, 1), part('b', 0, 1)).start();
  expect(world.where('job')).toEqual([]);
  await world.add(node('late', { cpu: 1 })).settle();
  expect(world.where('job')).toHaveLength(4);
});

test("a role's raised minimum is met in full, although the gang's own is the same", async () => {
  const world = await new World(node('n'), volcano(3, { minTaskMember: { worker: 1 } }), workers.slice(0, 3)).start();
  await world.add(volcano(3, { minTaskMember: { leader: 2, worker: 1 } }), leader).settle();
  expect([world.where('job-leader'), world.why('job').message]).toEqual([[], expect.stringMatching(/1 of the 2/)]);
  await world.add(withLeader.member('leader-1', task('leader'))).settle();
  expect(world.where('job-leader')).toHaveLength(2);
});

test('a change to the group that raises no role lets some replacements go ahead of the rest', async () => {
  const world = await new World(node('n'), withLeader, leader, workers.slice(0, 2)).start();
  await world.remove('job-leader', 'job-worker-0').settle();
  await world.add(volcano(3, { minTaskMember: { leader: 1, worker: 2 }, priorityClassName: 'other' }), leader).settle();
  expect(world.where('job-leader')).toEqual(['n']);
});
