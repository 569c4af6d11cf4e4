import { expect, test } from 'vitest';
import { gang } from '../support/objects.js';
import { gpuNodes } from '../support/sharing.js';
import { World } from '../support/world.js';

test.each([
  { id: 'yunikorn-default-autogen', want: 0 },
  { id: 'yunikorn-default-uniqueautogen', want: 1 },
])('of two pods with the id $id and room for one, $want start', async ({ id, want }) => {
  const each = { gpu: 8, labels: { 'yunikorn.apache.org/app-id': id } };
  const world = await new World(gpuNodes(1), gang('job', 2, { dialect: 'yunikorn', each })).start();
  expect(world.where('job')).toHaveLength(want);
});
