// YuniKorn's task groups, as the operators of Ray, Spark and Flink write them.
import { expect, test } from 'vitest';
import { node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const group = (name, minMember, rest = {}) => ({ name, minMember, minResource: { cpu: '1' }, ...rest });
const app =
  (id, groups, labels) =>
  (role, index = 0, spec = {}) =>
    pod(`${id}-${role}-${index}`, {
      cpu: 1,
      labels: { applicationId: id, ...labels },
      annotations: {
        'yunikorn.apache.org/task-group-name': role,
        'yunikorn.apache.org/task-groups': JSON.stringify(groups),
      },
      spec,
    });
const RAY = { 'ray.io/cluster': 'ray' };

test('a Ray cluster starts although one worker group scales from zero', async () => {
  const member = app('ray', [group('head', 1), group('cpu', 1), group('gpu', 0)], RAY);
  const world = await new World(node('n'), member('head')).start();
  expect(world.where('ray')).toEqual([]);
  await world.add(member('cpu')).settle();
  expect(world.where('ray')).toHaveLength(2);
});

test("a RayJob's cluster starts before its submitter exists, and keeps room for it", async () => {
  const member = app('ray', [group('head', 1), group('worker', 1), group('submitter', 1)], RAY);
  const world = await new World(node('n', { cpu: 3 }), member('head')).start();
  expect(world.where('ray')).toEqual([]);
  await world.add(member('worker')).settle();
  await world.add(pod('rival', { cpu: 1 })).settle();
  await world.add(member('submitter')).settle();
  expect([world.where('ray').length, world.where('rival')]).toEqual([3, []]);
});

test("Flink's job manager starts before its task managers exist", async () => {
  const member = app('flink', [group('job', 1), group('task', 2)], { type: 'flink-native-kubernetes' });
  const world = await new World(node('n', { cpu: 3 }), member('job')).start();
  await world.add(pod('rival', { cpu: 1 })).settle();
  expect([world.where('flink'), world.where('rival')]).toEqual([['n'], []]);
});

test.each([false, true])('room is kept on the nodes that the executors name (after a restart: %s)', async (restart) => {
  const [drivers, executors] = ['small', 'spot'].map((pool) => ({ nodeSelector: { pool } }));
  const member = (id) =>
    app(id, [group('driver', 1, drivers), group('executor', 4, executors)], { 'spark-role': 'driver' });
  const world = await new World(
    node('small', { cpu: 2, labels: { pool: 'small' } }),
    node('spot', { cpu: 6, labels: { pool: 'spot' } }),
    member('a')('driver', 0, drivers),
  ).start();
  if (restart) world.crash();
  world.add(member('b')('driver', 0, drivers));
  await (restart ? world.start() : world.settle());
  expect([world.where('a'), world.where('b'), world.why('b').reason]).toEqual([['small'], [], 'WaitingForReservation']);
});
