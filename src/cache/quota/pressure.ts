import type { Resources } from '../../model/types.js';
import type { Excess } from './limits.js';
import { amountOf, type Amounts, larger, type Queue } from './queue.js';

/** Remembers which limits have turned work away, to tell when trying again could help. Transactions never show here. */
export class Pressure {
  /** The highest load at which something that was refused would pass. */
  readonly #thresholds = new Map<Queue, Amounts>();
  /** A guarantee depends on many sums, so any change to one of them counts. */
  #byGuarantee = false;
  #guardedSums = '';

  note({ queue, resource, short, guaranteed }: Excess): void {
    if (guaranteed > 0n) return void (this.#byGuarantee = true);
    const threshold = queue.load(resource) - short;
    if (threshold < 0n) return;
    const thresholds = this.#thresholds.get(queue) ?? new Map<string, bigint>();
    this.#thresholds.set(queue, thresholds.set(resource, larger(threshold, amountOf(thresholds, resource))));
  }

  /** To be called between rounds. */
  hasEased(root: Queue, totals: Resources): boolean {
    const before = this.#guardedSums;
    this.#guardedSums = root.guarded.size > 0 ? `${[...totals.values()].join()} ${sumsOf(root)}` : '';
    if (this.#byGuarantee && before !== this.#guardedSums) return true;
    for (const [queue, thresholds] of this.#thresholds)
      for (const [resource, threshold] of thresholds) if (queue.load(resource) <= threshold) return true;
    return false;
  }

  clear(): void {
    this.#thresholds.clear();
    this.#byGuarantee = false;
  }
}

function sumsOf({ used, kept, guarded }: Queue): string {
  return `${[...used.values(), ...kept.values()].join()}(${[...guarded].map(sumsOf).join()})`;
}
