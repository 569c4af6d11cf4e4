import { setImmediate as nextTurn } from 'node:timers/promises';
import v8 from 'node:v8';
import vm from 'node:vm';
import { expect, test } from 'vitest';
import { PendingWrite, Outbox } from '../../src/report/outbox.js';
import { silentLog } from '../../src/runtime/log.js';
import { VirtualClock } from '../../src/sim/clock.js';

v8.setFlagsFromString('--expose-gc');
const collectGarbage = vm.runInNewContext('gc') as () => void;

class Note extends PendingWrite {
  constructor(readonly send: () => Promise<undefined>) {
    super();
  }
}

test('writes go in order, without those withdrawn from the front, the middle or the back', async () => {
  const clock = new VirtualClock();
  const outbox = new Outbox(clock, silentLog);
  const sent: number[] = [];
  const notes = Array.from({ length: 6 }, (_, index) => new Note(async () => void sent.push(index)));
  for (const note of notes) outbox.post(note, 'condition');
  for (const index of [0, 2, 5]) outbox.withdraw(notes[index]);
  outbox.post(notes[2], 'condition');
  await clock.advance(1);
  expect(sent).toEqual([1, 3, 4, 2]);
});

test('a queue that stands still keeps nothing of the writes withdrawn from it', async () => {
  const clock = new VirtualClock();
  const outbox = new Outbox(clock, silentLog);
  const post = (): Note => {
    const note = new Note(() => new Promise(() => {}));
    outbox.post(note, 'event');
    return note;
  };
  Array.from({ length: 100 }, post);
  await clock.advance(1);
  const churn = (): WeakRef<Note>[] =>
    Array.from({ length: 1000 }, post).map((note) => (outbox.withdraw(note), new WeakRef(note)));
  const withdrawn = churn();
  await nextTurn();
  collectGarbage();
  expect(withdrawn.filter((note) => note.deref())).toHaveLength(0);
  expect(post().state).toBe('waiting');
});
