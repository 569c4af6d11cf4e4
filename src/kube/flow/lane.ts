import type { Clock } from '../../runtime/clock.js';
import { Fifo, type Linked } from '../../util/fifo.js';
import { CLOSED, FENCED, type Request, type Response, unanswered } from '../transport/exchange.js';

/** Freed slots are refilled together, because one write of many requests costs both ends less than many writes. */
const REFILL_MS = 8;
/** How often a full window is checked again, because a policy may widen it with time alone. */
const RECHECK_MS = 25;

export interface Sender {
  send(request: Request, done: (response: Response) => void): void;
}

export interface RateLimit {
  /** Unlimited unless positive. */
  readonly qps: number;
  readonly burst: number;
}

export interface LanePolicy {
  /** How many calls may be in flight now. */
  window(now: number): number;
  started(now: number): void;
  answered(response: Response): void;
  throttled?(waiting: number): void;
}

interface Call extends Linked<Call> {
  readonly request: Request;
  readonly done: (response: Response) => void;
}

/** A first-in, first-out queue of calls behind a token bucket and a window. */
export class Lane implements Sender {
  /** Only the lane changes this. */
  inFlight = 0;
  readonly #waiting = new Fifo<Call>();
  #tokens: number;
  #filledAt: number;
  #wakeAt = Infinity;
  #cancelWake: (() => void) | undefined;
  #awaitsSlot = false;
  #closed = false;

  constructor(
    private readonly sender: Sender,
    private readonly limit: RateLimit,
    private readonly policy: LanePolicy,
    private readonly clock: Clock,
  ) {
    this.#tokens = Math.max(1, limit.burst);
    this.#filledAt = clock.now();
  }

  send(request: Request, done: (response: Response) => void): void {
    if (this.#closed) return done(unanswered(CLOSED));
    this.#waiting.add({ request, done, ahead: undefined, behind: undefined });
    // Send from a timer: the caller may go on computing for long after the fence has been checked.
    if (this.#waiting.size === 1) this.#wakeIn(0);
  }

  close(): void {
    this.#closed = true;
    this.#awaitsSlot = false;
    this.#cancelWake?.();
    while (this.#waiting.first) this.#waiting.take().done(unanswered(CLOSED));
  }

  #wakeIn(delayMs: number): void {
    const at = this.clock.now() + delayMs;
    if (at >= this.#wakeAt) return;
    this.#cancelWake?.();
    this.#wakeAt = at;
    this.#cancelWake = this.clock.after(delayMs, this.#pump);
  }

  readonly #pump = (): void => {
    this.#wakeAt = Infinity;
    this.#awaitsSlot = false;
    const { policy } = this;
    const { qps, burst } = this.limit;
    const now = this.clock.now();
    const earned = (Math.max(0, now - this.#filledAt) * qps) / 1000;
    this.#tokens = qps > 0 ? Math.min(Math.max(1, burst), this.#tokens + earned) : Infinity;
    this.#filledAt = now;

    while (this.#waiting.first) {
      if (this.#waiting.first.request.fence?.() === false) {
        this.#waiting.take().done(unanswered(FENCED));
      } else if (this.inFlight >= policy.window(now)) {
        this.#awaitsSlot = true;
        return this.#wakeIn(RECHECK_MS);
      } else if (this.#tokens < 1) {
        policy.throttled?.(this.#waiting.size);
        return this.#wakeIn(Math.ceil(((1 - this.#tokens) * 1000) / qps));
      } else {
        this.#tokens--;
        this.inFlight++;
        policy.started(now);
        this.#start(this.#waiting.take());
      }
    }
  };

  #start({ request, done }: Call): void {
    this.sender.send(request, (response) => {
      this.inFlight--;
      this.policy.answered(response);
      if (this.#awaitsSlot) this.#wakeIn(this.inFlight < this.policy.window(this.clock.now()) / 2 ? 0 : REFILL_MS);
      done(response);
    });
  }
}
