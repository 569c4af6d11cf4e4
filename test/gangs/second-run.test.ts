import { expect, test } from 'vitest';
import { gang, node } from '../support/objects.js';
import { World } from '../support/world.js';

const ownerReferences = [{ apiVersion: 'batch/v1', kind: 'Job', name: 'job', uid: 'job', controller: true }];
const job = gang('job', 3, { each: { cpu: 8, ownerReferences } });

/** The first run has succeeded, and the leader has crashed with only `job-a` of the second one bound. */
async function cutShort(suffixes) {
  const bindsFirst = (api) => ({
    ...api,
    bind: (binding, options) => (/-[bc]$/.test(binding.name) ? new Promise(() => {}) : api.bind(binding, options)),
  });
  const world = await new World(node('x'), node('y'), node('z'), job).start({ wrap: bindsFirst });
  await world
    .finish('job')
    .add(suffixes.map((suffix) => job.member(suffix)))
    .settle();
  expect(world.where('job')).toEqual(['x']);
  world.crash();
  return world;
}

test.each([
  { name: 'a second run', suffixes: ['a', 'b', 'c'] },
  { name: 'a last and smaller batch', suffixes: ['a', 'b'] },
])('$name that a crash cut short is completed', async ({ suffixes }) => {
  const world = await (await cutShort(suffixes)).start();
  await world.settle(120_000);
  expect([world.where('job').length, world.evicted.size]).toEqual([suffixes.length, 0]);
});

test('members that succeeded in an earlier run do not pass for the rest of a commit', async () => {
  const world = await cutShort(['a', 'b', 'c']);
  world.cluster.delete({ kind: 'node', name: 'z' });
  await world.start();
  expect(world.where('job')).toEqual(['x']);
  await world.settle(120_000);
  expect([...world.evicted]).toEqual(['job-a']);
});
