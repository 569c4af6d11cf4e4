import type { Clock } from './clock.js';

type Action = () => void | Promise<void>;

/** Runs scheduling rounds one at a time. Changes to the cache from outside a round are deferred until the next. */
export class EventLoop {
  /** Resolves with the first error that escapes a round. After one, the ledger cannot be trusted and no round runs. */
  readonly failed: Promise<Error>;
  readonly #clock: Clock;
  readonly #round: () => Promise<void>;
  readonly #timers = new Set<() => void>();
  #actions: Action[] = [];
  #state: 'idle' | 'asked' | 'running' | 'asked-again' | 'stopped' = 'idle';
  #fail!: (error: Error) => void;

  constructor(clock: Clock, round: () => Promise<void>) {
    this.#clock = clock;
    this.#round = round;
    this.failed = new Promise((resolve) => (this.#fail = resolve));
  }

  ask(): void {
    if (this.#state === 'running') this.#state = 'asked-again';
    if (this.#state !== 'idle') return;
    this.#state = 'asked';
    this.#clock.after(0, () => void this.#run());
  }

  /** Runs `action` before the next round. */
  defer(action: Action): void {
    this.#actions.push(action);
    this.ask();
  }

  /** Defers `action` after a delay. Returns a cancel. */
  later(delayMs: number, action: Action): () => void {
    let wanted = true;
    const cancelTimer = this.#clock.after(delayMs, () => {
      this.#timers.delete(cancel);
      this.defer(() => (wanted ? action() : undefined));
    });
    const cancel = (): void => {
      wanted = false;
      this.#timers.delete(cancel);
      cancelTimer();
    };
    this.#timers.add(cancel);
    return cancel;
  }

  /** Defers `action` once `work` is done, and treats a rejection as a fault. */
  after<T>(work: Promise<T>, action: (value: T) => void): void {
    work.then((value) => this.defer(() => action(value)), this.#abort);
  }

  stop(): void {
    this.#state = 'stopped';
    for (const cancel of this.#timers) cancel();
  }

  readonly #abort = (error: unknown): void => {
    this.stop();
    this.#fail(error instanceof Error ? error : new Error(String(error)));
  };

  async #run(): Promise<void> {
    if (this.#state !== 'asked') return;
    this.#state = 'running';
    const actions = this.#actions;
    this.#actions = [];
    try {
      for (const action of actions) {
        const pending = action();
        if (pending) await pending;
      }
      await this.#round();
    } catch (error) {
      this.#abort(error);
    }
    this.#finish();
  }

  #finish(): void {
    if (this.#state === 'stopped') return;
    const again = this.#state === 'asked-again';
    this.#state = 'idle';
    if (again) this.ask();
  }
}
