import type { Failure } from '../kube/api.js';
import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import { backoffMs } from '../util/backoff.js';
import { Fifo } from '../util/fifo.js';

/** In order of precedence. Controllers wait for a group's phase, and autoscalers for nominations and conditions. */
const WRITE_KINDS = ['group', 'nomination', 'condition', 'forecast', 'event'] as const;
export type WriteKind = (typeof WRITE_KINDS)[number];

const IN_FLIGHT_MAX = 32;
/** Events leave slots free, so that slow ones hold up nothing else. */
const EVENTS_IN_FLIGHT_MAX = 16;
const EVENTS_WAITING_MAX = 100_000;
const EVENT_TRIES = 4;
const BACKOFF_FIRST_MS = 100;
const BACKOFF_MAX_MS = 10_000;
/** A 403 is retried rarely, because it lasts until a person grants the permission. */
const FORBIDDEN_BACKOFF_MAX_MS = 300_000;
/** This many faults in a row are taken for an outage, in which everything slows down. */
const FAULTS_BEFORE_PAUSE = 64;
const PAUSE_MS = 1000;
const FLUSH_MS = 2000;

export const REPORT_LANE = { lane: 'report' } as const;
export const REPORT_STATUS = { lane: 'report', subresource: 'status' } as const;

/** A write for one object. Its content is computed when it is sent, so that the latest state wins. */
export abstract class PendingWrite {
  /** Only the outbox changes these fields. */
  kind: WriteKind = 'event';
  state: 'idle' | 'waiting' | 'delayed' | 'sending' | 'outdated' = 'idle';
  failures = 0;
  ahead: PendingWrite | undefined;
  behind: PendingWrite | undefined;

  /** Resolves with a failure if the write did not happen. */
  abstract send(): Promise<Failure | undefined>;
}

