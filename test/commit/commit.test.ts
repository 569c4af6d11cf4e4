import { describe, expect, test } from 'vitest';
import { ROLLBACK_REASON } from '../../src/apply/commit/committer.js';
import type { Claims } from '../../src/apply/commit/contract.js';
import { parseGroup } from '../../src/model/group.js';
import { sleep } from '../../src/runtime/clock.js';
import { object, pod } from '../support/objects.js';
import { seeded } from '../support/random.js';
import { address, type Fault, World } from './world.js';

const failBinds = (victim: string, fault: Fault) => (verb: string, name: string) =>
  verb === 'bind' && name === victim ? fault : undefined;

describe('records', () => {
  test('a lone pod costs one call and carries no record', async () => {
    const world = new World();
    expect(await world.commit(world.plan('p', 1))).toEqual({ result: 'completed' });
    expect(world.calls).toHaveLength(1);
    expect(world.pods()[0]).toMatchObject({ nodeName: 'n', record: undefined });
  });

  test("a gang's records form a ring, under an id of its own", async () => {
    const world = new World();
    world.start(world.plan('a', 3));
    await world.commit(world.plan('b', 2));
    const records = world.pods().map(({ record }) => record!);
    expect(records.map(({ next }) => next.name)).toEqual(['a-1', 'a-2', 'a-0', 'b-1', 'b-0']);
    expect(new Set(records.map(({ commitId }) => commitId)).size).toBe(2);
  });

  test('a commit that completes another keeps its id, and takes its members in a rollback', async () => {
    const world = new World();
    await world.commit(world.plan('old', 2));
    const alreadyBound = world.pods();
    world.fault = failBinds('new-1', 403);
    expect(await world.commit(world.plan('new', 2, { alreadyBound }))).toMatchObject({ result: 'rolled_back' });
    expect(world.pods()[2]!.record!.commitId).toBe(alreadyBound[0]!.record!.commitId);
    expect(world.called('delete')).toEqual(['old-0', 'old-1', 'new-0']);
  });
});

describe('a bind that keeps failing', () => {
  test.each([
    { name: 'a refused lone pod ends at once', size: 1, fault: 403, want: 'refused', wantBinds: 1 },
    { name: 'a lone pod gives up on 500s', size: 1, fault: 500, want: 'refused', wantBinds: 5 },
    { name: 'a lone pod gives up on silence', size: 1, fault: 0, want: 'refused', wantBinds: 5 },
    { name: 'a refused member has its partners rolled back', size: 3, fault: 403, want: 'rolled_back', wantBinds: 8 },
    { name: 'so has one that gets 500s', size: 3, fault: 500, want: 'rolled_back', wantBinds: 8 },
  ])('$name', async ({ size, fault, want, wantBinds }) => {
    const world = new World();
    world.fault = failBinds('g-0', fault);
    const outcome = await world.commit(world.plan('g', size, { timeoutMs: 3000 }));
    expect(outcome).toEqual({
      result: want,
      message: expect.stringContaining(`default/g-0 failed: injected ${fault}`),
    });
    expect(world.called('bind')).toHaveLength(wantBinds);
    expect(world.reportedRefused).toEqual(['g-0']);
    expect(world.live()).toEqual([]);
    expect(world.pods().map(({ disruption }) => disruption?.reason)).toEqual(
      [undefined, ROLLBACK_REASON, ROLLBACK_REASON].slice(0, size),
    );
    expect(world.clock.nextDueAt).toBeUndefined();
  });

  test('with rollback off, the bound members stay', async () => {
    const world = new World();
    world.fault = failBinds('g-0', 403);
    expect(await world.commit(world.plan('g', 2, { rollback: false }))).toMatchObject({ result: 'rolled_back' });
    expect([world.live(), world.called('mark')]).toEqual([['g-1'], []]);
  });

  test('no more members are bound while one is refused, and all are once it is not', async () => {
    const world = new World();
    world.fault = failBinds('g-0', 403);
    const commit = world.start(world.plan('g', 1000));
    await world.clock.advance(30_000);
    expect(world.live()).toHaveLength(127);
    world.fault = () => undefined;
    await world.clock.advance(10_000);
    expect([commit.outcome, world.live().length]).toEqual([{ result: 'completed' }, 1000]);
  });

  test('a gang that is refused whole is tried no further than one window', async () => {
    const world = new World();
    world.fault = () => 403;
    expect(await world.commit(world.plan('g', 1000))).toMatchObject({ result: 'refused' });
    expect(world.calls).toHaveLength(128);
  });
});

