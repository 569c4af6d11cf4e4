import { expect, test } from 'vitest';
import { ROLLBACK_REASON } from '../../src/apply/commit/committer.js';
import { isLive } from '../../src/model/pod.js';
import { pod } from '../support/objects.js';
import { address, World } from './world.js';

/** A commit of six that a crash cut short: `g-2` is unbound, and `g-1` names it. */
async function unfinished() {
  const world = new World();
  world.fault = (_, name) => (name === 'g-2' ? 403 : undefined);
  await world.commit(world.plan('g', 6, { rollback: false }));
  world.fault = () => undefined;
  return { world, members: world.pods().filter(isLive), evidence: world.pods().filter(({ nodeName }) => !nodeName) };
}

test.each<{ name: string; change: (world: World) => unknown; want: boolean }>([
  { name: 'still unbound', change: () => {}, want: true },
  { name: 'bound', change: ({ cluster }) => cluster.patch(address('g-2'), { spec: { nodeName: 'n' } }), want: false },
  { name: 'gone', change: ({ cluster }) => cluster.delete(address('g-2')), want: false },
  { name: 'replaced', change: ({ cluster }) => cluster.apply(pod('g-2', { uid: 'namesake' })), want: false },
  { name: 'unreadable', change: (world) => (world.fault = () => 403), want: false },
])('a rollback whose evidence is $name', async ({ change, want }) => {
  const { world, members, evidence } = await unfinished();
  world.watchHeld = true;
  change(world);
  expect(await world.finish(world.committer.rollBack(members, 'why', evidence))).toBe(want);
  expect(world.called('delete')).toHaveLength(want ? 5 : 0);
});

test('once a rollback has deleted anything, the survivors show the verdict and its evidence', async () => {
  const { world, members, evidence } = await unfinished();
  let calls = 0;
  world.fault = (verb, name) => (verb !== 'get' && name !== 'g-1' && calls++ % 3 > 0 ? 500 : undefined);
  const recoverable: boolean[] = [];
  world.cluster.onChange(() => {
    const live = world.pods().filter(isLive);
    if (live.length === 0 || live.length === members.length) return;
    const marked = live.every(({ disruption }) => disruption?.reason === ROLLBACK_REASON);
    recoverable.push(marked && live.some(({ record }) => record!.next.name === 'g-2'));
  });
  await world.finish(world.committer.rollBack(members, 'why', evidence));
  expect([recoverable, world.live()]).toEqual([[true, true, true, true], []]);
});

test('a rollback spares a member that has finished, and a namesake', async () => {
  const { world, members } = await unfinished();
  world.cluster.finishPod(address('g-0'), 'Succeeded');
  world.cluster.apply(pod('g-3', { uid: 'namesake', spec: { nodeName: 'n' } }));
  await world.finish(world.committer.rollBack(members, 'why'));
  expect(world.live().sort()).toEqual(['g-0', 'g-3']);
  expect(world.pods().find(({ uid }) => uid === 'namesake')!.disruption).toBeUndefined();
  expect(world.errors).toEqual([]);
});

test('an eviction outlasts an outage, and logs a victim that is refused for good', async () => {
  const world = new World();
  await world.commit(world.plan('v', 3));
  const backAt = world.clock.now() + 600_000;
  world.fault = (verb, name) =>
    world.clock.now() < backAt ? 503 : verb === 'delete' && name === 'v-1' ? 403 : undefined;
  await world.finish(world.committer.evict(world.pods(), 'making room'));
  expect(world.pods().map(({ disruption }) => disruption?.reason)).toEqual(Array(3).fill('PreemptionByScheduler'));
  expect([world.live(), world.errors]).toEqual([['v-1'], ['Could not delete a pod']]);
});

test('a victim that cannot be marked is deleted all the same', async () => {
  const world = new World();
  await world.commit(world.plan('v', 1));
  world.fault = (verb) => (verb === 'mark' ? 500 : undefined);
  await world.finish(world.committer.evict(world.pods(), 'making room'));
  expect(world.live()).toEqual([]);
});
