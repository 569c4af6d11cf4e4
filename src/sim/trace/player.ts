// Plays a trace's jobs on the embedded cluster: submits each, ends it, and submits it again if it is evicted.
import type { ApiObject } from '../../model/kinds.js';
import { fields } from '../../model/raw.js';
import { type Forecast, parseForecast } from '../../model/time.js';
import type { VirtualClock } from '../clock.js';
import type { Change, EmbeddedCluster } from '../cluster.js';
import { addressOf, type PodObject } from '../objects.js';
import type { TraceJob } from './csv.js';
import type { JobPods } from './job-pods.js';

/** Times are the clock's. A job waits from `queuedAt`, and holds its GPUs from `start` to `end`. */
export interface Run {
  readonly queuedAt: number;
  start: number | undefined;
  end: number | undefined;
  readonly nodes: string[];
}

export interface Played {
  readonly job: TraceJob;
  /** All but the last were evicted. Empty if the job is larger than the cluster. */
  readonly runs: Run[];
  /** The first that was made. */
  forecast: Forecast | undefined;
}

interface Live {
  readonly played: Played;
  readonly index: number;
  readonly pods: readonly ApiObject[];
  cancelEnd?: () => void;
}

/** With nothing running and nothing to come, a job that has not started in this long never will. */
const PATIENCE_MS = 7_200_000;
const STEP_MS = 3_600_000;

export class Player {
  readonly played: readonly Played[];
  /** The clock's time at second 0 of the trace. */
  readonly origin: number;
  finished = 0;
  readonly #cluster: EmbeddedCluster;
  readonly #clock: VirtualClock;
  readonly #jobPods: JobPods;
  /** By pod UID. */
  readonly #live = new Map<string | undefined, Live>();
  #submitted = 0;
  #busyUntil: number;

  constructor(cluster: EmbeddedCluster, clock: VirtualClock, jobPods: JobPods, jobs: readonly TraceJob[]) {
    this.#cluster = cluster;
    this.#clock = clock;
    this.#jobPods = jobPods;
    this.played = jobs.map((job) => ({ job, runs: [], forecast: undefined }));
    this.origin = clock.now() - 1000 * Math.floor(jobs[0]!.submit_s);
    this.#busyUntil = this.#submitAt(jobs.length - 1);
    cluster.onChange((change) => change.kind === 'pod' && this.#see(change));
  }

  async play(onProgress?: () => void): Promise<void> {
    const clock = this.#clock;
    this.#submitDue();
    while (this.finished < this.played.length && clock.now() < this.#busyUntil + PATIENCE_MS) {
      await clock.advance(Math.max(STEP_MS, (clock.nextDueAt ?? 0) - clock.now()));
      onProgress?.();
    }
  }

  #submitAt(index: number): number {
    return this.origin + Math.ceil(1000 * this.played[index]!.job.submit_s);
  }

  #submitDue(): void {
    const now = this.#clock.now();
    while (this.#submitted < this.played.length && this.#submitAt(this.#submitted) <= now)
      this.#submit(this.#submitted++);
    if (this.#submitted < this.played.length)
      this.#clock.after(this.#submitAt(this.#submitted) - now, () => this.#submitDue());
  }

  /** A job that was evicted keeps its age. Names break ties in age, so they follow the order of the trace. */
  #submit(index: number): void {
    const played = this.played[index]!;
    const gang = `job-${String(index).padStart(6, '0')}-run-${played.runs.length}`;
    const pods = this.#jobPods.podsOf(played.job, gang, this.#submitAt(index))?.map((pod) => this.#cluster.apply(pod));
    if (!pods) return void this.finished++;
    played.runs.push({ queuedAt: this.#clock.now(), start: undefined, end: undefined, nodes: [] });
    const live = { played, index, pods };
    for (const { metadata } of pods) this.#live.set(metadata.uid, live);
  }

  #see({ before, after }: Change): void {
    const live = this.#live.get(before?.metadata.uid);
    if (!live) return;
    const { played, index, pods } = live;
    const clock = this.#clock;
    if (!after || after.metadata.deletionTimestamp) {
      this.#forget(live);
      clock.after(0, () => {
        this.#remove(live);
        this.#submit(index);
      });
      return;
    }
    const { nodeName } = (after as PodObject).spec;
    if (!nodeName) played.forecast ??= parseForecast(fields(after.metadata.annotations));
    if (!nodeName || (before as PodObject).spec.nodeName) return;
    const run = played.runs.at(-1)!;
    if (run.nodes.push(nodeName) < pods.length) return;
    const { duration_s, limit_s = Infinity } = played.job;
    const runMs = Math.round(1000 * Math.min(duration_s, limit_s));
    run.start = clock.now();
    this.#busyUntil = Math.max(this.#busyUntil, run.start + runMs);
    live.cancelEnd = clock.after(runMs, () => {
      this.#forget(live);
      this.#remove(live);
      this.finished++;
    });
  }

  #forget({ played, pods, cancelEnd }: Live): void {
    cancelEnd?.();
    played.runs.at(-1)!.end = this.#clock.now();
    for (const { metadata } of pods) this.#live.delete(metadata.uid);
  }

  #remove({ pods }: Live): void {
    for (const pod of pods) this.#cluster.finishDeletion(addressOf('pod', pod));
  }
}
