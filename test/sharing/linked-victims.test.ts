// A gang with a one-sided link cannot start without the gang that it names.
import { expect, test } from 'vitest';
import { type Gang, gang, node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const leader = (size: number, minimum = size): Gang =>
  gang('leader', size, { dialect: 'koordinator', minimum, each: { cpu: 4 } });
const follower = (cpu: number): Gang =>
  gang('follower', 1, { dialect: 'koordinator', links: ['default/leader'], each: { cpu, spec: { priority: 10 } } });

test('a gang does not evict the gang that it waits for', async () => {
  const world = await new World(node('a'), leader(2)).start();
  await world.add(follower(4)).settle();
  expect([...world.evicted]).toEqual([]);
});

test('it evicts a dearer pod instead', async () => {
  const world = await new World(node('a'), leader(1), pod('other', { cpu: 4, spec: { priority: 5 } })).start();
  await world.add(follower(4)).settle();
  expect([...world.evicted]).toEqual(['other']);
});

test('it may take the surplus of that gang', async () => {
  const world = await new World(node('a'), leader(2, 1)).start();
  await world.add(follower(4)).settle();
  expect(world.evicted.size).toBe(1);
  await world.remove(...world.evicted).settle();
  expect(world.where('follower')).toEqual(['a']);
});

test('but not its last live member', async () => {
  const world = await new World(node('a'), leader(2, 1)).start();
  await world.finish('leader-0').add(follower(8)).settle();
  expect([...world.evicted]).toEqual([]);
});

test('once it has started, its surplus may evict that gang', async () => {
  const job = follower(4);
  const world = await new World(node('a'), leader(1), job).start();
  await world.add(job.member(1)).settle();
  expect([...world.evicted]).toEqual(['leader-0']);
});
