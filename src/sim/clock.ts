import { nextTick } from 'node:process';
import type { Clock } from '../runtime/clock.js';
import { MultiMap } from '../util/multimap.js';

const START_MS = Date.UTC(2030, 0, 1);
/** How many timers run before the real event loop gets a turn, for signals and progress. */
const TIMERS_PER_TURN = 256;

interface Timer {
  readonly callback: () => void;
}

/** A clock that moves only when told to. Timers run by due time, and then in the order in which they were set. */
export class VirtualClock implements Clock {
  private readonly timersAt = new MultiMap<number, Timer>();
  /** The keys of `timersAt`, latest first. */
  private readonly times: number[] = [];
  private realWork: () => Promise<unknown> | undefined = () => undefined;
  private drains = 0;

  constructor(private nowMs = START_MS) {}

  now(): number {
    return this.nowMs;
  }

  /** When the next timer is due, if there is one. */
  get nextDueAt(): number | undefined {
    return this.times.at(-1);
  }

  after(delayMs: number, callback: () => void): () => void {
    const dueAt = this.nowMs + (delayMs > 0 ? delayMs : 0);
    if (!this.timersAt.get(dueAt)) this.times.splice(this.indexOf(dueAt), 0, dueAt);
    const timer = { callback };
    this.timersAt.file(dueAt, timer, 1);
    return () => this.drop(dueAt, timer);
  }

  /** Time stands still, and no timer runs, while `work` returns a promise: one for real worker threads, say. */
  pauseFor(work: () => Promise<unknown> | undefined): void {
    this.realWork = work;
  }

  /** Runs every timer that falls due, those set on the way too, and lets promises settle after each. */
  async advance(ms: number): Promise<void> {
    const endAt = this.nowMs + ms;
    // A tick waits for the whole microtask queue only if it was queued from a microtask.
    await Promise.resolve();
    await this.settle();
    for (let dueAt = this.nextDueAt; dueAt !== undefined && dueAt <= endAt; dueAt = this.nextDueAt) {
      this.nowMs = dueAt;
      for (const timer of this.timersAt.get(dueAt)!) {
        this.drop(dueAt, timer);
        timer.callback();
        await this.settle();
      }
    }
    this.nowMs = Math.max(this.nowMs, endAt);
  }

  private async settle(): Promise<void> {
    for (;;) {
      const defer: (callback: () => void) => unknown = ++this.drains % TIMERS_PER_TURN ? nextTick : setImmediate;
      await new Promise<void>((resolve) => defer(resolve));
      const work = this.realWork();
      if (!work) return;
      await work;
    }
  }

  private drop(dueAt: number, timer: Timer): void {
    const timers = this.timersAt.get(dueAt);
    this.timersAt.file(dueAt, timer, -1);
    if (timers?.size === 0) this.times.splice(this.indexOf(dueAt), 1);
  }

  private indexOf(time: number): number {
    let low = 0;
    let high = this.times.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.times[middle]! > time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
