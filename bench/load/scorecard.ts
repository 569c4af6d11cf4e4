import type { Job } from './fixtures.js';

export type Percentiles = Readonly<Record<'p50' | 'p90' | 'p99' | 'max', number>>;

interface Progress {
  readonly size: number;
  readonly createdAt: number;
  readonly onWhole: () => void;
  bound: number;
}

/** By nearest rank. */
export function percentiles(values: readonly number[]): Percentiles | undefined {
  if (values.length === 0) return undefined;
  const sorted = Float64Array.from(values).sort();
  const at = (percent: number): number => sorted[Math.ceil((percent * sorted.length) / 100) - 1]!;
  return { p50: at(50), p90: at(90), p99: at(99), max: at(100) };
}

/** When each pod was created and bound, in milliseconds. */
export class Scorecard {
  readonly podWaits: number[] = [];
  /** From a gang's first pod's creation to its last pod's bind. */
  readonly gangWaits: number[] = [];
  /** No wait counts from before this. */
  startedAt = 0;
  firstBindAt: number | undefined;
  lastBindAt: number | undefined;
  /** When a pod was last bound, or began to wait with none before it. */
  movedAt = 0;
  readonly #waiting = new Map<string, { readonly job: Progress; createdAt: number }>();

  get waiting(): number {
    return this.#waiting.size;
  }

  /** Gangs with some members bound, and some not. */
  get partialGangs(): number {
    return new Set([...this.#waiting.values()].map(({ job }) => job).filter(({ bound }) => bound > 0)).size;
  }

  expect({ pods }: Job, now: number, onWhole: () => void): void {
    if (this.waiting === 0) this.movedAt = now;
    const job = { size: pods.length, createdAt: now, onWhole, bound: 0 };
    for (const { metadata } of pods) this.#waiting.set(metadata.name, { job, createdAt: now });
  }

  creating(name: string, now: number): void {
    this.#waiting.get(name)!.createdAt = now;
  }

  bound(name: string, now: number): void {
    const pod = this.#waiting.get(name);
    if (!pod) return;
    this.#waiting.delete(name);
    this.firstBindAt ??= now;
    this.lastBindAt = this.movedAt = now;
    this.podWaits.push(now - Math.max(pod.createdAt, this.startedAt));
    const { job } = pod;
    if (++job.bound < job.size) return;
    if (job.size > 1) this.gangWaits.push(now - Math.max(job.createdAt, this.startedAt));
    job.onWhole();
  }
}
