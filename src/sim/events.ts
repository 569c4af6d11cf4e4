import type { ApiObject } from '../model/kinds.js';
import { Refusal } from './objects.js';

const TAIL_LENGTH = 1000;
const NOTE_LENGTH_MAX = 1024;

/** Counts events and keeps only the last few, since a million pods bring a million events. */
export class EventLog {
  private readonly counts = new Map<unknown, number>();
  private tail: ApiObject[] = [];

  /** How many events have had this reason, or any reason. */
  count(reason?: string): number {
    if (reason !== undefined) return this.counts.get(reason) ?? 0;
    return [...this.counts.values()].reduce((sum, count) => sum + count, 0);
  }

  /** Oldest first. */
  recent(): ApiObject[] {
    return this.tail.slice(-TAIL_LENGTH);
  }

  add(event: ApiObject): void {
    if (typeof event.note === 'string' && Buffer.byteLength(event.note) > NOTE_LENGTH_MAX) {
      throw new Refusal(422, `message: can have at most ${NOTE_LENGTH_MAX} characters`);
    }
    this.counts.set(event.reason, (this.counts.get(event.reason) ?? 0) + 1);
    if (this.tail.push(event) === 2 * TAIL_LENGTH) this.tail = this.recent();
  }
}