describe('time that does not count', () => {
  const throttled = { ok: false, status: 429, message: 'slow down', retryAfterMs: 7000 } as const;
  test.each<{ name: string; fault: World['fault']; wantBindsMax: number }>([
    { name: 'throttling', fault: failBinds('g-1', throttled), wantBindsMax: 2 + 600 / 7 + 1 },
    { name: 'an outage', fault: (_, name) => (name === 'g-1' ? 503 : undefined), wantBindsMax: 130 },
  ])('$name', async ({ fault, wantBindsMax }) => {
    const world = new World();
    world.fault = fault;
    const commit = world.start(world.plan('g', 2, { timeoutMs: 1000 }));
    await world.clock.advance(600_000);
    expect(commit.outcome).toBeUndefined();
    expect(world.called('bind').length).toBeLessThan(wantBindsMax);
    world.fault = () => undefined;
    await world.clock.advance(8000);
    expect(commit.outcome).toEqual({ result: 'completed' });
  });

  test('each bind that lands starts the timeout again', async () => {
    const world = new World();
    const startedAt = world.clock.now();
    world.fault = (verb, name) =>
      verb === 'bind' && world.clock.now() - startedAt < 2000 * Number(name.slice(2)) ? 500 : undefined;
    expect(await world.commit(world.plan('g', 8, { timeoutMs: 3000 }))).toEqual({ result: 'completed' });
  });
});

describe('a bind in doubt', () => {
  test('a lost reply is found out by a read, and reported once', async () => {
    const world = new World();
    world.watchHeld = true;
    world.fault = failBinds('p-0', 'lost');
    expect(await world.commit(world.plan('p', 1))).toEqual({ result: 'completed' });
    expect([world.called('bind'), world.reportedBound]).toEqual([['p-0'], [['p-0', 'n']]]);
  });

  test('one that lands after its timeout is waited for, before the room is given up', async () => {
    const world = new World();
    world.watchHeld = true;
    let binds = 0;
    world.fault = (verb) => (verb !== 'bind' ? undefined : binds++ === 0 ? 'late' : 403);
    expect(await world.commit(world.plan('p', 1))).toEqual({ result: 'completed' });
  });

  test('a pod that someone else bound is reported where it is', async () => {
    const world = new World();
    const plan = world.plan('p', 1);
    world.watchHeld = true;
    world.cluster.patch(address('p-0'), { spec: { nodeName: 'elsewhere' } });
    expect(await world.commit(plan)).toEqual({ result: 'completed' });
    expect(world.reportedBound).toEqual([['p-0', 'elsewhere']]);
  });

  test('a namesake is not bound', async () => {
    const world = new World();
    const plan = world.plan('p', 1);
    world.watchHeld = true;
    world.cluster.apply(pod('p-0', { uid: 'namesake' }));
    expect([await world.commit(plan), world.live()]).toEqual([{ result: 'stale' }, []]);
  });
});

describe('a change during the commit', () => {
  const deleteMember = (name: string) => (world: World) => world.cluster.delete(address(name));
  const loseNode = (spareNode?: string) => (world: World) => {
    world.rooms.delete('g-2');
    world.spareNode = spareNode;
  };
  test.each([
    { name: 'a member goes first', early: true, change: deleteMember('g-2'), want: 'stale', wantLive: 0 },
    { name: 'a member goes later', early: false, change: deleteMember('g-2'), want: 'broken', wantLive: 2 },
    { name: 'a bound member goes', early: false, change: deleteMember('g-0'), want: 'broken', wantLive: 1 },
    { name: 'a node goes first', early: true, change: loseNode(), want: 'stale', wantLive: 0 },
    { name: 'a node goes later', early: false, change: loseNode(), want: 'rolled_back', wantLive: 0 },
    { name: 'a node is replaced first', early: true, change: loseNode('spare'), want: 'completed', wantLive: 3 },
    { name: 'a node is replaced later', early: false, change: loseNode('spare'), want: 'completed', wantLive: 3 },
  ])('$name', async ({ early, change, want, wantLive }) => {
    const world = new World();
    const plan = world.plan('g', 3);
    if (early) change(world);
    world.fault = failBinds('g-2', 503);
    const commit = world.start(plan);
    await world.clock.advance(1000);
    if (!early) change(world);
    world.fault = () => undefined;
    await world.clock.advance(100_000);
    expect([commit.outcome?.result, world.live().length]).toEqual([want, wantLive]);
    if (want === 'stale') expect(world.calls).toEqual([]);
    if (want === 'completed') expect(world.reportedBound).toContainEqual(['g-2', 'spare']);
  });
});

