import { expect, test } from 'vitest';
import type { Request, Response } from '../../src/kube/transport/exchange.js';
import { createLanes } from '../../src/kube/flow/traffic.js';
import { silentLog } from '../../src/runtime/log.js';
import { ManualClock } from './recorder.js';

const REQUEST: Request = { method: 'POST', path: '/', accept: '', timeoutMs: 1 };

/** Lanes to a server that takes 100 ms a call, with the given numbers of calls queued. */
function loaded(commits: number, reports: number, commitReply: Partial<Response> = {}) {
  const clock = new ManualClock();
  const sent = { commit: 0, report: 0 };
  const sender = (lane: keyof typeof sent, reply: Partial<Response>) => ({
    send(_: Request, done: (response: Response) => void) {
      sent[lane]++;
      setTimer(() => done({ status: 201, body: Buffer.alloc(0), ...reply }));
    },
  });
  const due: (() => void)[] = [];
  function setTimer(answer: () => void) {
    if (due.push(answer) === 1) clock.after(100, () => due.splice(0).forEach((call) => call()));
  }
  const senders = { commit: sender('commit', commitReply), report: sender('report', {}) };
  const lanes = createLanes(senders, { qps: -1, burst: 0 }, clock, silentLog);
  for (let count = 0; count < commits; count++) lanes.commit.send(REQUEST, () => {});
  for (let count = 0; count < reports; count++) lanes.report.send(REQUEST, () => {});
  return { clock, sent, lanes };
}

test('reports trickle during a rush of binds, catch up after it, and leave no timer', async () => {
  const { clock, sent } = loaded(2000, 500);
  await clock.advance(1000);
  expect(sent.commit).toBeGreaterThan(900);
  expect(sent.report).toBeGreaterThan(0);
  expect(sent.report).toBeLessThanOrEqual(11);
  await clock.advance(5000);
  expect(sent).toEqual({ commit: 2000, report: 500 });
  expect(clock.timers.size).toBe(0);
});

test('a rush that never ends does not starve reports', async () => {
  const { clock, sent } = loaded(200_000, 2000);
  await clock.advance(45_000);
  expect(sent.commit).toBeLessThan(200_000);
  expect(sent.report).toBe(2000);
});

test('429 slows binds down, and stops reports for the time asked', async () => {
  const { clock, sent } = loaded(110, 100, { status: 429, retryAfter: '5' });
  await clock.advance(500);
  const early = { ...sent };
  expect(early.commit).toBeLessThan(110);
  await clock.advance(4000);
  expect(sent).toEqual({ commit: 110, report: early.report });
  await clock.advance(10_000);
  expect(sent.report).toBe(100);
});

test('reports keep up with a steady stream of small gangs', async () => {
  const { clock, sent, lanes } = loaded(0, 0);
  for (let gang = 0; gang < 50; gang++) {
    for (let member = 0; member < 10; member++)
      for (const lane of [lanes.commit, lanes.report]) lane.send(REQUEST, () => {});
    await clock.advance(190);
  }
  expect(sent).toEqual({ commit: 500, report: 500 });
});
