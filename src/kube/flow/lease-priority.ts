import type { Clock } from '../../runtime/clock.js';
import type { Request, Response } from '../transport/exchange.js';
import type { Sender } from './lane.js';
import { shedsLoad } from '../replies.js';

const WARY_MS = 10_000;
/** How long a Lease call waits for the calls in flight to free their Priority and Fairness seats. */
const CLEARING_MS = 100;
/** A call that hangs holds up the others for no longer than this. */
const HOLD_MAX_MS = 1000;

/**
 * Sends the Lease's calls. Outside kube-system they share a priority level with binds, which can crowd them out.
 * So for a while after one has been refused, the other lanes make way for each.
 */
export class LeasePriority implements Sender {
  #refusedAt = -Infinity;
  #heldUntil = -Infinity;

  constructor(
    private readonly sender: Sender,
    private readonly clock: Clock,
  ) {}

  isTaken(now: number): boolean {
    return now < this.#heldUntil;
  }

  send(request: Request, done: (response: Response) => void): void {
    const { clock } = this;
    const start = (): void =>
      this.sender.send(request, (response) => {
        if (shedsLoad(response)) this.#refusedAt = clock.now();
        this.#heldUntil = -Infinity;
        done(response);
      });
    if (clock.now() - this.#refusedAt > WARY_MS) return start();
    this.#heldUntil = clock.now() + HOLD_MAX_MS;
    clock.after(CLEARING_MS, start);
  }
}
