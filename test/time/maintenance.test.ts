import { expect, test } from 'vitest';
import { node } from '../support/objects.js';
import { evicted } from '../support/sharing.js';
import { World } from '../support/world.js';
import { lasting, MINUTE, wide } from './world.js';

const at = (minutes) => new Date(Date.UTC(2030, 0, 1) + minutes * MINUTE).toISOString().replace('.000', '');
const closing = (name, minutes) =>
  node(name, { gpu: 8, annotations: { 'tutti.scheduler/unavailable-from': at(minutes) } });
const eightHours = { activeDeadlineSeconds: 8 * 3600 };

test('a gang holds no node that would close before it could start there', async () => {
  const busy = lasting('old', 180, { spec: { nodeName: 'n0' } });
  const world = await new World(closing('n0', 600), closing('n1', 600), busy, wide('big', 2, eightHours)).start();
  expect((await world.add(lasting('fits', 540)).settle()).where('fits')).toEqual(['n1']);
});

test('the latest start counts on no such node', async () => {
  const busy = [lasting('a', 180, { spec: { nodeName: 'n0' } }), lasting('b', 1440, { spec: { nodeName: 'n1' } })];
  const world = await new World(closing('n0', 600), node('n1', { gpu: 8 }), busy, wide('job', 1, eightHours)).start();
  const { annotations } = world.cluster.get({ kind: 'volcanoGroup', namespace: 'default', name: 'job' }).metadata;
  expect(annotations['tutti.scheduler/latest-start']).toBe(at(1440));
});

test.each([
  [60, ['victim']],
  [600, []],
])('with %i s of grace, a pod that has 5 minutes to spare evicts %j', async (terminationGracePeriodSeconds, want) => {
  const victim = lasting('victim', 50, { spec: { nodeName: 'n0', terminationGracePeriodSeconds } });
  const world = await new World(closing('n0', 60), victim, lasting('urgent', 55, { spec: { priority: 100 } })).start();
  expect(evicted(world)).toEqual(want);
});