describe('before the first bind', () => {
  const group = (spec: object, uid = 'first') => object('pluginsGroup', 'g', { uid, spec: { ...spec } });
  test.each([
    { name: 'a new status', now: { ...group({ minMember: 2 }), status: { phase: 'Running' } }, want: 'completed' },
    { name: 'a raised minimum', now: group({ minMember: 4 }), want: 'stale' },
    { name: 'a namesake', now: group({ minMember: 2 }, 'second'), want: 'stale' },
    { name: 'no group', now: undefined, want: 'stale' },
  ])('a recheck that finds $name', async ({ now, want }) => {
    const world = new World();
    const recheck = [parseGroup('pluginsGroup', world.cluster.apply(group({ minMember: 2 })))];
    if (now) world.cluster.apply(now);
    else world.cluster.delete({ kind: 'pluginsGroup', namespace: 'default', name: 'g' });
    expect(await world.commit(world.plan('g', 1, { recheck }))).toEqual({ result: want });
    expect(world.changedGroups).toEqual(want === 'stale' ? [['g', now !== undefined]] : []);
  });

  test('a group that cannot be read stops the commit', async () => {
    const world = new World();
    const recheck = [parseGroup('pluginsGroup', world.cluster.apply(group({ minMember: 2 })))];
    world.fault = (_, name) => (name === 'g' ? 403 : undefined);
    expect(await world.commit(world.plan('g', 1, { recheck }))).toEqual({
      result: 'refused',
      message: 'PodGroup default/g cannot be read: injected 403',
    });
  });

  test.each([
    { fault: undefined, want: 'completed', wantBinds: 3 },
    { fault: 403, want: 'refused', wantBinds: 0 },
    { fault: 500, want: 'refused', wantBinds: 0 },
  ])('a probe that gets $fault', async ({ fault, want, wantBinds }) => {
    const world = new World();
    world.fault = (verb, name) => (verb === 'probe' && name === 'g-2' ? fault : undefined);
    expect(await world.commit(world.plan('g', 3, { probe: true }))).toMatchObject({ result: want });
    expect(world.called('bind')).toHaveLength(wantBinds);
  });

  test.each([
    { problem: undefined, want: { result: 'completed' }, wantGivenBack: [] },
    { problem: 'no volume', want: { result: 'refused', message: 'no volume' }, wantGivenBack: ['g-0', 'g-1'] },
  ])('slow claims that end with $problem', async ({ problem, want, wantGivenBack }) => {
    const world = new World();
    const givenBack: string[] = [];
    const claims: Claims = {
      settle: () => sleep(world.clock, 300_000).then(() => (world.calls.length > 0 ? 'bound too early' : problem)),
      giveBack: async (pods) => void givenBack.push(...pods.map(({ name }) => name)),
    };
    expect([await world.commit(world.plan('g', 2), claims), givenBack]).toEqual([want, wantGivenBack]);
  });
});

test('an extender binds the pods that it manages', async () => {
  const world = new World({
    manages: () => true,
    consult: () => Promise.reject(new Error('a commit does not consult')),
    bind: ({ name }) => (name === 'g-0' ? Promise.resolve({ ok: true, value: undefined }) : undefined),
  });
  expect(await world.commit(world.plan('g', 2))).toEqual({ result: 'completed' });
  expect([world.called('bind'), world.reportedBound.length]).toEqual([['g-1'], 2]);
});

test('stop finishes the commits that have begun, and no others', async () => {
  const world = new World();
  let binds = 0;
  world.fault = (verb) => (verb === 'bind' && binds++ % 2 ? 500 : undefined);
  const claims: Claims = {
    settle: (stopping) => new Promise((resolve) => stopping.addEventListener('abort', () => resolve('stopped'))),
    giveBack: async () => {},
  };
  const commits = [world.start(world.plan('a', 300)), world.start(world.plan('b', 300))];
  commits.push(world.start(world.plan('c', 2), claims));
  await world.clock.advance(1);
  await world.finish(world.committer.stop());
  expect(commits.map(({ outcome }) => outcome?.result)).toEqual(['completed', 'stale', 'stale']);
  expect(world.live()).toHaveLength(300);
});

test.each(Array.from({ length: 40 }, (_, seed) => seed))('whole or nothing under faults, seed %i', async (seed) => {
  const random = seeded(seed);
  const world = new World();
  world.watchHeld = random.chance(0.5);
  const rate = random.pick([0.1, 0.5, 0.9]);
  const faults: Fault[] = [0, 429, 500, 'lost', 'late'];
  world.fault = (verb) => (random.chance(rate) ? random.pick(verb === 'bind' ? [...faults, 403] : faults) : undefined);
  const plans = ['a', 'b', 'c', 'd'].map((name) => world.plan(name, random.pick([1, 2, 5, 150]), { timeoutMs: 500 }));
  const outcomes = await world.finish(Promise.all(plans.map((plan) => world.committer.commit(plan))));

  const live = new Set(world.live());
  for (const [index, { placements }] of plans.entries()) {
    const want = outcomes[index]!.result === 'completed' ? placements.length : 0;
    expect(placements.filter(({ pod }) => live.has(pod.name))).toHaveLength(want);
  }
  const bound = world.pods().flatMap(({ name, nodeName }) => (nodeName ? [name] : []));
  expect(world.reportedBound.map(([name]) => name).sort()).toEqual(bound.sort());
});
