import { expect, test } from 'vitest';
import { gang, pod } from '../support/objects.js';
import { counts, drain, evicted, lone } from '../support/sharing.js';
import {
  ClaimWorld,
  from,
  gpus,
  mounting,
  nodes,
  slice,
  storageClass,
  template,
  times,
  volume,
  volumeClaim,
} from './objects.js';

const oneDevice = (spec = {}, size = {}) => ({ ...size, spec: { ...from('one').spec, ...spec } });

test("a nominee's devices are held while its victims leave, and other nodes' are not", async () => {
  const world = new ClaimWorld(
    nodes(2),
    [slice('n0', 1), slice('n1', 2), template('one', gpus(1))],
    [lone('stays', 100, { cpu: 8, nodeName: 'n0' }), lone('victim', 0, { cpu: 8, nodeName: 'n1' })],
    gang('job', 2, { each: oneDevice({ priority: 10 }, { cpu: 1 }) }),
  );
  await (await world.start()).add(times(2, (at) => pod(`small-${at}`, oneDevice()))).settle();
  expect([evicted(world), world.where('small')]).toEqual([['victim'], ['n0']]);
  expect(world.why('small').message).toContain('Room is held for gang default/job');
  await drain(world);
  expect(world.where('job')).toEqual(['n1', 'n1']);
});

test.each([
  { name: 'are held for a large gang', restartPolicy: 'Never', want: [3, 0] },
  { name: 'are not held if a service will always have one', restartPolicy: 'Always', want: [0, 2] },
])('devices $name', async ({ restartPolicy, want }) => {
  const batch = (name, policy = 'Never') => pod(name, oneDevice({ restartPolicy: policy }));
  const world = new ClaimWorld(nodes(1), slice('n0', 3), template('one', gpus(1)));
  await world.add(batch('old-0'), batch('old-1'), batch('old-2', restartPolicy)).start();
  await world.add(gang('job', 3, { each: oneDevice({ priority: 10, preemptionPolicy: 'Never' }) })).settle();
  for (const at of [0, 1])
    await world
      .add(batch(`new-${at}`))
      .remove(`old-${at}`)
      .settle();
  expect(counts(world, 'new')).toEqual([want[1]]);
  await world.remove('old-2').settle();
  expect(counts(world, 'job', 'new')).toEqual(want);
});

test('the user of a ReadWriteOncePod claim is preempted, as in kube-scheduler', async () => {
  const sole = { accessModes: ['ReadWriteOncePod'] };
  const world = new ClaimWorld(
    nodes(2),
    storageClass(),
    volume('v', undefined, '10Gi', sole),
    volumeClaim('data', '10Gi', sole),
  );
  await world.add(lone('low', 0, mounting('data'))).start();
  await drain(await world.add(lone('high', 10, mounting('data'))).settle());
  expect([evicted(world), counts(world, 'high')]).toEqual([['low'], [1]]);
});
