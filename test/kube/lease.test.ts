import { expect, onTestFinished, test } from 'vitest';
import type { Api } from '../../src/kube/api.js';
import { coverRenewals } from '../../src/kube/lease/cover.js';
import { startLeaseThread } from '../../src/kube/lease/thread.js';
import { Elector } from '../../src/kube/lease/elector.js';
import type { ApiObject } from '../../src/model/kinds.js';
import { systemClock } from '../../src/runtime/clock.js';
import { silentLog } from '../../src/runtime/log.js';
import { seeded } from '../support/random.js';
import { kubeconfigOf, mockServer, scratch } from './mock-server.js';
import { eventually, ManualClock } from './recorder.js';

type Fault = 'none' | 'refuse' | 'hang' | 'lose-reply';

function election() {
  const clock = new ManualClock();
  const store: { lease?: ApiObject; version: number } = { version: 0 };
  const put = (object: ApiObject) => {
    store.lease = { ...object, metadata: { ...object.metadata, resourceVersion: String(++store.version) } };
    return { ok: true, value: store.lease };
  };
  const refuse = (status: number) => ({ ok: false, status, message: String(status) });

  function candidate(identity: string) {
    const state = { fault: 'none' as Fault, writes: 0, won: false, lost: false };
    const through = (act: () => object) => {
      if (state.fault === 'none') return Promise.resolve(act());
      if (state.fault === 'lose-reply') act();
      return state.fault === 'hang' ? new Promise(() => {}) : Promise.resolve(refuse(0));
    };
    const write = (act: () => object) => (state.writes++, through(act));
    const api = {
      get: () => through(() => (store.lease ? { ok: true, value: store.lease } : refuse(404))),
      create: (_: string, object: ApiObject) => write(() => (store.lease ? refuse(409) : put(object))),
      update: (_: string, object: ApiObject) =>
        write(() =>
          object.metadata.resourceVersion === store.lease?.metadata.resourceVersion ? put(object) : refuse(409),
        ),
    } as unknown as Api;
    const timing = { leaseDurationMs: 15_000, renewDeadlineMs: 10_000, retryPeriodMs: 2000 };
    const elector = new Elector(api, clock, silentLog, { namespace: 'ns', name: 'l', identity, ...timing });
    const giveUp = new AbortController();
    const acquired = elector.acquire(giveUp.signal).then((won) => (state.won = won));
    void elector.lost.then(() => (state.lost = true));
    return Object.assign(state, { api, elector, giveUp, acquired });
  }
  /** Covers for a candidate, over a connection of its own. */
  function cover({ renewals, options }: Elector) {
    const line = candidate('unused');
    line.giveUp.abort();
    void coverRenewals(async () => line.api, clock, renewals, options);
    return line;
  }
  return { clock, store, put, candidate, cover };
}

test('the leader renews, a standby writes nothing, and a release hands over at once', async () => {
  const { clock, store, candidate } = election();
  const a = candidate('a');
  await a.acquired;
  const b = candidate('b');
  await clock.advance(60_000);
  expect([a.elector.holds(), a.writes, b.won, b.writes]).toEqual([true, 31, false, 0]);
  expect(store.lease?.spec).toEqual({
    holderIdentity: 'a',
    leaseDurationSeconds: 15,
    acquireTime: '2023-11-14T22:13:20.000000Z',
    renewTime: '2023-11-14T22:14:20.000000Z',
    leaseTransitions: 0,
  });

  await a.elector.release();
  expect(store.lease?.spec).toMatchObject({ holderIdentity: '', leaseDurationSeconds: 1 });
  await clock.advance(2500);
  expect([a.elector.holds(), a.lost, b.won]).toEqual([false, false, true]);
  expect(store.lease?.spec).toMatchObject({ holderIdentity: 'b', leaseTransitions: 1 });
});

test("a standby waits out the holder's duration on its own clock, whatever the holder's says", async () => {
  const { clock, put, candidate } = election();
  put({
    metadata: { name: 'l' },
    spec: { holderIdentity: 'go', leaseDurationSeconds: 40, renewTime: '2001-01-01T00:00:00.000000Z' },
  });
  const b = candidate('b');
  await clock.advance(39_900);
  expect(b.won).toBe(false);
  await clock.advance(200);
  expect(b.won).toBe(true);
});

test.each(['refuse', 'hang', 'lose-reply'] as const)(
  'a leader survives a short spell of "%s", but not a long one',
  async (fault) => {
    const { clock, candidate } = election();
    const a = candidate('a');
    await a.acquired;
    a.fault = fault;
    await clock.advance(3000);
    a.fault = 'none';
    await clock.advance(20_000);
    expect([a.elector.holds(), a.lost]).toEqual([true, false]);
    a.fault = fault;
    await clock.advance(10_000);
    expect([a.elector.holds(), a.lost]).toEqual([false, true]);
  },
);

test('holds turns false with no timer having run, and stays so', async () => {
  const { clock, candidate } = election();
  const a = candidate('a');
  await a.acquired;
  clock.time += 10_000;
  expect(a.elector.holds()).toBe(false);
  await clock.advance(5000);
  expect([a.elector.holds(), a.lost, a.writes]).toEqual([false, true, 1]);
});

