import TinyQueue from 'tinyqueue';
import type { Quotas } from '../cache/quota/quotas.js';
import type { QueueId } from '../model/gang.js';
import { compareUnits, type Unit } from '../model/unit.js';

/** The units that are ready to be tried, in order: fairly between queues, and by `compareUnits` within one. */
export class ActiveQueue {
  readonly #quotas: Quotas;
  readonly #units = new Set<Unit>();
  /** These may still hold units that have been deleted, which are dropped as they surface. */
  readonly #heaps = new Map<QueueId, TinyQueue<Unit>>();
  #deleted = 0;

  constructor(quotas: Quotas) {
    this.#quotas = quotas;
  }

  get size(): number {
    return this.#units.size;
  }

  add(unit: Unit): void {
    this.#units.add(unit);
    if (!this.#heaps.has(unit.queue)) this.#heaps.set(unit.queue, new TinyQueue([], compareUnits));
    this.#heaps.get(unit.queue)!.push(unit);
  }

  delete(unit: Unit): void {
    if (!this.#units.delete(unit) || ++this.#deleted < this.#units.size + 64) return;
    this.#deleted = 0;
    this.#heaps.clear();
    for (const kept of [...this.#units]) this.add(kept);
  }

  take(): Unit | undefined {
    let first: Unit | undefined;
    for (const [queue, heap] of this.#heaps) {
      while (heap.length > 0 && !this.#units.has(heap.peek()!)) heap.pop();
      const head = heap.peek();
      if (!head) this.#heaps.delete(queue);
      else if (!first || this.compare(head, first) < 0) first = head;
    }
    if (!first) return undefined;
    if (first.surplus && this.#heaps.size > 1) first = this.#minimumBefore(first) ?? first;
    this.#heaps.get(first.queue)!.pop();
    this.#units.delete(first);
    return first;
  }

  /** The next units, if no share changed meanwhile. */
  peek(most: number): Unit[] {
    const units: Unit[] = [];
    while (units.length < most && this.size > 0) units.push(this.take()!);
    for (const unit of units) this.add(unit);
    return units;
  }

  /** The best of the other queues' minimums to which this surplus member gives way. */
  #minimumBefore(surplus: Unit): Unit | undefined {
    let best: Unit | undefined;
    for (const heap of this.#heaps.values()) {
      const head = heap.peek()!;
      if (head.kind !== 'minimum' && head.kind !== 'admission') continue;
      if (head.priority < surplus.priority || !this.#quotas.mayGoFirst(head.queue, surplus.queue)) continue;
      if (!best || this.compare(head, best) < 0) best = head;
    }
    return best;
  }

  compare(a: Unit, b: Unit): number {
    const urgent = a.kind === 'unfinished' || b.kind === 'unfinished';
    return (urgent || a.queue === b.queue ? 0 : this.#quotas.compare(a.queue, b.queue)) || compareUnits(a, b);
  }
}
