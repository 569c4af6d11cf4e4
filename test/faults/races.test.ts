// Races that few seeds reach, each played directly.
import { expect, test } from 'vitest';
import { gang, node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

const NODES = [node('a'), node('b')];
const THROTTLED = { ok: false, status: 429, message: 'too many requests' };
const NO_REPLY = { ok: false, status: 0, message: 'timed out' };
const REFUSED = { ok: false, status: 403, message: 'denied' };

/** Throttles the binds of the pods whose names are in `held` at the time. */
const holding = (held) => (api) => ({
  ...api,
  bind: async (binding, options) => (held.has(binding.name) ? THROTTLED : api.bind(binding, options)),
});

test('a commit binds no more members once a bound one has failed, and is rolled back', async () => {
  const held = new Set(['job-2']);
  const world = await new World(NODES, gang('job', 3)).start({ wrap: holding(held) });
  await world.finish('job-0', 'Failed').settle();
  held.clear();
  await world.settle(120_000);
  expect(world.where('job')).toEqual([]);
  expect([...world.evicted]).toEqual(['job-1']);
});

test('a replacement is not bound once its gang has lost its last live member', async () => {
  const job = gang('job', 2);
  const held = new Set(['job-2']);
  const world = await new World(NODES, job).start({ wrap: holding(held) });
  await world.remove('job-0').add(job.member(2)).settle();
  await world.remove('job-1').settle();
  held.clear();
  await world.settle(60_000);
  expect(world.where('job')).toEqual([]);
  expect(world.why('job').message).toMatch(/too few members/);
});

test('nor is it when the only other replacement has been bound and has succeeded', async () => {
  const job = gang('job', 3);
  const held = new Set(['job-4']);
  const world = await new World(NODES, job).start({ wrap: holding(held) });
  await world.remove('job-0', 'job-1').add(job.member(3), job.member(4)).settle();
  expect(world.where('job-3')).toHaveLength(1);
  await world.finish('job-3').remove('job-2').settle(10_000);
  expect(world.why('job').message).toMatch(/too few members/);
  held.clear();
  await world.settle(120_000);
  expect(world.where('job')).toEqual([]);
});

test('a gang whose last bind landed unanswered is not rolled back when that member is deleted', async () => {
  const world = new World(NODES, gang('job', 2));
  const wrap = (api) => ({
    ...api,
    async bind(binding, options) {
      const reply = await api.bind(binding, options);
      if (binding.name !== 'job-1') return reply;
      world.remove('job-1');
      return NO_REPLY;
    },
  });
  await world.start({ wrap, settleMs: 300_000 });
  expect(world.where('job-0')).toHaveLength(1);
});

test('a new leader rolls back a linked commit whose PodGroup it could not see at first', async () => {
  const links = ['default/left', 'default/right'];
  const [left, right] = ['left', 'right'].map((name) => gang(name, 1, { dialect: 'koordinatorGroup', links }));
  const wrap = holding(new Set(['right-0']));
  const world = await new World(NODES, left, right).start({ wrap });
  world.crash();
  world.cluster.delete({ kind: 'koordinatorGroup', name: 'right' });
  world.cluster.patch({ kind: 'node', name: 'a' }, { spec: { unschedulable: true } });
  world.cluster.patch({ kind: 'node', name: 'b' }, { spec: { unschedulable: true } });
  await world.start();
  await world.add(right.group).settle(120_000);
  expect([...world.evicted]).toEqual(['left-0']);
});

test('a surplus member evicts no one until the minimum of its gang is bound', async () => {
  const held = new Set(['job-0']);
  const job = gang('job', 2, { minimum: 1, each: { cpu: 8, spec: { priority: 10 } } });
  const world = await new World(NODES, pod('low', { cpu: 8, spec: { nodeName: 'b' } }), job).start({
    wrap: holding(held),
  });
  expect([...world.evicted]).toEqual([]);
  held.clear();
  await world.settle(10_000);
  expect([...world.evicted]).toEqual(['low']);
});

test('an executor whose bind is refused gives its room back to its gang', async () => {
  const job = gang('job', 1, { each: { cpu: 4 }, group: { spec: { minResources: { cpu: '8' } } } });
  let refusing = true;
  const wrap = (api) => ({
    ...api,
    bind: async (binding, options) => (refusing && binding.name === 'job-1' ? REFUSED : api.bind(binding, options)),
  });
  const world = await new World(node('a'), job).start({ wrap });
  await world.add(pod('other', { cpu: 4 }), job.member(1)).settle();
  refusing = false;
  await world.settle(20_000);
  expect([world.where('job'), world.where('other')]).toEqual([['a', 'a'], []]);
});

test('a new leader keeps the room for executors, though a nominee would take it', async () => {
  const urgent = { priority: 10 };
  const job = gang('job', 1, { each: { cpu: 2, spec: urgent }, group: { spec: { minResources: { cpu: '5' } } } });
  const world = await new World(node('a'), pod('low', { cpu: 3, spec: { nodeName: 'a' } }), job).start();
  await world.add(pod('nominee', { cpu: 3, spec: urgent })).settle();
  expect([...world.evicted]).toEqual(['low']);
  world.crash();
  await world.start();
  expect(world.where('nominee')).toEqual([]);
  await world
    .remove('low')
    .add(job.member(1, { cpu: 3 }))
    .settle();
  expect([world.where('job'), world.where('nominee')]).toEqual([['a', 'a'], ['a']]);
});
