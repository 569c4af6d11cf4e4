import { expect, test } from 'vitest';
import { silentLog } from '../../src/runtime/log.js';
import { object } from '../support/objects.js';
import { counts, gpuNodes, queue, times } from '../support/sharing.js';
import { World } from '../support/world.js';
import { HOUR, lasting } from './world.js';

const usageRecord = { namespace: 'default', name: 'usage' };
const options = { profiles: [{ usageHalfLifeMs: HOUR }], usageRecord };
const of = (name, queueName) =>
  lasting(name, undefined, { annotations: { 'scheduling.volcano.sh/queue-name': queueName } });
const recordOf = (text) => ({ ...object('configMap', 'usage'), data: { 'usage.json': text } });

test.for([
  { name: 'without a half-life, the older job goes first', start: {}, want: 'again' },
  { name: 'with one, the queue that has not run does', start: options, want: 'newcomer' },
  { name: 'and still does after a failover', start: options, failover: true, want: 'newcomer' },
])('$name', async ({ start, failover, want }) => {
  const world = await new World(gpuNodes(1), queue('a'), queue('b'), of('first', 'a')).start(start);
  await world.add(of('again', 'a')).settle(HOUR);
  await world.add(of('newcomer', 'b')).settle();
  if (failover) world.crash();
  world.finish('first');
  await (failover ? world.start(start) : world.settle());
  expect(world.where(want)).toEqual(['n0']);
});

test('steady use is written once', async () => {
  const world = await new World(gpuNodes(1), queue('a'), of('first', 'a')).start(options);
  const { writes } = world.cluster;
  await world.settle(24 * HOUR);
  expect([world.cluster.writes, world.cluster.objects('configMap').length]).toEqual([writes, 1]);
});

test.for([
  {
    name: 'format 1 is read',
    text: '{"formatVersion":1,"queues":[{"id":"volcanoQueue/a","average":0.9,"share":0,"at":1893456000000}]}',
    want: ['newcomer', []],
  },
  {
    name: 'one that is cut short is not',
    text: '{"formatVersion":1,"queu',
    want: ['again', [expect.stringMatching(/starts from nothing/)]],
  },
])('of stored records, $name', async ({ text, want: [first, errors] }) => {
  const logged = [];
  const log = { ...silentLog, error: (message) => logged.push(message) };
  const world = await new World(
    gpuNodes(1),
    queue('a'),
    queue('b'),
    recordOf(text),
    of('again', 'a'),
    of('newcomer', 'b'),
  ).start({ ...options, log });
  expect([world.where(first), logged]).toEqual([['n0'], errors]);
});

test("on a full cluster, one queue's old backlog does not keep another from its fair share", async () => {
  const backlog = times(40, (index) => of(`a-${String(index).padStart(2, '0')}`, 'a'));
  const world = await new World(gpuNodes(8), queue('a'), queue('b'), backlog).start({ settleMs: HOUR });
  await world.add(times(10, (index) => of(`b-${index}`, 'b'))).settle(HOUR);
  for (let index = 0; index < 6; index++) await world.finish(`a-0${index}`).settle();
  expect(counts(world, 'a', 'b')).toEqual([4, 4]);
});
