import { expect, test } from 'vitest';
import { parseGroup } from '../../src/model/group.js';
import type { GroupKind } from '../../src/model/kinds.js';
import type { Status } from '../../src/model/types.js';
import type { GroupProgress } from '../../src/report/progress.js';
import { object } from '../support/objects.js';
import { World } from './world.js';

type Facts = Partial<GroupProgress>;
const NOTHING: GroupProgress = {
  ...{ members: 0, bound: 0, running: 0, succeeded: 0, failed: 0 },
  ...{ started: false, admitted: false, owner: undefined, wait: undefined },
};
const wait: Status = { reason: 'Unschedulable', message: '1 of 2 fit on 3 nodes', cause: '1 of 2 fit' };
const waiting: Facts = { members: 2, wait };
const halfBound: Facts = { members: 2, bound: 1 };
const bound: Facts = { members: 2, bound: 2, started: true };
const running: Facts = { ...bound, running: 2 };
const oneFailed: Facts = { members: 2, bound: 1, running: 1, failed: 1, started: true };
const short: Facts = { members: 1, bound: 1, running: 1, started: true };
const done: Facts = { members: 2, succeeded: 2 };
const nextBatch: Facts = { members: 4, succeeded: 2, wait };

/** A group with a minimum of two. */
function groupOf(kind: GroupKind, status?: Record<string, unknown>, world = new World()) {
  const spec = kind === 'nativeGroup' ? { schedulingPolicy: { gang: { minCount: 2 } } } : { minMember: 2 };
  const target = { kind, namespace: 'default', name: 'g' };
  world.cluster.apply(object(kind, 'g', { spec, ...(status && { status }) }));
  const current = () => parseGroup(kind, world.cluster.get(target)!);
  const report = async (facts: Facts, group = current()) => {
    world.reporter.group(group, { ...NOTHING, ...facts });
    await world.settle();
    return current().status as Record<string, unknown>;
  };
  return { world, target, current, report };
}

test.each<{ kind: GroupKind; facts: Facts[]; want: string }>([
  {
    kind: 'pluginsGroup',
    facts: [{ members: 1 }, waiting, bound, running, done, {}],
    want: 'Pending Scheduling Scheduling Running Finished Finished',
  },
  { kind: 'pluginsGroup', facts: [oneFailed, {}, bound, running], want: 'Failed Failed Failed Running' },
  {
    kind: 'koordinatorGroup',
    facts: [{}, waiting, halfBound, bound, running, done],
    want: 'Pending PreScheduling Scheduling Scheduled Running Finished',
  },
  {
    kind: 'volcanoGroup',
    facts: [{}, { admitted: true }, {}, halfBound, bound, oneFailed, done, {}],
    want: 'Pending Inqueue Inqueue Inqueue Running Running Completed Completed',
  },
  { kind: 'volcanoGroup', facts: [running, short, { ...short, wait }, {}], want: 'Running Inqueue Unknown Inqueue' },
  { kind: 'volcanoGroup', facts: [running, nextBatch, done], want: 'Running Inqueue Completed' },
  { kind: 'volcanoGroup', facts: [running, { members: 4, failed: 2, wait }], want: 'Running Inqueue' },
  { kind: 'kaiGroup', facts: [running, nextBatch, done], want: 'Running Pending Completed' },
  { kind: 'kaiGroup', facts: [waiting, halfBound, bound, done], want: 'Pending Pending Running Completed' },
])('$kind goes through $want', async ({ kind, facts, want }) => {
  const { world, report } = groupOf(kind);
  const phases = [];
  for (const step of facts) {
    phases.push((await report(step)).phase);
    const writes = world.writes.length;
    await report(step);
    expect(world.writes).toHaveLength(writes);
  }
  expect(phases.join(' ')).toBe(want);
});

