import { expect, test } from 'vitest';
import { sleep } from '../../src/runtime/clock.js';
import { VirtualClock } from '../../src/sim/clock.js';

test('runs due timers by time, then in the order set, and stops at the end', async () => {
  const clock = new VirtualClock(0);
  const ran: string[] = [];
  const note = (name: string) => () => ran.push(`${name}@${clock.now()}`);
  clock.after(20, note('late'));
  clock.after(10, () => clock.after(0, note('nested')));
  clock.after(10, note('second'));
  clock.after(-5, note('overdue'));
  clock.after(15, note('cancelled'))();
  clock.after(31, note('beyond'));
  await clock.advance(30);
  expect(ran).toEqual(['overdue@0', 'second@10', 'nested@10', 'late@20']);
  expect([clock.now(), clock.nextDueAt]).toEqual([30, 31]);
});

test('lets long promise chains finish between timers', async () => {
  const clock = new VirtualClock(0);
  const woke: number[] = [];
  void (async () => {
    for (let nap = 0; nap < 600; nap++) {
      for (let hop = 0; hop < 50; hop++) await null;
      await sleep(clock, 1);
      woke.push(clock.now());
    }
  })();
  await clock.advance(600);
  expect(woke).toEqual(Array.from({ length: 600 }, (_, index) => index + 1));
});

test('stands still while real work is under way', async () => {
  const clock = new VirtualClock(0);
  const ran: string[] = [];
  let work: Promise<void> | undefined;
  clock.pauseFor(() => work);
  clock.after(1, () => {
    work = new Promise((resolve) => setTimeout(resolve, 5)).then(() => {
      work = undefined;
      ran.push(`work@${clock.now()}`);
    });
  });
  clock.after(1, () => ran.push('timer'));
  await clock.advance(10);
  expect(ran).toEqual(['work@1', 'timer']);
});
