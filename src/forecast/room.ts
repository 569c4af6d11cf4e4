import { type Rank, rankOf } from '../cache/quota/order.js';
import type { Queue } from '../cache/quota/queue.js';
import type { Job, Outlook, Run, Seat, Size, Vector } from './outlook.js';

/** What is free on the nodes and under the caps, as a playout goes on. */
export class Room {
  /** Counts the work done, by which a playout is cut into slices. */
  steps = 0;
  readonly #outlook: Outlook;
  readonly #free: number[][];
  /** How many pods of each size the nodes take. */
  readonly #seats = new Map<Size, { count: number }>();
  readonly #sizesOn: (readonly [Size, { count: number }])[][];
  readonly #queues = new Map<Queue, { used: number[]; cap: Vector; rank: Rank | undefined }>();

  constructor(outlook: Outlook) {
    this.#outlook = outlook;
    this.#free = outlook.allocatable.map((amounts) => [...amounts]);
    this.#sizesOn = this.#free.map(() => []);
    for (const { size } of outlook.waiting.flatMap(({ parts }) => parts)) {
      if (this.#seats.has(size)) continue;
      const entry: [Size, { count: number }] = [size, { count: 0 }];
      this.#seats.set(...entry);
      for (const node of size.nodes) {
        this.#sizesOn[node]!.push(entry);
        entry[1].count += Math.floor(this.copies(size, node));
      }
    }
  }

  /** How many pods of the size the node's free room comes to. */
  copies({ amounts }: Size, node: number): number {
    const free = this.#free[node]!;
    let least = Infinity;
    for (let at = 0; at < amounts.length; at++) if (amounts[at]! > 0) least = Math.min(least, free[at]! / amounts[at]!);
    return Math.max(0, least);
  }

  suits(size: Size, node: number): boolean {
    return this.#sizesOn[node]!.some(([other]) => other === size);
  }

  /** It may be wrong for a job of several sizes, which `seatsFor` then finds out. */
  mayFit(job: Job): boolean {
    this.steps++;
    return job.parts.every(({ size, count }) => this.#seats.get(size)!.count >= count) && !this.capOver(job);
  }

  /** A queue whose cap the job would pass. */
  capOver({ quota }: Job): Queue | undefined {
    for (const [queue, amounts] of quota) {
      if (queue.spec.cap.size === 0) continue;
      const { used, cap } = this.#queue(queue);
      if (amounts.some((amount, at) => amount > 0 && used[at]! + amount > cap[at]!)) return queue;
    }
    return undefined;
  }

  /** The tightest seats for the job's pods on nodes that are open to it. */
  seatsFor({ parts }: Job, now: number, isOpen: (node: number) => boolean): Seat[] | undefined {
    const seats: Seat[] = [];
    const isWhole = parts.every(({ size, count }) => {
      this.steps += size.nodes.length;
      const wanted = seats.length + count;
      const nodes = size.nodes.filter(
        (node) => this.copies(size, node) >= 1 && now <= (size.lastStarts.get(node) ?? Infinity) && isOpen(node),
      );
      for (const node of nodes.sort((a, b) => this.copies(size, a) - this.copies(size, b))) {
        while (seats.length < wanted && this.copies(size, node) >= 1) {
          seats.push({ node, amounts: size.amounts });
          add(this.#free[node]!, size.amounts, -1);
        }
      }
      return seats.length === wanted;
    });
    for (const { node, amounts } of seats) add(this.#free[node]!, amounts, 1);
    return isWhole ? seats : undefined;
  }

  /** Takes a run's room, or with -1 gives it back. */
  book({ seats, quota }: Run, sign: 1 | -1): void {
    for (const { node, amounts } of seats) {
      const sizes = this.#sizesOn[node]!;
      this.steps += 1 + sizes.length;
      for (const [size, sum] of sizes) sum.count -= Math.floor(this.copies(size, node));
      add(this.#free[node]!, amounts, -sign);
      for (const [size, sum] of sizes) sum.count += Math.floor(this.copies(size, node));
    }
    for (const [queue, amounts] of quota) {
      const state = this.#queue(queue);
      add(state.used, amounts, sign);
      state.rank = undefined;
    }
  }

  readonly rankOf = (queue: Queue): Rank => {
    const { resources, totals } = this.#outlook;
    const state = this.#queue(queue);
    return (state.rank ??= rankOf(queue, totals, (name) => state.used[resources.indexOf(name)] ?? 0));
  };

  #queue(queue: Queue): { used: number[]; cap: Vector; rank: Rank | undefined } {
    const { resources } = this.#outlook;
    if (!this.#queues.has(queue)) {
      const cap = resources.map((name) => Number(queue.spec.cap.get(name) ?? Infinity));
      this.#queues.set(queue, { used: resources.map(() => 0), cap, rank: undefined });
    }
    return this.#queues.get(queue)!;
  }
}

function add(sums: number[], amounts: Vector, times: number): void {
  for (let at = 0; at < amounts.length; at++) sums[at]! += times * amounts[at]!;
}
