import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, inParallel } from './client.js';
import type { Job } from './fixtures.js';
import type { Options } from './options.js';
import { showProgress } from './progress.js';
import type { Scorecard } from './scorecard.js';

/** Long enough for the last pod's event to be written, so that the next finds the entrant idle. */
const IDLE_MS = 50;

/** The three ways in which pods arrive. Each rejects once the signal is aborted. */
export class Arrivals {
  readonly #client: Client;
  readonly #card: Scorecard;
  readonly #signal: AbortSignal;

  constructor(client: Client, card: Scorecard, signal: AbortSignal) {
    this.#client = client;
    this.#card = card;
    this.#signal = signal;
  }

  backlog(jobs: Iterable<Job>, total: number): Promise<void> {
    return inParallel(jobs, async (job) => {
      showProgress(`  creating pods: ${this.#card.waiting} of ${total}`);
      this.#card.expect(job, performance.now(), () => {});
      await this.#create(job);
    });
  }

  async oneAtATime(jobs: Iterable<Job>): Promise<void> {
    for (const job of jobs) {
      await this.#untilWhole(job);
      await sleep(IDLE_MS, undefined, { signal: this.#signal });
    }
  }

  /** Keeps to the rate whether or not the entrant does, so that falling behind shows as waiting. */
  async steady(jobs: Iterable<Job>, { rate, lifetime, duration }: Options): Promise<void> {
    const began = performance.now();
    const lives = new Set<Promise<void>>();
    const failures: unknown[] = [];
    const live = async (job: Job): Promise<void> => {
      await this.#untilWhole(job);
      if (performance.now() + lifetime > began + duration) return;
      await sleep(lifetime, undefined, { signal: this.#signal });
      await inParallel(job.group ? [...job.pods, job.group] : job.pods, (object) => this.#client.remove(object));
    };
    let pods = 0;
    for (const job of jobs) {
      const earlyMs = began + (1000 * pods) / rate - performance.now();
      if (earlyMs > 0) await sleep(earlyMs);
      if (failures.length > 0 || this.#signal.aborted) break;
      pods += job.pods.length;
      const life: Promise<void> = live(job)
        .catch((error) => void failures.push(error))
        .finally(() => lives.delete(life));
      lives.add(life);
    }
    await Promise.all(lives);
    if (failures.length > 0) throw failures[0];
  }

  async #untilWhole(job: Job): Promise<void> {
    let end!: () => void;
    const ended = new Promise<void>((resolve) => (end = resolve));
    this.#signal.addEventListener('abort', end);
    this.#card.expect(job, performance.now(), end);
    await this.#create(job);
    await ended;
    this.#signal.removeEventListener('abort', end);
    this.#signal.throwIfAborted();
  }

  async #create({ group, pods }: Job): Promise<void> {
    if (group) await this.#client.create(group);
    await inParallel(pods, (pod) => {
      this.#signal.throwIfAborted();
      this.#card.creating(pod.metadata.name, performance.now());
      return this.#client.create(pod);
    });
  }
}
