import { describe, expect, test } from 'vitest';
import type { Status } from '../../src/model/types.js';
import { address, World } from './world.js';

const noRoom = (nodes: number): Status => ({ reason: 'Unschedulable', message: `0/${nodes} nodes: cpu`, cause: 'cpu' });
const noGang: Status = { reason: 'WaitingForGang', message: '2 of 7 members exist' };
const shown = ({ reason, message }: Status) => ({ reason, message });

describe('the condition', () => {
  test('is written when its cause changes, and not when a count does', async () => {
    const world = new World();
    const pod = world.add('p');
    for (const [wait, want] of [
      [noRoom(3), noRoom(3)],
      [noRoom(4), noRoom(3)],
      [noGang, noGang],
    ] as const) {
      world.reporter.waiting(pod, wait);
      await world.settle();
      expect(world.pod('p')!.unscheduled).toEqual(shown(want));
    }
    expect(world.writes).toEqual(['patch pod', 'create event', 'patch pod', 'create event']);
    expect(world.clock.nextDueAt).toBeUndefined();
  });

  test('is not written again after a restart', async () => {
    const world = new World();
    const pod = world.add('p', { conditions: [{ type: 'PodScheduled', status: 'False', ...shown(noGang) }] });
    world.reporter.waiting(pod, noGang);
    await world.settle();
    expect(world.writes).toEqual([]);
  });

  test('ends as the latest, even if that came while another was in flight', async () => {
    const world = new World();
    const pod = world.add('p');
    world.watchHeld = true;
    world.reporter.waiting(pod, { reason: 'Invalid', message: 'never seen' });
    world.reporter.waiting(pod, noGang);
    await world.clock.advance(5);
    world.reporter.waiting(pod, noRoom(3));
    await world.settle();
    expect(world.pod('p')!.unscheduled).toEqual(shown(noRoom(3)));
    expect(world.writes.filter((write) => write === 'patch pod')).toHaveLength(2);
  });

  test.each([
    { name: 'a write to the pod', patch: { metadata: { labels: { a: 'b' } } }, want: shown(noGang) },
    { name: 'a bind', patch: { spec: { nodeName: 'n' } }, want: undefined },
  ])('copes with $name that the watch has not shown', async ({ patch, want }) => {
    const world = new World();
    world.watchHeld = true;
    world.reporter.waiting(world.add('p'), noGang);
    world.cluster.patch(address('p'), patch);
    await world.settle();
    expect([world.pod('p')!.unscheduled, world.clock.nextDueAt]).toEqual([want, undefined]);
  });

  test.each([0, 403, 429, 500])('outlasts a long run of %i', async (status) => {
    const world = new World();
    world.fault = () => status;
    const names = Array.from({ length: 200 }, (_, index) => `p${index}`);
    for (const name of names) world.reporter.waiting(world.add(name), noGang);
    await world.clock.advance(120_000);
    expect(world.writes.length).toBeLessThan(120 * 40);
    world.fault = () => undefined;
    await world.settle();
    expect(names.map((name) => world.pod(name)!.unscheduled)).toEqual(names.map(() => shown(noGang)));
    expect(world.errors).toHaveLength(status === 403 ? 2 : 0);
  });

  test('goes ahead of events', async () => {
    const world = new World();
    const pod = world.add('p');
    for (let index = 0; index < 100; index++) world.reporter.bound(world.add(`q${index}`), 'n');
    world.reporter.waiting(pod, noGang);
    await world.settle();
    expect(world.writes[0]).toBe('patch pod');
  });

  test('is dropped when the pod is bound or forgotten', async () => {
    const world = new World();
    const [bound, gone] = [world.add('bound'), world.add('gone')];
    for (const pod of [bound, gone]) world.reporter.waiting(pod, noGang);
    world.reporter.bound(bound, 'n');
    world.reporter.forget(gone.uid);
    await world.settle();
    expect(world.writes).toEqual(['create event']);
  });
});

test('a nomination is written and cleared once each', async () => {
  const world = new World();
  world.add('p');
  for (const node of [undefined, 'n', 'n', undefined, undefined]) {
    world.reporter.nominate(world.pod('p')!, node);
    await world.settle();
    expect(world.pod('p')!.nominatedNodeName).toBe(node);
  }
  expect(world.writes).toHaveLength(2);
});

describe('events', () => {
  test("read as kube-scheduler's do", async () => {
    const world = new World();
    const [pod, victim] = [world.add('p'), world.add('v')];
    world.reporter.bound(pod, 'n');
    world.reporter.preempted(victim, pod, 'Preempted by pod default/p on node n');
    world.reporter.rolledBack(victim, 'it stalled');
    await world.settle();
    expect(world.cluster.events.recent()).toMatchObject([
      {
        type: 'Normal',
        reason: 'Scheduled',
        action: 'Binding',
        note: 'Successfully assigned default/p to n',
        eventTime: '2030-01-01T00:00:00.000000Z',
        reportingController: 'default-scheduler',
        reportingInstance: 'default-scheduler-here',
        regarding: { kind: 'Pod', name: 'p', uid: pod.uid },
      },
      { reason: 'Preempted', note: 'Preempted by pod default/p on node n', related: { name: 'p' } },
      { type: 'Warning', reason: 'GangRolledBack', note: 'it stalled' },
    ]);
  });

  test('a note that comes back becomes a series', async () => {
    const world = new World();
    const pod = world.add('p');
    for (const wait of [noGang, noRoom(1), noGang, noRoom(1), noGang]) {
      world.reporter.waiting(pod, wait);
      await world.settle();
    }
    expect(world.cluster.events.count('FailedScheduling')).toBe(2);
    expect(world.patches.at(-1)).toMatchObject({ series: { count: 3 } });
  });

  test('long names and notes are cut to what the API server takes', async () => {
    const world = new World();
    world.reporter.rolledBack(world.add(`${'a'.repeat(219)}.${'b'.repeat(33)}`), '語'.repeat(1000));
    await world.settle();
    const [event] = world.cluster.events.recent();
    expect(event!.note).toBe(`${'語'.repeat(340)}...`);
    expect(event!.metadata.name).toMatch(/^a{219}\.[0-9a-f]{1,33}$/);
  });

  test('past 100,000 that wait, more are dropped', async () => {
    const world = new World();
    const pod = world.add('p');
    for (let index = 0; index < 100_010; index++) world.reporter.rolledBack(pod, 'why');
    await world.settle();
    expect([world.cluster.events.count(), world.errors.length]).toEqual([100_000, 1]);
  });
});

test.each([
  { name: 'as soon as all is written', latencyMs: 10, wantMs: 10 },
  { name: 'after two seconds, whatever is left', latencyMs: 20_000, wantMs: 2000 },
])('stop ends $name', async ({ latencyMs, wantMs }) => {
  const world = new World();
  world.latencyMs = latencyMs;
  const pod = world.add('p');
  world.reporter.waiting(pod, noGang);
  const startedAt = world.clock.now();
  const tookMs = world.reporter.stop().then(() => world.clock.now() - startedAt);
  await world.settle();
  world.reporter.bound(pod, 'n');
  await world.settle();
  expect([await tookMs, world.writes.length]).toEqual([wantMs, 2]);
});