/** Sends writes a few at a time, by kind. One PendingWrite never has two calls in flight. */
export class Outbox {
  readonly #queues: Record<WriteKind, Fifo<PendingWrite>> = {
    group: new Fifo(),
    nomination: new Fifo(),
    condition: new Fifo(),
    forecast: new Fifo(),
    event: new Fifo(),
  };
  readonly #delayed = new Map<PendingWrite, () => void>();
  /** Each kind and status that has been logged, so that a lasting refusal is logged once. */
  readonly #logged = new Set<string>();
  #inFlight = 0;
  #eventsInFlight = 0;
  #faultsInARow = 0;
  #cancelWake: (() => void) | undefined;
  #paused = false;
  #flushing: Promise<void> | undefined;
  #onDrained: (() => void) | undefined;
  #closed = false;

  constructor(
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  /** Schedules the write after `delayMs`. One that is being sent is sent again afterwards. */
  post(pending: PendingWrite, kind: WriteKind, delayMs = 0): void {
    if (this.#closed) return;
    if (pending.state === 'waiting' && WRITE_KINDS.indexOf(kind) < WRITE_KINDS.indexOf(pending.kind))
      this.withdraw(pending);
    if (pending.state === 'sending') pending.state = 'outdated';
    if (pending.state === 'waiting') return;
    pending.kind = kind;
    if (pending.state !== 'idle') return;
    if (delayMs > 0 && !this.#flushing) this.#delay(pending, delayMs);
    else this.#enqueue(pending);
  }

  withdraw(pending: PendingWrite): void {
    if (pending.state === 'waiting') this.#queues[pending.kind].take(pending);
    else if (pending.state === 'delayed') {
      this.#delayed.get(pending)!();
      this.#delayed.delete(pending);
    } else return;
    pending.state = 'idle';
  }

  /** Flushes for up to `FLUSH_MS`, and drops every later write. */
  close(): Promise<void> {
    return (this.#flushing ??= new Promise((resolve) => {
      const finish = (): void => {
        this.#closed = true;
        this.#onDrained = undefined;
        cancelDeadline();
        this.#cancelWake?.();
        for (const cancel of this.#delayed.values()) cancel();
        resolve();
      };
      const cancelDeadline = this.clock.after(FLUSH_MS, finish);
      this.#onDrained = finish;
      for (const pending of [...this.#delayed.keys()]) {
        this.withdraw(pending);
        this.#enqueue(pending);
      }
      this.#pump();
    }));
  }

  #delay(pending: PendingWrite, delayMs: number): void {
    pending.state = 'delayed';
    const cancel = this.clock.after(delayMs, () => {
      this.#delayed.delete(pending);
      this.#enqueue(pending);
    });
    this.#delayed.set(pending, cancel);
  }

  #enqueue(pending: PendingWrite): void {
    const queue = this.#queues[pending.kind];
    if (pending.kind === 'event' && queue.size >= EVENTS_WAITING_MAX) {
      pending.state = 'idle';
      return this.#logOnce('Dropping events, because too many wait to be written', 'event', 0, undefined);
    }
    pending.state = 'waiting';
    queue.add(pending);
    // Sending waits for the caller's round to end, so that binds go first and later updates replace earlier ones.
    if (!this.#cancelWake && this.#inFlight < IN_FLIGHT_MAX) this.#wakeAfter(0);
  }

  #wakeAfter(delayMs: number): void {
    this.#cancelWake?.();
    this.#cancelWake = this.clock.after(delayMs, () => {
      this.#cancelWake = undefined;
      this.#paused = false;
      this.#pump();
    });
  }

  #pump(): void {
    while (!this.#closed && !this.#paused && this.#inFlight < IN_FLIGHT_MAX) {
      const kind = WRITE_KINDS.find((candidate) => this.#queues[candidate].size > 0);
      if (!kind && this.#inFlight === 0 && this.#delayed.size === 0) this.#onDrained?.();
      if (!kind || (kind === 'event' && this.#eventsInFlight >= EVENTS_IN_FLIGHT_MAX)) return;
      void this.#send(this.#queues[kind].take());
    }
  }

  async #send(pending: PendingWrite): Promise<void> {
    const events = Number(pending.kind === 'event');
    this.#inFlight++;
    this.#eventsInFlight += events;
    pending.state = 'sending';
    const failure = await pending.send().catch((error: unknown) => {
      this.log.error('A report could not be written', { topic: pending.kind, cause: String(error) });
      return undefined;
    });
    this.#inFlight--;
    this.#eventsInFlight -= events;
    if (this.#closed) return;
    this.#settle(pending, failure);
    this.#pump();
  }

  #settle(pending: PendingWrite, failure: Failure | undefined): void {
    const outdated = pending.state === 'outdated';
    pending.state = 'idle';
    const retryMs = failure && this.#retryDelay(pending, failure);
    if (!failure) this.#faultsInARow = 0;
    if (retryMs !== undefined) return this.#delay(pending, retryMs);
    pending.failures = 0;
    if (outdated) this.#enqueue(pending);
  }

  /** Undefined if the write is not worth another try. */
  #retryDelay(pending: PendingWrite, { status, message, retryAfterMs = 0 }: Failure): number | undefined {
    if (status === 404) return undefined;
    const fault = status === 0 || status === 429 || status >= 500;
    if (fault && ++this.#faultsInARow >= FAULTS_BEFORE_PAUSE && !this.#paused) {
      this.#paused = true;
      this.#wakeAfter(Math.max(PAUSE_MS, retryAfterMs));
    }
    if (!fault && status !== 409) this.#logOnce('A report was refused', pending.kind, status, message);
    const isEvent = pending.kind === 'event';
    const mayPass = fault || (!isEvent && [401, 403, 408, 409].includes(status));
    if (!mayPass || (isEvent && pending.failures + 1 >= EVENT_TRIES)) return undefined;
    const maxMs = status === 403 ? FORBIDDEN_BACKOFF_MAX_MS : BACKOFF_MAX_MS;
    return Math.max(retryAfterMs, backoffMs(pending.failures++, BACKOFF_FIRST_MS, maxMs));
  }

  #logOnce(message: string, kind: WriteKind, status: number, cause: string | undefined): void {
    const key = `${kind} ${status}`;
    if (this.#logged.has(key)) return this.log.verbose(4, message, { topic: kind, status, cause });
    this.#logged.add(key);
    this.log.error(message, { topic: kind, status, cause });
  }
}
