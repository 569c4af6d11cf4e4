import type { Failure } from '../kube/api.js';
import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';

/** In order of precedence. Controllers wait for a group's phase, and autoscalers for nominations and conditions. */
const TOPICS = ['group', 'nomination', 'condition', 'event'] as const;
export type Topic = (typeof TOPICS)[number];

const IN_FLIGHT_MAX = 32;
/** Events leave slots free, so that slow ones hold up nothing else. */
const EVENTS_IN_FLIGHT_MAX = 16;
const EVENTS_WAITING_MAX = 100_000;
const EVENT_TRIES = 4;
const BACKOFF_FIRST_MS = 100;
const BACKOFF_MAX_MS = 10_000;
/** A missing permission comes back only when a person grants it. */
const FORBIDDEN_BACKOFF_MAX_MS = 300_000;
/** This many faults in a row are taken for an outage, in which everything slows down. */
const FAULTS_BEFORE_PAUSE = 64;
const PAUSE_MS = 1000;
const FLUSH_MS = 2000;

export const REPORT_LANE = { lane: 'report' } as const;
export const REPORT_STATUS = { lane: 'report', subresource: 'status' } as const;

/** Something to write about one object. It looks up what to say only when its turn comes, so the latest wins. */
export abstract class Letter {
  /** The rest of the fields are the outbox's. */
  topic: Topic = 'event';
  state: 'idle' | 'waiting' | 'delayed' | 'sending' | 'outdated' = 'idle';
  failures = 0;
  ahead: Letter | undefined;
  behind: Letter | undefined;

  /** Resolves with a failure if the write did not happen. */
  abstract send(): Promise<Failure | undefined>;
}

/**
 * A first-in, first-out list, linked through its letters. A Set will not do: a new iterator steps over every deleted
 * entry again, and a kept one retains every letter that is withdrawn while the line stands still.
 */
class Line {
  size = 0;
  #first: Letter | undefined;
  #last: Letter | undefined;

  add(letter: Letter): void {
    letter.ahead = this.#last;
    if (this.#last) this.#last.behind = letter;
    else this.#first = letter;
    this.#last = letter;
    this.size++;
  }

  shift(): Letter {
    const letter = this.#first!;
    this.delete(letter);
    return letter;
  }

  delete(letter: Letter): void {
    const { ahead, behind } = letter;
    if (ahead) ahead.behind = behind;
    else this.#first = behind;
    if (behind) behind.ahead = ahead;
    else this.#last = ahead;
    letter.ahead = letter.behind = undefined;
    this.size--;
  }
}

/** Sends letters a few at a time, by topic, and never two at once for one letter. */
export class Outbox {
  readonly #lines = { group: new Line(), nomination: new Line(), condition: new Line(), event: new Line() };
  readonly #delayed = new Map<Letter, () => void>();
  /** Each topic and status that has been logged, so that a lasting refusal is logged once. */
  readonly #complaints = new Set<string>();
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

  /** Has the letter sent once more, after `delayMs` unless it is already on its way. */
  post(letter: Letter, topic: Topic, delayMs = 0): void {
    if (this.#closed) return;
    if (letter.state === 'waiting' && TOPICS.indexOf(topic) < TOPICS.indexOf(letter.topic)) this.withdraw(letter);
    if (letter.state === 'sending') letter.state = 'outdated';
    if (letter.state === 'waiting') return;
    letter.topic = topic;
    if (letter.state !== 'idle') return;
    if (delayMs > 0 && !this.#flushing) this.#delay(letter, delayMs);
    else this.#enqueue(letter);
  }

  withdraw(letter: Letter): void {
    if (letter.state === 'waiting') this.#lines[letter.topic].delete(letter);
    else if (letter.state === 'delayed') {
      this.#delayed.get(letter)!();
      this.#delayed.delete(letter);
    } else return;
    letter.state = 'idle';
  }

  /** Sends what it can in a short time, and then nothing more. */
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
      for (const letter of [...this.#delayed.keys()]) {
        this.withdraw(letter);
        this.#enqueue(letter);
      }
      this.#pump();
    }));
  }

  #delay(letter: Letter, delayMs: number): void {
    letter.state = 'delayed';
    const cancel = this.clock.after(delayMs, () => {
      this.#delayed.delete(letter);
      this.#enqueue(letter);
    });
    this.#delayed.set(letter, cancel);
  }

  #enqueue(letter: Letter): void {
    const line = this.#lines[letter.topic];
    if (letter.topic === 'event' && line.size >= EVENTS_WAITING_MAX) {
      letter.state = 'idle';
      return this.#complain('Dropping events, because too many wait to be written', 'event', 0, undefined);
    }
    letter.state = 'waiting';
    line.add(letter);
    // Sending starts after the caller's round, whose binds come first and whose later words replace its earlier ones.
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
      const topic = TOPICS.find((candidate) => this.#lines[candidate].size > 0);
      if (!topic && this.#inFlight === 0 && this.#delayed.size === 0) this.#onDrained?.();
      if (!topic || (topic === 'event' && this.#eventsInFlight >= EVENTS_IN_FLIGHT_MAX)) return;
      void this.#send(this.#lines[topic].shift());
    }
  }

  async #send(letter: Letter): Promise<void> {
    const events = Number(letter.topic === 'event');
    this.#inFlight++;
    this.#eventsInFlight += events;
    letter.state = 'sending';
    const failure = await letter.send().catch((error: unknown) => {
      this.log.error('A report could not be written', { topic: letter.topic, cause: String(error) });
      return undefined;
    });
    this.#inFlight--;
    this.#eventsInFlight -= events;
    if (this.#closed) return;
    this.#settle(letter, failure);
    this.#pump();
  }

  #settle(letter: Letter, failure: Failure | undefined): void {
    const outdated = letter.state === 'outdated';
    letter.state = 'idle';
    const retryMs = failure && this.#retryDelay(letter, failure);
    if (!failure) this.#faultsInARow = 0;
    if (retryMs !== undefined) return this.#delay(letter, retryMs);
    letter.failures = 0;
    if (outdated) this.#enqueue(letter);
  }

  /** Undefined if the write is not worth another try. */
  #retryDelay(letter: Letter, { status, message, retryAfterMs = 0 }: Failure): number | undefined {
    if (status === 404) return undefined;
    const fault = status === 0 || status === 429 || status >= 500;
    if (fault && ++this.#faultsInARow >= FAULTS_BEFORE_PAUSE && !this.#paused) {
      this.#paused = true;
      this.#wakeAfter(Math.max(PAUSE_MS, retryAfterMs));
    }
    if (!fault && status !== 409) this.#complain('A report was refused', letter.topic, status, message);
    const isEvent = letter.topic === 'event';
    const mayPass = fault || (!isEvent && [401, 403, 408, 409].includes(status));
    if (!mayPass || (isEvent && letter.failures + 1 >= EVENT_TRIES)) return undefined;
    const backoffMs = BACKOFF_FIRST_MS * 2 ** letter.failures++;
    return Math.max(retryAfterMs, Math.min(backoffMs, status === 403 ? FORBIDDEN_BACKOFF_MAX_MS : BACKOFF_MAX_MS));
  }

  #complain(complaint: string, topic: Topic, status: number, cause: string | undefined): void {
    const key = `${topic} ${status}`;
    if (this.#complaints.has(key)) return this.log.verbose(4, complaint, { topic, status, cause });
    this.#complaints.add(key);
    this.log.error(complaint, { topic, status, cause });
  }
}
