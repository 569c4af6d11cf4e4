import { expect, test } from 'vitest';
import { gang, node } from '../support/objects.js';
import { World } from '../support/world.js';

test('every member of a refused gang shows the refusal, and is not written to again on each retry', async () => {
  const denied = { ok: false, status: 403, message: 'denied' };
  let patches = 0;
  const wrap = (api) => ({
    ...api,
    bind: () => Promise.resolve(denied),
    patch: (...request) => (patches++, api.patch(...request)),
  });
  const job = gang('job', 4, { minimum: 3, each: { cpu: 1 } });
  const world = await new World(node('tiny', { cpu: 1 }), job).start({ wrap });
  await world.add(node('n')).settle();
  expect(world.pods('job').map(({ status }) => status.conditions[0].reason)).toEqual(Array(4).fill('SchedulerError'));
  patches = 0;
  await world.settle(60_000);
  expect(patches).toBe(0);
});
