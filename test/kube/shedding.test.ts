import { expect, test } from 'vitest';
import type { Request, Response } from '../../src/kube/transport/exchange.js';
import type { Sender } from '../../src/kube/flow/lane.js';
import { createLanes } from '../../src/kube/flow/traffic.js';
import { VirtualClock } from '../../src/sim/clock.js';
import { recordingLog } from './recorder.js';

type LaneName = 'commit' | 'report' | 'control';
/** Whether the server takes a call, given how many it is serving. */
type Limiter = (serving: number, now: number) => boolean;

const REQUEST: Request = { method: 'POST', path: '/', accept: '', timeoutMs: 1 };
const SERVICE_MS = 5;

const seats =
  (count: number): Limiter =>
  (serving) =>
    serving < count;

function bucket(perSecond: number): Limiter {
  let tokens = perSecond;
  let filledAt = 0;
  return (_, now) => {
    tokens = Math.min(perSecond, tokens + ((now - filledAt) * perSecond) / 1000);
    filledAt = now;
    return tokens >= 1 && tokens-- > 0;
  };
}

/** Lanes to one server that sheds load. A refusal comes at once. */
function shedding(limiter: Limiter, refusal = 'Too many requests, please try again later.') {
  const clock = new VirtualClock();
  const log = recordingLog();
  const served = { commit: 0, report: 0, control: 0 };
  const refused = { ...served };
  const server = { limiter, serving: 0, peak: 0, hangs: false };
  const sender = (lane: LaneName): Sender => ({
    send(_: Request, done: (response: Response) => void) {
      if (server.hangs && lane === 'control') return;
      if (!server.limiter(server.serving, clock.now())) {
        refused[lane]++;
        return void clock.after(1, () => done({ status: 429, retryAfter: '1', body: Buffer.from(refusal) }));
      }
      server.peak = Math.max(server.peak, ++server.serving);
      clock.after(SERVICE_MS, () => {
        server.serving--;
        served[lane]++;
        done({ status: 201, body: Buffer.alloc(0) });
      });
    },
  });
  const senders = { commit: sender('commit'), report: sender('report'), control: sender('control') };
  const lanes = createLanes(senders, { qps: -1, burst: 0 }, clock, log);
  /** Keeps a lane full for ever. */
  function flood(lane: LaneName, calls = 128): void {
    const again = (): void => lanes[lane].send(REQUEST, again);
    for (let count = 0; count < calls; count++) again();
  }
  return { clock, log, lanes, server, served, refused, flood };
}

test('binds settle on the seats of a priority level, with few refusals, and the log says so once', async () => {
  const { clock, log, served, refused, flood } = shedding(seats(3));
  flood('commit');
  await clock.advance(1000);
  const atFirst = refused.commit;
  await clock.advance(9000);
  expect(refused.commit - atFirst).toBeLessThan(9 * 3);
  expect(served.commit).toBeGreaterThan(0.9 * 3 * (10_000 / SERVICE_MS));
  expect(log.lines).toEqual([expect.stringContaining('shedding load')]);
});

test('binds go at the rate of a limiter, and never meet a long run of refusals after the first', async () => {
  const { clock, served, refused, flood } = shedding(bucket(100));
  flood('commit');
  await clock.advance(1000);
  const atFirst = refused.commit;
  await clock.advance(9000);
  expect(served.commit).toBeGreaterThan(1000);
  expect(refused.commit - atFirst).toBeLessThan(100);
});

test('a server that refuses everything is left almost alone, and gets the whole window back after', async () => {
  const { clock, server, refused, flood } = shedding(seats(0));
  flood('commit');
  await clock.advance(10_000);
  expect(refused.commit).toBeLessThan(200);
  server.limiter = seats(Infinity);
  await clock.advance(4000);
  expect(server.peak).toBe(96);
});

test("a webhook's 429 slows nothing else", async () => {
  let calls = 0;
  const { clock, log, server, flood } = shedding(() => ++calls > 1000, 'admission webhook "w" denied the request');
  flood('commit');
  await clock.advance(100);
  expect([server.peak, log.lines]).toEqual([96, []]);
});

test('reports settle on the seats too', async () => {
  const { clock, served, refused, flood } = shedding(seats(3));
  flood('report', 16);
  await clock.advance(10_000);
  expect(served.report).toBeGreaterThan(1000);
  expect(refused.report).toBeLessThan(25);
});

test('reports give way to binds that are being refused, but not for ever', async () => {
  const { clock, served, flood } = shedding(bucket(100));
  flood('commit');
  await clock.advance(1000);
  flood('report');
  await clock.advance(25_000);
  expect(served.report).toBe(0);
  await clock.advance(25_000);
  expect(served.report).toBeGreaterThan(0);
});

test.each([
  ['seats', seats(1)],
  ['rate', bucket(100)],
])('binds make way for a Lease that shares their %s', async (_, limiter) => {
  const { clock, lanes, server, served, refused, flood } = shedding(seats(0));
  lanes.control.send(REQUEST, () => {});
  server.limiter = limiter;
  flood('commit');
  for (let renewal = 0; renewal < 4; renewal++) {
    await clock.advance(2003);
    lanes.control.send(REQUEST, () => {});
  }
  await clock.advance(200);
  expect([served.control, refused.control]).toEqual([4, 1]);
  expect(served.commit).toBeGreaterThan(800);
});

test('a call for the Lease that hangs holds binds up only briefly', async () => {
  const { clock, lanes, server, served, flood } = shedding(seats(0));
  lanes.control.send(REQUEST, () => {});
  await clock.advance(10);
  Object.assign(server, { limiter: seats(Infinity), hangs: true });
  lanes.control.send(REQUEST, () => {});
  flood('commit');
  await clock.advance(900);
  expect(served.commit).toBe(0);
  await clock.advance(200);
  expect(served.commit).toBeGreaterThan(0);
});