const { message } = wait;
test.each<{ kind: GroupKind; wantWaiting: object; wantRunning: object }>([
  {
    kind: 'pluginsGroup',
    wantWaiting: { occupiedBy: 'default/job', scheduleStartTime: '2030-01-01T00:00:00Z' },
    wantRunning: { running: 2, succeeded: 0, failed: 0, scheduleStartTime: '2030-01-01T00:00:00Z' },
  },
  { kind: 'koordinatorGroup', wantWaiting: { scheduled: 0 }, wantRunning: { scheduled: 2, running: 2 } },
  {
    kind: 'volcanoGroup',
    wantWaiting: { conditions: [{ type: 'Unschedulable', status: 'True', reason: 'NotEnoughResources', message }] },
    wantRunning: { running: 2, conditions: [{ type: 'Scheduled', status: 'True' }] },
  },
  {
    kind: 'kaiGroup',
    wantWaiting: { pending: 2, schedulingConditions: [{ type: 'UnschedulableOnNodePool', message }] },
    wantRunning: { pending: 0, running: 2, schedulingConditions: [] },
  },
  {
    kind: 'nativeGroup',
    wantWaiting: { conditions: Array(2).fill({ status: 'False', reason: 'Unschedulable', message }) },
    wantRunning: {
      conditions: ['PodGroupScheduled', 'PodGroupInitiallyScheduled'].map((type) => ({ type, status: 'True' })),
    },
  },
])('$kind has its own fields, which a restart does not write again', async ({ kind, wantWaiting, wantRunning }) => {
  const { report } = groupOf(kind);
  for (const [facts, want] of [
    [{ ...waiting, owner: 'job' }, wantWaiting],
    [{ ...running, owner: 'job' }, wantRunning],
  ] as const) {
    const status = await report(facts);
    expect(status).toMatchObject(want);
    const restarted = groupOf(kind, status);
    await restarted.report(facts);
    expect(restarted.world.writes).toEqual([]);
  }
});

test('a native group never becomes unscheduled again, and keeps the conditions of others', async () => {
  const { report } = groupOf('nativeGroup', { conditions: [{ type: 'Theirs', status: 'False' }] });
  await report(bound);
  expect(await report(waiting)).toMatchObject({
    conditions: [{ type: 'Theirs' }, { status: 'True' }, { status: 'True' }],
  });
});

test('neither a count of nodes nor a late watch causes a write', async () => {
  const { world, current, report } = groupOf('volcanoGroup');
  const first = current();
  await report({ ...waiting, admitted: true }, first);
  await report({ ...waiting, wait: { ...wait, message: '1 of 2 fit on 4 nodes' } }, first);
  expect(world.writes).toHaveLength(1);
});

test('changes that come together are one write', async () => {
  const { world, current, report } = groupOf('pluginsGroup');
  for (const facts of [waiting, halfBound, bound]) {
    world.reporter.group(current(), { ...NOTHING, ...facts });
    await world.clock.advance(20);
  }
  expect([(await report(running)).phase, world.writes.length]).toEqual(['Running', 1]);
});

test.each([
  { name: "a controller's phase is left alone", kind: 'pluginsGroup', status: { phase: 'Pending' }, want: 'Pending' },
  { name: 'a wiped status is put back', kind: 'koordinatorGroup', status: null, want: 'Running' },
  { name: 'Volcano does not stay Pending', kind: 'volcanoGroup', status: { phase: 'Pending' }, want: 'Running' },
] as const)('$name', async ({ kind, status, want }) => {
  const { world, target, report } = groupOf(kind);
  await report(running);
  world.cluster.patch(target, { status });
  expect((await report(running)).phase).toBe(want);
});

test('a status is retried until it lands, but never on a namesake', async () => {
  const { world, current, report } = groupOf('volcanoGroup');
  world.fault = () => (world.writes.length < 10 ? 500 : undefined);
  expect((await report({ admitted: true })).phase).toBe('Inqueue');
  const old = current();
  world.cluster.apply(object('volcanoGroup', 'g', { uid: 'namesake' }));
  expect([await report(running, old), world.clock.nextDueAt]).toEqual([undefined, undefined]);
});

test("only the missing ones of Volcano's queues are created", async () => {
  const world = new World();
  world.cluster.apply(object('volcanoQueue', 'default', { spec: { weight: 7 } }));
  world.fault = () => (world.writes.length === 1 ? 500 : undefined);
  world.reporter.ensureVolcanoQueues();
  await world.settle();
  expect(world.cluster.objects('volcanoQueue')).toMatchObject([
    { metadata: { name: 'default' }, spec: { weight: 7 } },
    { metadata: { name: 'root' }, spec: { weight: 1 } },
  ]);
});
