import { Fifo, type Linked } from '../../util/fifo.js';

/** How many calls are in flight at once. */
export const WINDOW = 128;
const CROWD = 2 * WINDOW;
/** The largest batch of each queue. A batch waits only behind batches of about its own size. */
const QUEUE_SIZES = [WINDOW, 8 * WINDOW, 64 * WINDOW, Infinity];
/** Queues from here up are busy for so long that they must not stop the planning of other work. */
const FIRST_LONG_QUEUE = 2;

interface Batch extends Linked<Batch> {
  readonly size: number;
  readonly start: (index: number) => Promise<void> | undefined;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
  started: number;
  ended: number;
}

interface BatchQueue {
  readonly sizeMax: number;
  readonly long: boolean;
  readonly batches: Fifo<Batch>;
}

/**
 * Bounds the calls in flight. The queues take turns and each serves its oldest batch to the end,
 * so few gangs are partial at once and a huge one never has the window to itself.
 */
export class Window {
  readonly #queues: BatchQueue[] = QUEUE_SIZES.map((sizeMax, index) => ({
    sizeMax,
    long: index >= FIRST_LONG_QUEUE,
    batches: new Fifo(),
  }));
  #turn = 0;
  #batches = 0;
  #inFlight = 0;
  #filling = false;
  /** Calls that wait for a slot, counting at most a window's worth of each batch. */
  #waitingShort = 0;
  #waitingLong = 0;
  #roomy: (() => void)[] = [];

  get crowded(): boolean {
    return this.#waitingShort + Math.min(this.#waitingLong, WINDOW) >= CROWD;
  }

  whenRoomy(): Promise<void> {
    return this.crowded ? new Promise((resolve) => this.#roomy.push(resolve)) : Promise.resolve();
  }

  /**
   * Runs `task` on each item, in a slot that it keeps until its promise settles. A task that returns nothing takes
   * no slot. An `urgent` batch goes to the front of its queue.
   */
  each<T>(items: readonly T[], task: (item: T) => Promise<void> | undefined, urgent = false): Promise<void> {
    const size = items.length;
    if (size === 0) return Promise.resolve();
    return new Promise((resolve, reject) => {
      const start = (index: number): Promise<void> | undefined => task(items[index]!);
      const queue = this.#queues.find(({ sizeMax }) => size <= sizeMax)!;
      queue.batches.add(
        { size, start, resolve, reject, started: 0, ended: 0, ahead: undefined, behind: undefined },
        urgent,
      );
      this.#batches++;
      this.#countWaiting(queue, Math.min(size, WINDOW));
      this.#fill();
    });
  }

  #countWaiting(queue: BatchQueue, change: number): void {
    if (queue.long) this.#waitingLong += change;
    else this.#waitingShort += change;
  }

  #fill(): void {
    if (this.#filling) return;
    this.#filling = true;
    while (this.#inFlight < WINDOW && this.#batches > 0) {
      const queue = this.#queues[this.#turn]!;
      this.#turn = (this.#turn + 1) % this.#queues.length;
      if (queue.batches.first) this.#startNext(queue, queue.batches.first);
    }
    this.#filling = false;
    if (this.#roomy.length > 0 && !this.crowded) for (const resolve of this.#roomy.splice(0)) resolve();
  }

  #startNext(queue: BatchQueue, batch: Batch): void {
    const index = batch.started++;
    if (batch.size - index <= WINDOW) this.#countWaiting(queue, -1);
    if (batch.started === batch.size) {
      queue.batches.take();
      this.#batches--;
    }

    let call: Promise<void> | undefined;
    try {
      call = batch.start(index);
    } catch (error) {
      batch.reject(error);
    }
    if (!call) return endOne(batch);
    this.#inFlight++;
    const release = (): void => {
      this.#inFlight--;
      endOne(batch);
      this.#fill();
    };
    call.then(release, (error: unknown) => {
      batch.reject(error);
      release();
    });
  }
}

function endOne(batch: Batch): void {
  if (++batch.ended === batch.size) batch.resolve();
}
