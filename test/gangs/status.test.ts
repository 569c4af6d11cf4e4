import { expect, test } from 'vitest';
import { gang, node } from '../support/objects.js';
import { World } from '../support/world.js';

async function writesOnRestart(world) {
  const { writes } = world.cluster;
  world.crash();
  await world.start();
  return world.cluster.writes - writes;
}

test.each(['volcano', 'kai', 'native'])('a restart leaves the condition of a waiting %s group', async (dialect) => {
  const job = gang('job', 1, { dialect, minimum: 3 });
  const world = await new World(node('n'), job).start();
  expect(JSON.stringify(world.cluster.objects(job.groupKind)[0].status)).toMatch(/1 of the 3/);
  expect(await writesOnRestart(world)).toBe(0);
});

test('a restart does not take a Volcano group out of Unknown and back, which its Job would act on', async () => {
  const job = gang('job', 3, { dialect: 'volcano' });
  const world = await new World(node('n'), job).start();
  await world
    .remove('job-0', 'job-1')
    .add(job.member('large', { cpu: 9 }))
    .settle();
  expect(world.cluster.objects('volcanoGroup')[0].status.phase).toBe('Unknown');
  expect(await writesOnRestart(world)).toBe(0);
});

test('a status that went out of date while no one led is put right', async () => {
  const job = gang('job', 1, { dialect: 'volcano', minimum: 3 });
  const world = await new World(node('n'), job).start();
  world.crash();
  await world.add(job.member(1)).start();
  expect(world.cluster.objects('volcanoGroup')[0].status.conditions[0].message).toMatch(/2 of the 3/);
});
