import { expect, test } from 'vitest';
import { evicted, gpuNodes, lone } from '../support/sharing.js';
import { World } from '../support/world.js';

test.each([
  { value: 'true', want: [] },
  { value: 'false', want: ['resident'] },
])('with disable-preemptible $value, the victims are $want', async ({ value, want }) => {
  const labels = { 'scheduling.koordinator.sh/disable-preemptible': value };
  const resident = lone('resident', 0, { gpu: 8, nodeName: 'n0', labels });
  expect(evicted(await new World(gpuNodes(1), resident, lone('urgent', 10, { gpu: 8 })).start())).toEqual(want);
});
