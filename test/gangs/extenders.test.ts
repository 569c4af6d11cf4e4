import { expect, test } from 'vitest';
import { gang, node, pod } from '../support/objects.js';
import { World } from '../support/world.js';

/** Accepts the nodes whose names start with `good`, and answers for the binds that `bind` takes. */
const extender = (bind = () => undefined) => ({
  manages: () => true,
  bind,
  consult: async (_, nodes) => ({
    ok: true,
    value: {
      scores: new Map(nodes.filter((name) => name.startsWith('good')).map((name) => [name, 0])),
      refusals: new Map(nodes.filter((name) => !name.startsWith('good')).map((name) => [name, 'no free slice'])),
    },
  }),
});

test("a pod is told the extender's reasons beside those of the other filters", async () => {
  const nodes = [node('a'), node('b'), node('small', { cpu: 1 }), node('off', { spec: { unschedulable: true } })];
  const world = await new World(nodes, pod('p', { cpu: 2 })).start({ extenders: extender() });
  expect(world.why('p').message).toBe(
    '0/4 nodes are available: 1 Insufficient cpu, 1 node(s) were unschedulable, 2 no free slice.',
  );
});

test('a stalled commit holds up no other unit, and keeps to the nodes that were accepted', async () => {
  let stalled = true;
  const bind = ({ name }) =>
    stalled && name === 'job-1' ? Promise.resolve({ ok: false, status: 503, message: 'busy' }) : undefined;
  const nodes = ['good-0', 'good-1', 'good-2'].map((name) => node(name, { cpu: 1 }));
  const world = new World(nodes, node('bad', { cpu: 64 }), gang('job', 2, { each: { cpu: 1 } }));
  await world.start({ extenders: extender(bind) });
  await world.add(pod('next')).settle();
  expect([world.where('job').length, world.where('next').length]).toEqual([1, 1]);

  const spec = { unschedulable: true };
  const unused = ['good-0', 'good-1', 'good-2'].filter((name) => name !== world.where('job')[0]);
  world.add(unused.map((name) => node(name, { cpu: 1, spec })));
  await world.settle();
  stalled = false;
  await world.settle(20_000);
  expect(world.where('job')).not.toContain('bad');
});
