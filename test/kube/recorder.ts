import type { WatchSink } from '../../src/kube/api.js';
import type { ApiObject } from '../../src/model/kinds.js';
import type { Clock } from '../../src/runtime/clock.js';
import type { Log } from '../../src/runtime/log.js';
import { expect } from 'vitest';

/** Polls until `read` gives what the matcher that follows wants. */
export const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 60_000, interval: 5 });

/** A sink that keeps the objects, as a scheduler would, and a line for each call. */
export class Recorder implements WatchSink {
  calls: string[] = [];
  objects = new Map<string, ApiObject>();
  private draft = new Map<string, ApiObject>();

  listStarted() {
    this.calls.push('start');
    this.draft = new Map();
  }
  listed(objects: readonly ApiObject[]) {
    for (const object of objects) this.draft.set(object.metadata.name, object);
  }
  listFinished() {
    this.calls.push(`whole ${this.draft.size}`);
    this.objects = this.draft;
  }
  changed(object: ApiObject) {
    this.calls.push(`changed ${object.metadata.name}`);
    this.objects.set(object.metadata.name, object);
  }
  deleted(object: ApiObject) {
    this.calls.push(`deleted ${object.metadata.name}`);
    this.objects.delete(object.metadata.name);
  }
  interrupted(outage: string) {
    this.calls.push(outage);
  }
  resumed() {
    this.calls.push('resumed');
  }
}

export function recordingLog(): Log & { lines: string[] } {
  const lines: string[] = [];
  const keep = (message: string, fields = {}) => void lines.push(`${message} ${JSON.stringify(fields)}`);
  return { lines, error: keep, info: keep, verbose() {} };
}

/** Time stands still until `advance`, except that a delay of 0 means the next turn of the event loop. */
export class ManualClock implements Clock {
  time = 1_700_000_000_000;
  readonly timers = new Set<{ at: number; callback: () => void }>();

  now() {
    return this.time;
  }
  after(delayMs: number, callback: () => void) {
    if (delayMs <= 0) {
      const immediate = setImmediate(callback);
      return () => clearImmediate(immediate);
    }
    const timer = { at: this.time + delayMs, callback };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }
  async advance(ms: number) {
    const end = this.time + ms;
    for (;;) {
      await new Promise(setImmediate);
      await new Promise(setImmediate);
      const [next] = [...this.timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      this.time = Math.max(this.time, next?.at ?? end);
      if (!next) return;
      this.timers.delete(next);
      next.callback();
    }
  }
}