test('a leader that finds another holder stops at once, and leaves the Lease alone', async () => {
  const { clock, store, put, candidate } = election();
  const a = candidate('a');
  await a.acquired;
  put({ metadata: { name: 'l' }, spec: { holderIdentity: 'go', leaseDurationSeconds: 15 } });
  await clock.advance(2000);
  await a.elector.release();
  expect([a.elector.holds(), a.lost]).toEqual([false, true]);
  expect(store.lease?.spec).toMatchObject({ holderIdentity: 'go' });
});

test('deleting the Lease does not let a standby in', async () => {
  const { clock, store, candidate } = election();
  const a = candidate('a');
  await a.acquired;
  const b = candidate('b');
  await clock.advance(100);
  a.fault = 'refuse';
  store.lease = undefined;
  await clock.advance(5000);
  a.fault = 'none';
  await clock.advance(30_000);
  expect([a.elector.holds(), b.won]).toEqual([true, false]);
});

test('acquire gives up when aborted, even in the middle of a call', async () => {
  const { clock, candidate } = election();
  await candidate('a').acquired;
  const b = candidate('b');
  b.fault = 'hang';
  await clock.advance(3000);
  b.giveUp.abort();
  expect(await b.acquired).toBe(false);
});

test.each([1, 2, 3, 4, 5])('two never hold it at once under random faults (seed %i)', async (seed) => {
  const random = seeded(seed);
  const { clock, candidate } = election();
  const all = ['a', 'b', 'c'].map(candidate);
  for (let step = 0; step < 1000; step++) {
    if (random.chance(0.1)) random.pick(all).fault = random.pick(['none', 'none', 'refuse', 'hang', 'lose-reply']);
    all.forEach(({ lost }, index) => lost && (all[index] = candidate(`restart-${step}-${index}`)));
    await clock.advance(500);
    expect(all.filter(({ elector }) => elector.holds()).length).toBeLessThan(2);
  }
  for (const one of all) one.fault = 'none';
  all.push(candidate('last'));
  await clock.advance(40_000);
  expect(all.filter(({ elector }) => elector.holds())).toHaveLength(1);
});

test('the cover writes only while the leader is held up, and the leader then carries on', async () => {
  const { clock, store, candidate, cover } = election();
  const a = candidate('a');
  await a.acquired;
  const [line, b] = [cover(a.elector), candidate('b')];
  await clock.advance(30_000);
  expect(line.writes).toBe(0);
  a.fault = 'hang';
  await clock.advance(60_000);
  expect([a.elector.holds(), a.lost, b.won]).toEqual([true, false, false]);
  a.fault = 'none';
  await clock.advance(10_000);
  const { writes } = line;
  await clock.advance(200_000);
  expect([a.elector.holds(), line.writes]).toEqual([true, writes]);
  expect(store.lease?.spec).toMatchObject({ holderIdentity: 'a', leaseTransitions: 0 });
});

test('the cover gives up on a leader that is hung', async () => {
  const { clock, candidate, cover } = election();
  const a = candidate('a');
  await a.acquired;
  cover(a.elector);
  const b = candidate('b');
  a.fault = 'hang';
  await clock.advance(140_000);
  expect([a.lost, b.won]).toEqual([true, true]);
});

test("the cover leaves another's Lease alone", async () => {
  const { clock, put, candidate, cover } = election();
  const a = candidate('a');
  await a.acquired;
  const line = cover(a.elector);
  a.fault = 'hang';
  put({ metadata: { name: 'l' }, spec: { holderIdentity: 'go', leaseDurationSeconds: 15 } });
  await clock.advance(10_000);
  expect([a.lost, line.writes]).toEqual([true, 0]);
});

test.each([1, 2, 3])('two covered candidates never hold it at once (seed %i)', async (seed) => {
  const random = seeded(seed);
  const { clock, candidate, cover } = election();
  const covered = (identity: string) => {
    const main = candidate(identity);
    return { main, line: cover(main.elector) };
  };
  const all = ['a', 'b'].map(covered);
  for (let step = 0; step < 1000; step++) {
    const { main, line } = random.pick(all);
    if (random.chance(0.2)) random.pick([main, line]).fault = random.pick(['none', 'refuse', 'lose-reply']);
    all.forEach((one, index) => one.main.lost && (all[index] = covered(`restart-${step}-${index}`)));
    await clock.advance(500);
    expect(all.filter((one) => one.main.elector.holds()).length).toBeLessThan(2);
  }
});

test('the thread connects by itself, and the elector learns of its renewal', async () => {
  const lease = { metadata: { namespace: 'ns', name: 'l', resourceVersion: '7' }, spec: { holderIdentity: 'a' } };
  const mock = await mockServer((call) => call.reply(200, lease));
  const timing = { leaseDurationMs: 120_000, renewDeadlineMs: 100_000, retryPeriodMs: 10 };
  const elector = new Elector({} as Api, systemClock, silentLog, {
    namespace: 'ns',
    name: 'l',
    identity: 'a',
    ...timing,
  });
  const missedAt = (elector.renewals.byElector = Date.now());
  const kubeconfig = scratch()('kubeconfig', kubeconfigOf({ server: mock.url }));
  const thread = startLeaseThread(elector, { kubeconfig, qps: 1, burst: 1 }, silentLog);
  onTestFinished(async () => void (await thread.terminate()));
  await eventually(() => elector.renewals.latest).toBeGreaterThan(missedAt);
  expect(JSON.parse(mock.calls[1].body.toString())).toMatchObject({
    ...lease,
    spec: { renewTime: expect.any(String) },
  });
});
